"""FixMatch (Sohn et al. 2020) and its successors, which differ in their selector."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax

from ssljax import losses
from ssljax.augment import Augment
from ssljax.methods.method import Forward, Loss, Method, augmented
from ssljax.numerics import noise
from ssljax.select import Evidence, Selector
from ssljax.types import Batch, Data, Metrics, PyTree, Selection, pytree, static, traced


@pytree
class Match(Method):
    """Trains a strong view of each row on the class of its weak view, if `selector` keeps it.

    The loss is the mean cross-entropy of the labeled rows, plus `match_weight` times that of the
    selected rows, which is divided by all the unlabeled rows of the batch.

    Args:
        augment: Makes the strong view.
        selector: Turns the weak view's logits into targets and weights.
        weakness: The weak view's augmentation, as a share of `augment`. Flips and shifts stay.
        match_weight: The weight of the loss on the unlabeled rows.
        labeled_view: The view on which labeled rows train: `weak`, as published, `strong` or
            `both`. Only `both` takes gradients through two views of a row, which costs about
            half as much again.

    Example:
        >>> fixmatch = Match(augment.Photo(), select.Confidence(0.95))
    """

    augment: Augment
    selector: Selector
    weakness: float = static(0.0, high=1)
    match_weight: float = traced(1.0)
    labeled_view: str = static("weak", among=("weak", "strong", "both"))

    def init(self, key: Array, forward: Forward, data: Data) -> PyTree:
        logits = jnp.zeros((len(data.x), data.num_classes))
        return self.selector.init(key, Evidence(data.labels, logits))

    def loss(
        self, forward: Forward, state: PyTree, key: Array, batch: Batch, progress: Array
    ) -> Loss:
        weak, strong = self.views(forward, key, batch)
        chosen, state = self.selector.update(state, evidence_of(weak, batch))
        loss, metrics = self.cross_entropies(weak, strong, chosen, batch)
        return loss, (state, metrics)

    def views(
        self, forward: Callable[[Array, Array], Array], key: Array, batch: Batch
    ) -> tuple[Array, Array]:
        """The logits of each row's weak view, and of the view that it trains on, both `[B, C]`."""
        weak_key, strong_key = noise.split(key, 2)
        weak_keys, weak = augmented(self.augment.scaled(self.weakness), weak_key, batch.x)
        strong_keys, strong = augmented(self.augment, strong_key, batch.x)
        if self.labeled_view == "both":
            # A row's two views are neighbors in one batch: they share a device and its statistics.
            logits = forward(_interleave(weak_keys, strong_keys), _interleave(weak, strong))
            return logits[0::2], logits[1::2]
        if self.labeled_view == "weak":
            strong = jax.vmap(jnp.where)(batch.weight > 0, weak, strong)
        return lax.stop_gradient(forward(weak_keys, weak)), forward(strong_keys, strong)

    def cross_entropies(
        self, weak: Array, strong: Array, chosen: Selection, batch: Batch
    ) -> tuple[Array, Metrics]:
        """The loss on the logits of `views` and the selector's choice, and its parts to log."""
        supervised = losses.cross_entropy(strong, batch.target, batch.weight)
        if self.labeled_view == "both":
            supervised = (losses.cross_entropy(weak, batch.target, batch.weight) + supervised) / 2
        matched = batch.unlabeled_mean(chosen.weight * losses.errors(strong, chosen.target))
        metrics = {
            "cross_entropy": supervised,
            "consistency": matched,
            "selected": batch.unlabeled_mean(chosen.weight),
        }
        return supervised / batch.labeled_share + self.match_weight * matched, metrics


def evidence_of(weak: Array, batch: Batch) -> Evidence:
    """What a selector sees of a batch. No gradient flows back through its targets."""
    return Evidence(batch.labels, lax.stop_gradient(weak), index=batch.index)


def _interleave(first: Array, second: Array) -> Array:
    return jnp.stack([first, second], axis=1).reshape(-1, *first.shape[1:])
