"""FixMatch that holds each class to its own share of the unlabeled rows."""

from dataclasses import replace

import jax.numpy as jnp
from jax import Array

from ssljax.methods.method import Forward, Loss
from ssljax.methods.regularized_match import RegularizedMatch
from ssljax.numerics import class_shares
from ssljax.numerics.embedding import Embedding
from ssljax.select import Aligned
from ssljax.types import Batch, Data, PyTree, fixed, pytree, static

# Aiming for too small a share loses a rare class's unusual forms, and too large a one costs little.
_ESTIMATE_WEIGHT = 0.65
_WARM_UP = 0.15  # Of the run.


@pytree
class BalancedMatch(RegularizedMatch):
    """Alignment and the information term aim for the classes' shares of the unlabeled rows.

    Those are taken to be the labels' shares, unless `class_shares` finds that they clearly differ,
    or the selector has a `prior` that does. The pool is then called shifted. Aligned to it, an
    untrained network would give every row the common class. So the network first learns from the
    labels alone, and the losses on the unlabeled rows ramp up over an equally long time.

    Args:
        selector: It must be `Aligned`.
        estimate_shares: If false, the labels' shares or `prior` are taken on trust, and the
            information term pulls toward equal classes.
        grid: Whether the rows are images, which the estimate describes by their edges.

    Example:
        >>> selector = select.Aligned(select.Confidence(0.7))
        >>> method = BalancedMatch(augment.Handwriting(), selector, information=1.0)
    """

    selector: Aligned
    estimate_shares: bool = static(True)
    grid: bool = fixed(True)

    def init(self, key: Array, forward: Forward, data: Data) -> PyTree:
        """The state ends with whether the pool is shifted, or None if that is not asked."""
        selector, average = super().init(key, forward, data)
        if not self.estimate_shares:
            return selector, average, None
        shares, _, inner = selector
        if self.selector.prior:
            counts = data.given.target.sum(axis=0) + 1
            ratio = shares / (counts / counts.sum())
        else:
            ratio = class_shares.pool_over_labels(key, data, Embedding(edges=self.grid))
            shares *= ratio**_ESTIMATE_WEIGHT / jnp.average(ratio**_ESTIMATE_WEIGHT, weights=shares)
        return (shares, shares, inner), average, class_shares.matters(ratio)

    def shifted(self, state: PyTree) -> Array:
        """Whether the unlabeled rows' shares are known to differ from the labels'."""
        return state[2] if self.estimate_shares else jnp.array(False)

    def loss(
        self, forward: Forward, state: PyTree, key: Array, batch: Batch, progress: Array
    ) -> Loss:
        ramp = jnp.where(self.shifted(state), jnp.clip(progress / _WARM_UP - 1, 0, 1), 1)
        weights = {name: ramp * getattr(self, name) for name in ("match_weight", "information")}
        ramped = replace(self, **weights)
        loss, (own, metrics) = RegularizedMatch.loss(ramped, forward, state, key, batch, progress)
        return loss, ((*own, state[2]), metrics)

    def information_term(self, weak: Array, strong: Array, batch: Batch, state: PyTree) -> Array:
        """Mutual information rewards the entropy of the mean prediction m, or `-KL(m ‖ equal)`.

        This makes that `-KL(m ‖ shares)`, up to a constant (Gomes, Krause and Perona 2010).
        """
        information = super().information_term(weak, strong, batch, state)
        if not self.estimate_shares:
            return information
        shares = state[0][0]
        log_shares = jnp.log(shares / shares.max())
        return information + batch.unlabeled_mean(jnp.sum((weak + strong) / 2 * log_shares, axis=1))
