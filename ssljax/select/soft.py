"""Selectors that give soft targets in place of one class."""

from dataclasses import replace

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from ssljax.select import shards
from ssljax.select.evidence import Evidence
from ssljax.select.rows import on_rows
from ssljax.select.selector import narrow, proposal
from ssljax.types import PyTree, Selection, pytree, traced

_PERIODS = 100  # USB lowers the bound every 10 of its 1,024 epochs.


@on_rows
@pytree
class Sharpened:
    """Makes `softmax(logits / temperature)` each row's target, as UDA and MixMatch do.

    Args:
        temperature: At 1 the target is the row's probabilities. Toward 0 it becomes one class.

    Example:
        >>> evidence = Evidence(jnp.array([-1]), jnp.log(jnp.array([[0.25, 0.75]])))
        >>> [round(p, 2) for p in Sharpened(0.5).update((), evidence)[0].target[0].tolist()]
        [0.1, 0.9]
    """

    temperature: float = traced(0.4, low=0.001)

    def init(self, key: Array, evidence: Evidence) -> PyTree:
        return ()

    def update(
        self, state: PyTree, evidence: Evidence, selection: Selection | None = None
    ) -> tuple[Selection, PyTree]:
        soft = replace(proposal(evidence, selection), target=_sharpened(evidence, self.temperature))
        return narrow(evidence, soft, soft.mask), state


@on_rows
@pytree
class FallingLoss:
    """Dash's rule (Xu et al. 2021), which keeps the rows whose own loss is under a falling bound.

    A row's own loss is the cross-entropy between its target and its probabilities. The warm-up
    keeps no row, and the labeled rows' mean loss over it is the first bound. Targets are sharpened
    until the bound reaches `floor`, and have one class from then on.

    The state is the number of updates, the sum of that loss, and the number of rows in the sum.

    Args:
        total_steps: The number of updates in the whole run.
        warm_up: The share of them that keep no row.
        shrink: The bound is divided by this after every hundredth of `total_steps`.
        floor: The least bound. A loss of 0.05 is a confidence of 0.95.
        temperature: As for `Sharpened`.

    Example:
        >>> evidence = Evidence(jnp.array([-1, -1]), jnp.log(jnp.array([[0.6, 0.4], [0.1, 0.9]])))
        >>> selector = FallingLoss(total_steps=5000, warm_up=0.0, floor=0.2)
        >>> selector.update(selector.init(key, evidence), evidence)[0].labels.tolist()
        [-1, 1]
    """

    total_steps: int = traced(100_000, low=1)
    warm_up: float = traced(0.05, high=1)
    shrink: float = traced(1.27, low=1)
    floor: float = traced(0.05)
    temperature: float = traced(0.5, low=0.001)

    def init(self, key: Array, evidence: Evidence) -> tuple[Array, Array, Array]:
        return jnp.zeros((), jnp.int32), jnp.zeros((), jnp.float32), jnp.zeros((), jnp.float32)

    def update(
        self, state: PyTree, evidence: Evidence, selection: Selection | None = None
    ) -> tuple[Selection, PyTree]:
        (step, total, count), selection = state, proposal(evidence, selection)
        log_probs = jax.nn.log_softmax(evidence.logits.astype(jnp.float32))

        def loss(target: Array) -> Array:
            return -jnp.sum(jnp.where(target > 0, target * log_probs, 0), axis=1)

        elapsed = step - self.warm_up * self.total_steps
        measured = evidence.labeled & (elapsed < 0)
        given = jnp.where(measured, loss(jax.nn.one_hot(evidence.labels, log_probs.shape[1])), 0)
        total += shards.total(given.sum(), evidence.axis_name)
        count += shards.total(measured.sum(), evidence.axis_name)

        periods = jnp.floor(elapsed * _PERIODS / self.total_steps)
        bound = total / jnp.maximum(count, 1) / self.shrink**periods
        soft = _sharpened(evidence, self.temperature)
        target = jnp.where(bound > self.floor, soft, selection.target)
        keep = (elapsed >= 0) & (loss(target) <= jnp.maximum(bound, self.floor))
        return narrow(evidence, replace(selection, target=target), keep), (step + 1, total, count)


def _sharpened(evidence: Evidence, temperature: ArrayLike) -> Array:
    """A row with NaN logits gets zeros, since a weight of 0 would not keep NaN out of a loss."""
    return jnp.nan_to_num(jax.nn.softmax(evidence.logits.astype(jnp.float32) / temperature))
