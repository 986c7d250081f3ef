"""Pseudo-Label (Lee 2013)."""

import jax.numpy as jnp
from jax import Array, lax

from ssljax import losses, schedules, select
from ssljax.augment import Augment
from ssljax.methods.method import Forward, Loss, Method, augmented
from ssljax.types import Batch, PyTree, pytree, traced


@pytree
class PseudoLabel(Method):
    """Adds a ramped cross-entropy to each row's own class, if that is surer than `threshold`."""

    augment: Augment
    threshold: float = traced(0.95, high=1)
    w_max: float = traced(4.0)
    ramp_up: float = traced(0.5, high=1)

    def loss(
        self, forward: Forward, state: PyTree, key: Array, batch: Batch, progress: Array
    ) -> Loss:
        logits = forward(*augmented(self.augment, key, batch.x))
        evidence = select.Evidence(batch.labels, lax.stop_gradient(logits))
        chosen, _ = select.Confidence(self.threshold).update((), evidence)
        weight = jnp.where(batch.labels < 0, chosen.weight, 0)

        supervised = losses.cross_entropy(logits, batch.target, batch.weight)
        own = losses.cross_entropy(logits, chosen.target, weight)
        w = schedules.consistency_weight(progress, self.w_max, self.ramp_up, batch.labeled_share)
        metrics = {"cross_entropy": supervised, "selected": batch.unlabeled_mean(weight)}
        return supervised + w * own, (state, metrics)
