"""Pseudo-Label and VAT as the USB benchmark (Wang et al. 2022) trains them.

Each adds a penalty on the unlabeled rows, whose weight rises linearly, to the labeled rows' mean
cross-entropy. The forms in the other files scale their terms as Laine and Aila (2017) do.
"""

import jax
import jax.numpy as jnp
from jax import Array

from ssljax import losses
from ssljax.augment import Augment
from ssljax.methods import vat
from ssljax.methods.method import Forward, Loss, Method, augmented
from ssljax.types import Batch, Metrics, PyTree, pytree, traced


@pytree
class Ramped(Method):
    """The penalty's weight rises from 0 to `w_max` over the share `ramp_up` of the run."""

    augment: Augment
    w_max: float = traced(1.0)
    ramp_up: float = traced(0.4, high=1)

    def total(
        self, logits: Array, penalties: Array, batch: Batch, progress: Array
    ) -> tuple[Array, Metrics]:
        """The loss, given each row's penalty, and its parts to log."""
        supervised = losses.cross_entropy(logits, batch.target, batch.weight)
        penalty = batch.unlabeled_mean(penalties)
        weight = self.w_max * jnp.where(progress < self.ramp_up, progress / self.ramp_up, 1)
        loss = supervised / batch.labeled_share + weight * penalty
        return loss, {"cross_entropy": supervised, "consistency": penalty}


@pytree
class RampedPseudoLabel(Ramped):
    """The penalty is the cross-entropy to a row's own class, if that reaches `threshold`.

    Example:
        >>> RampedPseudoLabel(augment.FlipAndShift(), threshold=0.95)
    """

    threshold: float = traced(0.95, high=1)

    def loss(
        self, forward: Forward, state: PyTree, key: Array, batch: Batch, progress: Array
    ) -> Loss:
        logits = forward(*augmented(self.augment, key, batch.x))
        log_confidence = jax.nn.log_softmax(logits).max(axis=1)
        sure = jnp.exp(log_confidence) >= self.threshold
        loss, metrics = self.total(logits, jnp.where(sure, -log_confidence, 0), batch, progress)
        return loss, (state, metrics | {"selected": batch.unlabeled_mean(sure)})


@pytree
class RampedVAT(Ramped):
    """The penalty is `VAT`'s divergence. The entropy has its full weight from the first step.

    Args:
        radius: The root mean square of the adversarial step. The default is USB's length of 6,
            for images of 32×32×3 values whose standard deviation is 0.226.

    Example:
        >>> RampedVAT(augment.FlipAndShift(), entropy_weight=0.06)
    """

    radius: float = traced(0.0245)
    entropy_weight: float = traced(0.06)

    def loss(
        self, forward: Forward, state: PyTree, key: Array, batch: Batch, progress: Array
    ) -> Loss:
        logits, divergences = vat.adversarial_pass(forward, self.augment, self.radius, key, batch.x)
        loss, metrics = self.total(logits, divergences, batch, progress)
        entropies = -jnp.sum(jax.nn.softmax(logits) * jax.nn.log_softmax(logits), axis=1)
        return loss + self.entropy_weight * batch.unlabeled_mean(entropies), (state, metrics)
