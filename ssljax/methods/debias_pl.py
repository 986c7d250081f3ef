"""DebiasPL (Wang, Wu, Lian and Yu 2022)."""

import jax.numpy as jnp
from jax import Array

from ssljax.methods.match import Match, evidence_of
from ssljax.methods.method import Forward, Loss
from ssljax.select import Aligned
from ssljax.types import Batch, PyTree, pytree


@pytree
class DebiasPL(Match):
    """`Match` whose unlabeled rows must win by a larger margin in a class that is seldom chosen.

    With an equal `prior`, the selector takes `alignment · log p̄` from the weak view's logits, where
    p̄ is their mean probabilities. This adds the same to the strong view's logits.

    Args:
        selector: It must be `Aligned`. Its `alignment` is the paper's λ.

    Example:
        >>> selector = select.Aligned(select.Confidence(0.95), prior=(1, 1, 1), alignment=0.4)
        >>> method = DebiasPL(augment.Photo(), selector)
    """

    selector: Aligned

    def loss(
        self, forward: Forward, state: PyTree, key: Array, batch: Batch, progress: Array
    ) -> Loss:
        weak, strong = self.views(forward, key, batch)
        chosen, state = self.selector.update(state, evidence_of(weak, batch))
        margins = jnp.where(batch.weight[:, None] > 0, 0, self.selector.shift(state))
        loss, metrics = self.cross_entropies(weak, strong - margins, chosen, batch)
        return loss, (state, metrics)
