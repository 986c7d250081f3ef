"""Selectors whose bounds follow the model as it learns. They take one batch at a time."""

from collections.abc import Mapping
from dataclasses import replace

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from ssljax.select import shards
from ssljax.select.evidence import Evidence
from ssljax.select.rows import on_rows
from ssljax.select.scores import Confidence, proposed_probability
from ssljax.select.selector import Selector, chain, narrow, proposal
from ssljax.types import InputError, PyTree, Selection, pytree, static, traced


def follow(average: Array, values: Array, evidence: Evidence, decay: ArrayLike) -> Array:
    """Moves `average` toward the mean of `values` `[B, ...]` over the unlabeled rows, if any.

    A batch with NaN is skipped, as an optimizer may skip it. The average would never recover.
    """
    moved = decay * average + (1 - decay) * evidence.mean(values)
    return jnp.where((evidence.num_unlabeled > 0) & jnp.isfinite(moved).all(), moved, average)


@on_rows
@pytree
class Curriculum:
    """FlexMatch's thresholds (Zhang et al. 2021), which are lower for the classes that lag.

    The state remembers, for each row of the data, the last class that it was given with a
    probability above `threshold`. Class c then has the threshold `threshold · β/(2 - β)`. Here β is
    its count of such rows, divided by the largest count, or by the number of rows without a class
    if that is larger.

    `init` takes all the rows of the data. `update` takes a batch, and needs `evidence.index`.

    Args:
        threshold: The threshold of the class that is learned best.

    Example:
        >>> state = Curriculum().init(key, Evidence(jnp.full(3, -1), jnp.zeros((3, 2))))
        >>> batch = Evidence(jnp.array([-1]), jnp.array([[0.0, 9.0]]), index=jnp.array([2]))
        >>> Curriculum().update(state, batch)[0].labels.tolist()
        [1]
    """

    threshold: float = traced(0.95, high=1)

    def init(self, key: Array, evidence: Evidence) -> Array:
        """Each row's class, C for none yet, and C + 1 for a row that is not unlabeled."""
        unlabeled = shards.gather(evidence.unlabeled, evidence.axis_name)
        return evidence.logits.shape[1] + (~unlabeled).astype(jnp.int32)

    def update(
        self, state: Array, evidence: Evidence, selection: Selection | None = None
    ) -> tuple[Selection, Array]:
        selection, probs = proposal(evidence, selection), evidence.probs
        if evidence.index is None and len(state) != len(probs) * shards.count(evidence.axis_name):
            raise InputError(
                "Curriculum needs Evidence(index=...): where each row of a batch stands."
            )
        counts = jnp.bincount(state, length=probs.shape[1] + 2)[:-1]
        beta = counts[:-1] / jnp.maximum(counts.max(), 1)
        keep = _passes(evidence, selection, self.threshold * beta / (2 - beta))

        sure = (probs.max(axis=1) > self.threshold) & evidence.unlabeled
        batch = evidence.index, sure, probs.argmax(axis=1)
        index, sure, classes = shards.gather(batch, evidence.axis_name)
        if index is None:
            index = jnp.arange(len(state))
        # The maximum gives a row that is twice in the batch one well-defined class.
        rows = jnp.where(sure, index, len(state))
        state = state.at[rows].set(0, mode="drop").at[rows].max(classes, mode="drop")
        return narrow(evidence, selection, keep), state


@on_rows
@pytree
class SelfAdaptive:
    """FreeMatch's thresholds (Wang et al. 2023), which rise as the model grows surer.

    Class c has the threshold `τ · p_c / max p`. The state is τ, the moving average of the unlabeled
    rows' confidence, and p, that of their probabilities. Both start at 1/C.

    Args:
        decay: The share of each average that an update keeps.

    Example:
        >>> evidence = Evidence(jnp.array([-1, -1]), jnp.log(jnp.array([[0.6, 0.4], [0.1, 0.9]])))
        >>> selector = SelfAdaptive(decay=0.0)
        >>> selection, state = selector.update(selector.init(key, evidence), evidence)
        >>> selection.labels.tolist()
        [0, 1]
    """

    decay: float = traced(0.999, high=1)

    def init(self, key: Array, evidence: Evidence) -> tuple[Array, Array]:
        uniform = _uniform(evidence)
        return uniform[0], uniform

    def update(
        self, state: PyTree, evidence: Evidence, selection: Selection | None = None
    ) -> tuple[Selection, PyTree]:
        selection, probs = proposal(evidence, selection), evidence.probs
        tau = follow(state[0], probs.max(axis=1), evidence, self.decay)
        p = follow(state[1], probs, evidence, self.decay)
        keep = _passes(evidence, selection, tau * p / p.max())
        return narrow(evidence, selection, keep), (tau, p)


