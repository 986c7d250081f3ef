"""The Π model (Laine and Aila 2017; the paper's section 4.2)."""

import jax
import jax.numpy as jnp
from jax import Array

from ssljax import losses, schedules
from ssljax.augment import Augment
from ssljax.methods.method import Forward, Loss, Method, augmented
from ssljax.types import Batch, PyTree, pytree, traced


@pytree
class Pi(Method):
    """`cross_entropy(z, y) + w(t) · ‖z - z̃‖²`, where z and z̃ are two passes over each row.

    Every example has a key for each pass, which decides its augmentation and its dropout.
    Gradients flow through both passes. The cross-entropy is the mean of both, which has the
    expectation of the paper's one pass and less noise.
    """

    augment: Augment
    w_max: float = traced(30.0)
    ramp_up: float = traced(schedules.PAPER_RAMP_UP, high=1)

    def loss(
        self, forward: Forward, state: PyTree, key: Array, batch: Batch, progress: Array
    ) -> Loss:
        # A row's two views are neighbors in one batch: they share a device and batch statistics.
        x, target, weight = (jnp.repeat(a, 2, 0) for a in (batch.x, batch.target, batch.weight))
        logits = forward(*augmented(self.augment, key, x))

        supervised = losses.cross_entropy(logits, target, weight)
        probs = jax.nn.softmax(logits).reshape(len(batch.x), 2, -1)
        consistency = losses.consistency(probs[:, 0], probs[:, 1])
        w = schedules.consistency_weight(progress, self.w_max, self.ramp_up, batch.labeled_share)
        metrics = {"cross_entropy": supervised, "consistency": consistency}
        return supervised + w * consistency, (state, metrics)
