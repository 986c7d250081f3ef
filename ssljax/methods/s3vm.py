"""The semi-supervised support vector machine (Joachims 1999; Chapelle and Zien 2005)."""

import jax.numpy as jnp
from jax import Array

from ssljax import schedules
from ssljax.augment import Augment
from ssljax.methods.method import Forward, Loss, Method, augmented
from ssljax.types import Batch, Data, pytree, traced

_LOGITS_PER_MARGIN = 3.0  # So that a row beyond every margin has a probability near 1.


def hinge(f: Array, target: Array) -> Array:
    """`Σ_c max(0, 1 - y_c f_c)`, where y is 1 for the row's class and -1 for the rest, `[B]`."""
    return jnp.maximum(1 - (2 * target - 1) * f, 0).sum(axis=1)


def hat(f: Array) -> Array:
    """`Σ_c max(0, 1 - |f_c|)`: the hinge of whichever side the row is on, `[B]`."""
    return jnp.maximum(1 - abs(f), 0).sum(axis=1)


def imbalance(f: Array, rows: Array, shares: Array) -> Array:
    """The squared gap between each class's `shares` and its share of the marked `rows`."""
    inside = (jnp.clip(f, -1, 1) + 1) / 2
    return jnp.sum((rows @ (inside - shares) / jnp.maximum(rows.sum(), 1)) ** 2)


@pytree
class S3VM(Method):
    """One class against the rest: `hinge + ramp · hat_weight · hat + balance · imbalance`.

    The ramp anneals the hat, which is not convex. Without the last term, the cheapest boundary
    has all the unlabeled rows on one side. Weight decay stands for the `‖w‖²` of the margin.
    """

    augment: Augment
    hat_weight: float = traced(1.0)
    balance: float = traced(30.0)
    ramp_up: float = traced(0.7, high=1)

    def init(self, key: Array, forward: Forward, data: Data) -> Array:
        """The share of each class among the given labels."""
        return data.given.target.sum(axis=0) / data.given.weight.sum()

    def loss(
        self, forward: Forward, state: Array, key: Array, batch: Batch, progress: Array
    ) -> Loss:
        f = forward(*augmented(self.augment, key, batch.x)) / _LOGITS_PER_MARGIN
        unlabeled = batch.weight == 0
        supervised = jnp.mean(batch.weight * hinge(f, batch.target)) / batch.labeled_share
        margin = batch.unlabeled_mean(hat(f))
        weight = schedules.ramp_up(progress, self.ramp_up) * self.hat_weight
        loss = supervised + weight * margin + self.balance * imbalance(f, unlabeled, state)
        return loss, (state, {"hinge": supervised, "hat": margin})