@on_rows
@pytree
class SoftWeight:
    """SoftMatch's weights (Chen et al. 2023), which fall off below the usual confidence.

    A row's weight is multiplied by `exp(-min(confidence - m, 0)² / (2v/4))`. The state is m and v,
    the moving averages of the mean and the variance of the unlabeled rows' confidence. They start
    at 1/C and 1.

    Args:
        decay: The share of each average that an update keeps.

    Example:
        >>> evidence = Evidence(jnp.array([-1, -1]), jnp.log(jnp.array([[0.6, 0.4], [0.1, 0.9]])))
        >>> selector = SoftWeight(decay=0.0)
        >>> selection, state = selector.update(selector.init(key, evidence), evidence)
        >>> print(selection.weight.round(2))
        [0.37 1.  ]
    """

    decay: float = traced(0.999, high=1)

    def init(self, key: Array, evidence: Evidence) -> tuple[Array, Array]:
        return _uniform(evidence)[0], jnp.ones((), jnp.float32)

    def update(
        self, state: PyTree, evidence: Evidence, selection: Selection | None = None
    ) -> tuple[Selection, PyTree]:
        selection, confidence = proposal(evidence, selection), evidence.probs.max(axis=1)
        count = evidence.num_unlabeled
        batch_mean = follow(state[0], confidence, evidence, decay=0.0)
        squares = (confidence - batch_mean) ** 2
        mean = follow(state[0], confidence, evidence, self.decay)
        variance = follow(
            state[1], squares * count / jnp.maximum(count - 1, 1), evidence, self.decay
        )
        weight = jnp.exp(-(jnp.minimum(confidence - mean, 0) ** 2) / (variance / 2 + 1e-12))
        weighted = replace(selection, weight=selection.weight * weight)
        return narrow(evidence, weighted, selection.mask), (mean, variance)


@on_rows
@pytree
class Aligned:
    """Distribution alignment (Berthelot et al. 2020), which favors classes that are seldom chosen.

    `selector` sees the probabilities `p · (prior / p̄)^alignment` in place of p, where p̄ is the
    moving average of the unlabeled rows' probabilities.

    Args:
        selector: The rule that judges the aligned probabilities.
        prior: Each class's share of the unlabeled rows. By default, it is the class's share of the
            labels that `init` sees, with one label added to each class.
        alignment: From 0, which changes nothing, to 1.
        decay: The share of the average that an update keeps.

    Example:
        >>> evidence = Evidence(jnp.array([-1, -1]), jnp.log(jnp.array([[0.6, 0.4], [0.1, 0.9]])))
        >>> selector = Aligned(Confidence(0.7), decay=0.0)
        >>> selection, state = selector.update(selector.init(key, evidence), evidence)
        >>> selection.labels.tolist()
        [0, 1]
    """

    selector: Selector
    prior: tuple[float, ...] = static(())
    alignment: float = traced(1.0, high=1)
    decay: float = traced(0.999, high=1)

    def __post_init__(self) -> None:
        object.__setattr__(self, "prior", tuple(map(float, self.prior)))

    def unused_settings(self) -> Mapping[str, str]:
        return {} if self.alignment else dict.fromkeys(("prior", "decay"), "alignment is 0")

    def init(self, key: Array, evidence: Evidence) -> PyTree:
        size = evidence.logits.shape[1]
        if self.prior and (len(self.prior) != size or not min(self.prior) > 0):
            raise InputError(f"prior needs a share above 0 for each of the {size} classes.")
        prior = jnp.array(self.prior) if self.prior else evidence.label_counts + 1
        return prior / prior.sum(), prior / prior.sum(), self.selector.init(key, evidence)

    def update(
        self, state: PyTree, evidence: Evidence, selection: Selection | None = None
    ) -> tuple[Selection, PyTree]:
        prior, average, own = state
        average = follow(average, evidence.probs, evidence, self.decay)
        logits = evidence.logits + self.shift((prior, average, own))
        selection, own = self.selector.update(own, replace(evidence, logits=logits), selection)
        return selection, (prior, average, own)

    def shift(self, state: PyTree) -> Array:
        """What alignment adds to each class's logit in this state, `[C]`."""
        prior, average, _ = state
        return self.alignment * jnp.log(prior / (average + 1e-12))


