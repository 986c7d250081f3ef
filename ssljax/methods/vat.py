"""Virtual adversarial training (Miyato et al. 2018)."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from ssljax import losses, schedules
from ssljax.augment import Augment
from ssljax.methods.method import Forward, Loss, Method, augmented
from ssljax.numerics import noise
from ssljax.types import Batch, PyTree, pytree, traced

# The first step's length, as a share of the last's. The usual 1e-6 is lost in rounding.
_PROBE = 0.2


def divergence(target_logits: Array, logits: Array) -> Array:
    """`KL(target ‖ prediction)` for each row."""
    log_target = jax.nn.log_softmax(target_logits)
    return jnp.sum(jnp.exp(log_target) * (log_target - jax.nn.log_softmax(logits)), axis=1)


def worst_step(
    network: Callable[[Array], Array], x: Array, logits: Array, start: Array, radius: ArrayLike
) -> Array:
    """The step from each row that most changes its `logits`: one power iteration from `start`."""
    probe = _PROBE * radius * _unit(start)
    return _unit(jax.grad(lambda r: divergence(logits, network(x + r)).mean())(probe)) * radius


def adversarial_pass(
    forward: Forward, augment: Augment, radius: ArrayLike, key: Array, rows: Array
) -> tuple[Array, Array]:
    """The logits of a view of each row, and their `divergence` after its `worst_step`."""
    view_key, start_key = noise.split(key, 2)
    keys, x = augmented(augment, view_key, rows)
    logits = forward(keys, x)
    target, frozen = lax.stop_gradient(logits), forward.using(lax.stop_gradient(forward.params))
    # Every pass has the same dropout, so that r alone explains their difference.
    start = noise.normal(start_key, x.shape)
    r = worst_step(lambda moved: frozen(keys, moved), x, target, start, radius)
    return logits, divergence(target, forward(keys, x + r))


def _unit(r: Array) -> Array:
    """Each row with a root mean square of 1, or 0 if it is 0."""
    axes = tuple(range(1, r.ndim))
    r /= jnp.maximum(abs(r).max(axes, keepdims=True), 1e-30)  # Its squares might underflow.
    return r * lax.rsqrt(jnp.mean(r**2, axes, keepdims=True) + 1e-30)


@pytree
class VAT(Method):
    """`cross_entropy + w(t) · (KL(p(x) ‖ p(x + r)) + entropy_weight · H(p(x)))`, for the worst r.

    Args:
        augment: Makes the view x of each row.
        radius: The root mean square of r, which is the paper's ε over the root of the row's size.
        entropy_weight: The weight of the entropy H, beside the divergence.
        w_max: After the ramp, the weight of those two terms beside the labeled rows' mean
            cross-entropy. It is the paper's α, which is 1 there.
        ramp_up: The part of the run over which w(t) rises.

    Example:
        >>> method = VAT(augment.Identity(), radius=0.1)
    """

    augment: Augment
    radius: float = traced(0.07)
    entropy_weight: float = traced(0.06)
    w_max: float = traced(2.0)
    ramp_up: float = traced(schedules.PAPER_RAMP_UP, high=1)

    def loss(
        self, forward: Forward, state: PyTree, key: Array, batch: Batch, progress: Array
    ) -> Loss:
        logits, divergences = adversarial_pass(forward, self.augment, self.radius, key, batch.x)
        supervised = losses.cross_entropy(logits, batch.target, batch.weight)
        consistency = divergences.mean()
        entropy = losses.cross_entropy(logits, jax.nn.softmax(logits), jnp.ones(len(logits)))
        w = schedules.consistency_weight(progress, self.w_max, self.ramp_up, batch.labeled_share)
        metrics = {"cross_entropy": supervised, "consistency": consistency}
        return supervised + w * (consistency + self.entropy_weight * entropy), (state, metrics)
