"""Schedules as functions of `progress`, which runs from 0 to 1.

The paper's are stated for 300 epochs. Shorter runs scale them in proportion.
"""

from collections.abc import Callable

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

PAPER_EPOCHS = 300
PAPER_RAMP_UP = 80 / PAPER_EPOCHS
PAPER_RAMP_DOWN = 50 / PAPER_EPOCHS
_WARM_UP = 0.02
_BETA1 = 0.9


def ramp_up(progress: Array, length: ArrayLike) -> Array:
    """Rises as `exp(-5 (1 - t)²)` while `t = progress / length` is below 1, and then stays at 1.

    Args:
        progress: How much of the run is done, from 0 to 1.
        length: The share of the run that the ramp takes.

    Returns:
        A factor between 0 and 1.

    Example:
        >>> weight = 0.3 * ramp_up(progress, length=0.5)
    """
    return jnp.where(progress < length, jnp.exp(-5 * (1 - progress / length) ** 2), 1.0)


def ramp_down(progress: Array, length: ArrayLike) -> Array:
    """Falls as `exp(-12.5 t²)`, where `t` runs from 0 to 1 over the last `length` of the run."""
    return jnp.exp(-12.5 * jnp.maximum(1 - (1 - progress) / length, 0) ** 2)


def consistency_weight(
    progress: Array, w_max: ArrayLike, length: ArrayLike, labeled_share: ArrayLike
) -> Array:
    """The paper's `w(t) = ramp · w_max · M/N`, which is 0 in the first of 300 epochs."""
    started = progress >= 1 / PAPER_EPOCHS
    return started * ramp_up(progress, length) * w_max * labeled_share


def _constant(progress: Array) -> tuple[ArrayLike, ArrayLike]:
    return 1.0, _BETA1


def _cosine(progress: Array) -> tuple[ArrayLike, ArrayLike]:
    warm_up = jnp.minimum(0.1 + progress / _WARM_UP, 1)
    return warm_up * (1 + jnp.cos(jnp.pi * progress)) / 2, _BETA1


def _linear(progress: Array) -> tuple[ArrayLike, ArrayLike]:
    return jnp.minimum(progress / _WARM_UP, 1 - progress), _BETA1


def _partial_cosine(progress: Array) -> tuple[ArrayLike, ArrayLike]:
    """FixMatch's schedule, which ends at a fifth of the learning rate."""
    return jnp.cos(7 / 16 * jnp.pi * progress), _BETA1


def _ramps(progress: Array) -> tuple[ArrayLike, ArrayLike]:
    down = ramp_down(progress, PAPER_RAMP_DOWN)
    return ramp_up(progress, PAPER_RAMP_UP) * down, down * _BETA1 + (1 - down) * 0.5


# Each gives the factor on the learning rate, and the momentum, which is Adam's first decay rate.
SCHEDULES: dict[str, Callable[[Array], tuple[ArrayLike, ArrayLike]]] = {
    "constant": _constant,
    "cosine": _cosine,
    "linear": _linear,
    "partial_cosine": _partial_cosine,
    "ramps": _ramps,
}