@pytree
class AlignedSoftWeight:
    """SoftMatch's whole rule: a row's own class, with the `SoftWeight` of its aligned confidence.

    Args:
        threshold: A row whose own class is no more probable than this gets weight 0.
        prior: The shares that alignment aims for. By default they are equal, as published.
        alignment: From 0, which aligns nothing, to 1.
        decay: The share of each moving average that an update keeps.

    Example:
        >>> evidence = Evidence(jnp.array([-1, -1]), jnp.log(jnp.array([[0.6, 0.4], [0.1, 0.9]])))
        >>> selector = AlignedSoftWeight(threshold=0.7)
        >>> selection, state = selector.update(selector.init(key, evidence), evidence)
        >>> selection.labels.tolist()
        [-1, 1]
    """

    threshold: float = traced(0.0, high=1)
    prior: tuple[float, ...] = static(())
    alignment: float = traced(1.0, high=1)
    decay: float = traced(0.999, high=1)

    def __post_init__(self) -> None:
        object.__setattr__(self, "prior", tuple(map(float, self.prior)))

    def unused_settings(self) -> Mapping[str, str]:
        return {} if self.alignment else {"prior": "alignment is 0"}

    def init(self, key: Array, evidence: Evidence) -> PyTree:
        return self._chain(evidence).init(key, evidence)

    def update(
        self, state: PyTree, evidence: Evidence, selection: Selection | None = None
    ) -> tuple[Selection, PyTree]:
        return self._chain(evidence).update(state, evidence, selection)

    def _chain(self, evidence: Evidence) -> Selector:
        prior = self.prior or (1.0,) * evidence.logits.shape[-1]
        weights = Aligned(SoftWeight(self.decay), prior, self.alignment, self.decay)
        return chain(Confidence(self.threshold), weights)


@on_rows
@pytree
class RelativeConfidence:
    """AdaMatch's rule (Berthelot et al. 2022), which holds unlabeled rows to the labeled ones.

    A row's probabilities are multiplied by the moving average of the labeled rows' probabilities,
    divided by that of the unlabeled rows', and normalized. Its class must then be more probable
    than `threshold` times the mean confidence of the latest labeled rows. The state is the two
    averages, which start at 1/C, and that confidence, which starts at 1.

    Args:
        threshold: As a share of the labeled rows' confidence.
        decay: The share of each average that an update keeps.

    Example:
        >>> probs = jnp.array([[0.8, 0.2], [0.6, 0.4], [0.25, 0.75]])
        >>> evidence = Evidence(jnp.array([0, -1, -1]), jnp.log(probs))
        >>> selector = RelativeConfidence(0.9)
        >>> selector.update(selector.init(key, evidence), evidence)[0].labels.tolist()
        [0, -1, 1]
    """

    threshold: float = traced(0.95, high=1)
    decay: float = traced(0.999, high=1)

    def init(self, key: Array, evidence: Evidence) -> tuple[Array, Array, Array]:
        return _uniform(evidence), _uniform(evidence), jnp.ones((), jnp.float32)

    def update(
        self, state: PyTree, evidence: Evidence, selection: Selection | None = None
    ) -> tuple[Selection, PyTree]:
        # Averages run over the rows with the label -1, which here are the labeled ones.
        probs, given = evidence.probs, replace(evidence, labels=-evidence.labeled.astype(jnp.int32))
        labeled = follow(state[0], probs, given, self.decay)
        unlabeled = follow(state[1], probs, evidence, self.decay)
        confidence = follow(state[2], probs.max(axis=1), given, decay=0.0)
        shift = jnp.log((labeled + 1e-6) / (unlabeled + 1e-6))
        aligned = replace(evidence, logits=evidence.logits + shift)
        selection = proposal(aligned, selection)
        keep = proposed_probability(aligned, selection) > self.threshold * confidence
        return narrow(evidence, selection, keep), (labeled, unlabeled, confidence)


def _uniform(evidence: Evidence) -> Array:
    return jnp.full(evidence.logits.shape[1], 1 / evidence.logits.shape[1], jnp.float32)


def _passes(evidence: Evidence, selection: Selection, thresholds: Array) -> Array:
    """Whether the proposed class's probability is above that class's threshold."""
    return proposed_probability(evidence, selection) > thresholds[selection.labels]
