"""Selectors that judge a row by the classifier's scores. None of them has a state."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array

from ssljax.select.evidence import Evidence
from ssljax.select.masks import percentile_mask, top_k_mask
from ssljax.select.rows import on_rows
from ssljax.select.selector import narrow, proposal
from ssljax.types import PyTree, Selection, pytree, static, traced


@on_rows
class _Stateless:
    def keep(self, evidence: Evidence, selection: Selection) -> Array:
        raise NotImplementedError

    def init(self, key: Array, evidence: Evidence) -> PyTree:
        return ()

    def update(
        self, state: PyTree, evidence: Evidence, selection: Selection | None = None
    ) -> tuple[Selection, PyTree]:
        selection = proposal(evidence, selection)
        return narrow(evidence, selection, self.keep(evidence, selection)), state


@pytree
class Confidence(_Stateless):
    """Keeps the rows whose proposed class has a probability above `threshold` (Scudder 1965).

    Args:
        threshold: The bound on the probability, which is exclusive.

    Example:
        >>> evidence = Evidence(jnp.array([-1, -1]), jnp.log(jnp.array([[0.6, 0.4], [0.1, 0.9]])))
        >>> Confidence(0.8).update((), evidence)[0].labels.tolist()
        [-1, 1]
    """

    threshold: float = traced(0.95, high=1)

    def keep(self, evidence: Evidence, selection: Selection) -> Array:
        return proposed_probability(evidence, selection) > self.threshold


@pytree
class Percentile(_Stateless):
    """Keeps the rows whose logit margin is at or above a percentile (Lin et al., section 4.1.1).

    The margin is the proposed class's logit less the largest of the other logits.

    Args:
        percentile: 75 keeps the best quarter, and 0 keeps all.
        per_class: Rank within each proposed class, so that hard classes are not starved.
        rank_labeled: Let labeled rows compete too, as the paper's text has it.

    Example:
        >>> evidence = Evidence(jnp.array([-1, -1]), jnp.log(jnp.array([[0.6, 0.4], [0.1, 0.9]])))
        >>> Percentile(50).update((), evidence)[0].labels.tolist()
        [-1, 1]
    """

    percentile: float = traced(75.0, high=100)
    per_class: bool = static(False)
    rank_labeled: bool = static(False)

    def keep(self, evidence: Evidence, selection: Selection) -> Array:
        scores = margin(evidence, selection)
        among = selection.mask if self.rank_labeled else _candidates(evidence, selection)
        groups = among & _proposed(selection).T if self.per_class else among[None]
        best = partial(percentile_mask, scores, self.percentile, axis_name=evidence.axis_name)
        return jax.vmap(best)(groups).any(axis=0)


@pytree
class TopK(_Stateless):
    """Keeps the `k` unlabeled rows with the largest logit margin.

    Args:
        k: How many rows to keep. Of rows that tie, the earlier ones are kept.

    Example:
        >>> evidence = Evidence(jnp.array([-1, -1]), jnp.log(jnp.array([[0.6, 0.4], [0.1, 0.9]])))
        >>> TopK(1).update((), evidence)[0].labels.tolist()
        [-1, 1]
    """

    k: int = traced(100)

    def keep(self, evidence: Evidence, selection: Selection) -> Array:
        scores, among = margin(evidence, selection), _candidates(evidence, selection)
        return top_k_mask(scores, self.k, among, axis_name=evidence.axis_name)


@pytree
class Agree(_Stateless):
    """Keeps the rows whose proposed class is also the classifier's. It follows another selector.

    Args:
        agree: False keeps every row, so that a sweep can turn the rule off.

    Example:
        >>> selector = chain(GMM(num_clusters=60), Agree())
    """

    agree: bool = traced(True)

    def keep(self, evidence: Evidence, selection: Selection) -> Array:
        return jnp.where(self.agree, selection.labels == proposal(evidence, None).labels, True)


@on_rows
@pytree
class Weighted:
    """Multiplies each row's weight by the probability of its proposed class.

    Args:
        weighted: False leaves the weights as they are, so that a sweep can turn the rule off.

    Example:
        >>> evidence = Evidence(jnp.array([0, -1]), jnp.zeros((2, 2)))
        >>> Weighted().update((), evidence)[0].weight.tolist()
        [1.0, 0.5]
    """

    weighted: bool = traced(True)

    def init(self, key: Array, evidence: Evidence) -> PyTree:
        return ()

    def update(
        self, state: PyTree, evidence: Evidence, selection: Selection | None = None
    ) -> tuple[Selection, PyTree]:
        selection = proposal(evidence, selection)
        confidence = proposed_probability(evidence, selection)
        weight = selection.weight * jnp.where(self.weighted, confidence, 1)
        return narrow(evidence, Selection(selection.target, weight), selection.mask), state


def proposed_probability(evidence: Evidence, selection: Selection) -> Array:
    """The probability of each row's proposed class, or 0 for a row that has been dropped."""
    own = jnp.take_along_axis(evidence.probs, selection.labels[:, None], axis=1)[:, 0]
    return jnp.where(selection.mask, own, 0)


def _proposed(selection: Selection) -> Array:
    return jax.nn.one_hot(selection.labels, selection.target.shape[-1], dtype=bool)


def _candidates(evidence: Evidence, selection: Selection) -> Array:
    return selection.mask & evidence.unlabeled


def margin(evidence: Evidence, selection: Selection) -> Array:
    """The proposed class's logit less its best rival's. Unlike a softmax, it does not saturate."""
    logits, proposed = evidence.logits.astype(jnp.float32), _proposed(selection)
    own = jnp.where(proposed, logits, -jnp.inf).max(axis=-1)
    return own - jnp.where(proposed, -jnp.inf, logits).max(axis=-1)
