"""DeFixMatch (Schmutz, Humbert and Mattei 2023)."""

from dataclasses import replace

import jax.numpy as jnp
from jax import Array

from ssljax import losses
from ssljax.methods.match import Match, evidence_of
from ssljax.methods.method import Forward, Loss
from ssljax.types import UNLABELED, Batch, PyTree, fixed, pytree, traced


@pytree
class DeFixMatch(Match):
    """`Match`'s loss, less its unlabeled rows' term computed on the labeled rows.

    If the labeled rows are a random sample, the two terms have the same expectation. So wrong
    pseudo-labels add no bias to the loss. Labeled rows train on both views.

    Example:
        >>> DeFixMatch(augment.Photo(), select.Confidence(0.95))
    """

    match_weight: float = traced(0.5)
    labeled_view: str = fixed("both")

    def loss(
        self, forward: Forward, state: PyTree, key: Array, batch: Batch, progress: Array
    ) -> Loss:
        weak, strong = self.views(forward, key, batch)
        evidence = evidence_of(weak, batch)
        hidden = replace(evidence, labels=jnp.full_like(evidence.labels, UNLABELED))
        guessed, _ = self.selector.update(state, hidden)
        chosen, state = self.selector.update(state, evidence)
        loss, metrics = self.cross_entropies(weak, strong, chosen, batch)

        bias = losses.cross_entropy(strong, guessed.target, guessed.weight * batch.weight)
        # A baseline's batches have no unlabeled rows, and so no bias to cancel.
        bias = jnp.where(evidence.unlabeled.any(), bias / batch.labeled_share, 0)
        return loss - self.match_weight * bias, (state, metrics)
