"""FixMatch (Sohn et al. 2020) and its successors, which differ in their selector."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from ssljax import losses
from ssljax.augment import Augment
from ssljax.methods.method import Forward, Loss, Method, augmented
from ssljax.numerics import noise
from ssljax.select import Evidence, Selector
from ssljax.select.adaptive import follow
from ssljax.types import Batch, Data, PyTree, pytree, traced


def mutual_information(first: Array, second: Array, rows: Array) -> Array:
    """Between the classes of two views, over the marked `rows` (Ji, Henriques and Vedaldi 2019)."""
    joint = (first * rows[:, None]).T @ second / jnp.maximum(rows.sum(), 1)
    joint = (joint + joint.T) / 2
    marginal = joint.sum(axis=1)
    return jnp.sum(joint * (jnp.log(joint + 1e-8) - jnp.log(marginal[:, None] * marginal + 1e-8)))


def unfairness(average: Array, probs: Array, weight: Array) -> Array:
    """FreeMatch's `Σ_c a_c log b_c`, where both are mean probabilities over class frequencies.

    a comes from `average`, which stacks the two, and b from the selected rows of `probs`.
    """

    def ratio(mean: Array, frequency: Array) -> Array:
        scaled = jnp.where(frequency > 0, mean / jnp.maximum(frequency, 1e-12), 0)
        return scaled / jnp.maximum(scaled.sum(), 1e-6)

    selected = jnp.tensordot(weight, _with_votes(probs), axes=1)
    return jnp.where(weight.any(), jnp.sum(ratio(*average) * jnp.log(ratio(*selected) + 1e-12)), 0)


def _with_votes(probs: Array) -> Array:
    return jnp.stack([probs, jax.nn.one_hot(probs.argmax(axis=1), probs.shape[1])], axis=1)


@pytree
class Match(Method):
    """A weak view's class, if `selector` keeps it, is the target of a strong view of the row.

    Attributes:
        weakness: The weak view's augmentation, as a share of `augment`. Flips and shifts stay.
        match_weight: Of that loss, which is a mean over all the unlabeled rows, kept or not.
        information: The weight of `mutual_information`, which is maximized.
        fairness: The weight of `unfairness`. The state has its averages, which have this `decay`.
    """

    augment: Augment
    selector: Selector
    weakness: float = traced(0.0, high=1)
    match_weight: float = traced(1.0)
    information: float = traced(0.0)
    fairness: float = traced(0.0)
    decay: float = traced(0.999, high=1)

    def init(self, key: Array, forward: Forward, data: Data) -> PyTree:
        size = data.num_classes
        evidence = Evidence(data.labels, jnp.zeros((len(data.x), size)))
        return self.selector.init(key, evidence), jnp.full((2, size), 1 / size, jnp.float32)

    def loss(
        self, forward: Forward, state: PyTree, key: Array, batch: Batch, progress: Array
    ) -> Loss:
        augments = self.augment.scaled(self.weakness), self.augment
        views = [
            augmented(a, k, batch.x) for a, k in zip(augments, noise.split(key, 2), strict=True)
        ]
        # A row's two views are neighbors in one batch: they share a device and batch statistics.
        keys, x = (
            jnp.stack(pair, 1).reshape(-1, *pair[0].shape[1:]) for pair in zip(*views, strict=True)
        )
        weak, strong = forward(keys, x).reshape(len(batch.x), 2, -1).swapaxes(0, 1)

        evidence = Evidence(batch.labels, lax.stop_gradient(weak), index=batch.index)
        chosen, selector = self.selector.update(state[0], evidence)
        average = follow(state[1], _with_votes(evidence.probs), evidence, self.decay)
        unlabeled = batch.labels < 0
        weight = jnp.where(unlabeled, chosen.weight, 0)

        on_weak, on_strong = (
            losses.cross_entropy(logits, batch.target, batch.weight) for logits in (weak, strong)
        )
        supervised = (on_weak + on_strong) / 2
        matched = batch.unlabeled_mean(
            weight * -jnp.sum(chosen.target * jax.nn.log_softmax(strong), 1)
        )
        probs = jax.nn.softmax(weak), jax.nn.softmax(strong)
        loss = (
            supervised / batch.labeled_share
            + self.match_weight * matched
            - self.information * mutual_information(*probs, unlabeled)
            + self.fairness * unfairness(average, probs[1], weight)
        )
        metrics = {"cross_entropy": supervised, "consistency": matched}
        return loss, ((selector, average), metrics | {"selected": batch.unlabeled_mean(weight)})
