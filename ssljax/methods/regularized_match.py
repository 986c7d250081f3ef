"""`Match` with two terms that keep a class from dying out: mutual information and fairness."""

from collections.abc import Mapping

import jax
import jax.numpy as jnp
from jax import Array

from ssljax.methods.match import Match, evidence_of
from ssljax.methods.method import Forward, Loss
from ssljax.select.adaptive import follow
from ssljax.types import Batch, Data, PyTree, pytree, traced


def mutual_information(first: Array, second: Array, rows: Array) -> Array:
    """The mutual information of two views' classes (Ji, Henriques and Vedaldi 2019).

    Args:
        first, second: The views' class probabilities, `[B, C]`.
        rows: Marks the rows that count, `bool[B]`.
    """
    joint = (first * rows[:, None]).T @ second / jnp.maximum(rows.sum(), 1)
    joint = (joint + joint.T) / 2
    marginal = joint.sum(axis=1)
    return jnp.sum(joint * (jnp.log(joint + 1e-8) - jnp.log(marginal[:, None] * marginal + 1e-8)))


def unfairness(average: Array, probs: Array, weight: Array) -> Array:
    """FreeMatch's `Σ_c a_c log b_c`, where a and b are mean probabilities over class frequencies.

    Args:
        average: For a, the weak views' mean probabilities above their class frequencies, `[2, C]`.
        probs: For b, the strong views' probabilities, `[B, C]`.
        weight: How much each row counts toward b, `[B]`.
    """

    def ratio(mean: Array, frequency: Array) -> Array:
        scaled = jnp.where(frequency > 0, mean / jnp.maximum(frequency, 1e-12), 0)
        return scaled / jnp.maximum(scaled.sum(), 1e-6)

    selected = jnp.tensordot(weight, _with_votes(probs), axes=1)
    return jnp.where(weight.any(), jnp.sum(ratio(*average) * jnp.log(ratio(*selected) + 1e-12)), 0)


def _with_votes(probs: Array) -> Array:
    return jnp.stack([probs, jax.nn.one_hot(probs.argmax(axis=1), probs.shape[1])], axis=1)


@pytree
class RegularizedMatch(Match):
    """`Match`'s loss, less `information · mutual_information`, plus `fairness · unfairness`.

    Args:
        information: The weight of the mutual information between the two views' classes.
        fairness: The weight of FreeMatch's fairness term.
        fairness_decay: The decay of that term's moving averages.

    Example:
        >>> freematch = RegularizedMatch(augment.Photo(), select.SelfAdaptive(), fairness=0.01)
    """

    information: float = traced(0.0)
    fairness: float = traced(0.0)
    fairness_decay: float = traced(0.999, high=1)

    def unused_settings(self) -> Mapping[str, str]:
        return {} if self.fairness else {"fairness_decay": "fairness is 0"}

    def init(self, key: Array, forward: Forward, data: Data) -> PyTree:
        average = jnp.full((2, data.num_classes), 1 / data.num_classes, jnp.float32)
        return super().init(key, forward, data), average

    def loss(
        self, forward: Forward, state: PyTree, key: Array, batch: Batch, progress: Array
    ) -> Loss:
        weak, strong = self.views(forward, key, batch)
        evidence, unlabeled = evidence_of(weak, batch), batch.labels < 0
        chosen, selector = self.selector.update(state[0], evidence)
        loss, metrics = self.cross_entropies(weak, strong, chosen, batch)

        probs = jax.nn.softmax(strong)
        average = follow(state[1], _with_votes(evidence.probs), evidence, self.fairness_decay)
        loss -= self.information * self.information_term(jax.nn.softmax(weak), probs, batch, state)
        loss += self.fairness * unfairness(average, probs, chosen.weight * unlabeled)
        return loss, ((selector, average), metrics)

    def information_term(self, weak: Array, strong: Array, batch: Batch, state: PyTree) -> Array:
        """What `information` weighs, given the two views' probabilities."""
        return mutual_information(weak, strong, batch.labels < 0)
