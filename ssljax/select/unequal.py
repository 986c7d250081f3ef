"""Selectors for unequal classes. They take the classes' shares from the labels that `init` sees."""

from dataclasses import replace

import jax
import jax.numpy as jnp
from jax import Array, lax

from ssljax.select import shards
from ssljax.select.evidence import Evidence
from ssljax.select.masks import top_k_mask
from ssljax.select.rows import on_rows
from ssljax.select.selector import narrow, proposal
from ssljax.types import UNLABELED, PyTree, Selection, pytree, static, traced

_TINY = 1e-6
_ROUNDING = 1e-3  # Lets a whole number of rows survive float32 and the floor.
_SWEEPS = 10
_NEWTON_STEPS = 3


@on_rows
@pytree
class Rebalanced:
    """CReST's rule (Wei et al. 2021), which keeps a larger share of a rarer class's rows.

    If the classes have N₁ ≥ … ≥ N_C labels, the k-th keeps the surest `(N_{C+1-k} / N₁)^power` of
    the rows that are proposed for it. So the rarest keeps all. The state is those shares.

    Args:
        power: With 0, every class keeps all its rows. With more, the common ones keep fewer.

    Example:
        >>> logits = jnp.array([[0, 0], [0, 0], [0, 0], [1, 0], [2, 0], [0, 1]])
        >>> evidence, selector = Evidence(jnp.array([0, 0, 1, -1, -1, -1]), logits), Rebalanced(1.0)
        >>> selector.update(selector.init(key, evidence), evidence)[0].labels.tolist()
        [0, 0, 1, -1, 0, 1]
    """

    power: float = traced(1 / 3)

    def init(self, key: Array, evidence: Evidence) -> Array:
        counts = jnp.maximum(evidence.label_counts, 1)
        order = jnp.argsort(counts)
        return (counts.at[order].set(counts[order[::-1]]) / counts.max()) ** self.power

    def update(
        self, state: Array, evidence: Evidence, selection: Selection | None = None
    ) -> tuple[Selection, Array]:
        selection = proposal(evidence, selection)
        classes = jnp.where(evidence.unlabeled, selection.labels, UNLABELED)
        batch = classes, _of_class(evidence.probs, classes)
        classes, confidence = shards.gather(batch, evidence.axis_name)
        keep = _own_rows(_surest(classes, confidence, state), evidence)
        return narrow(evidence, selection, keep), state


@on_rows
@pytree
class EqualShare:
    """Adsh's thresholds (Guo and Li 2022), which keep the same share of each class's rows.

    That is the share of the commonest class's rows whose confidence is above `threshold`. Rows are
    ranked among those of the batch and the latest `memory` unlabeled ones, whose classes and
    confidences are the state, after the commonest class of the labels.

    Args:
        threshold: That of the commonest class.
        memory: How many rows to remember. The rarest class should have some dozens among them.

    Example:
        >>> logits = jnp.array([[0, 0], [9, 0], [1, 0], [0, 2], [0, 1]])
        >>> evidence, selector = Evidence(jnp.array([0, -1, -1, -1, -1]), logits), EqualShare(0.95)
        >>> selector.update(selector.init(key, evidence), evidence)[0].labels.tolist()
        [0, 0, -1, 1, -1]
    """

    threshold: float = traced(0.95, high=1)
    memory: int = static(2048, low=1, high=2**20)

    def init(self, key: Array, evidence: Evidence) -> PyTree:
        nothing = jnp.full(self.memory, UNLABELED, jnp.int32), jnp.zeros(self.memory, jnp.float32)
        return evidence.label_counts.argmax(), nothing

    def update(
        self, state: PyTree, evidence: Evidence, selection: Selection | None = None
    ) -> tuple[Selection, PyTree]:
        (commonest, remembered), selection = state, proposal(evidence, selection)
        classes = jnp.where(evidence.unlabeled, selection.labels, UNLABELED)
        batch = classes, _of_class(evidence.probs, classes)
        classes, confidence = rows = _with_remembered(batch, remembered, evidence)

        common = classes == commonest
        share = jnp.sum(common & (confidence > self.threshold)) / jnp.maximum(common.sum(), 1)
        keep = _surest(classes, confidence, jnp.full(evidence.logits.shape[1], share))
        state = commonest, _latest(rows, classes != UNLABELED, remembered)
        return narrow(evidence, selection, _own_rows(keep, evidence)), state


@on_rows
@pytree
class Refined:
    """DARP's targets (Kim et al. 2020), which give each class its share of the unlabeled rows.

    It drops no row, and moves some to another class. The probabilities of the batch and of the
    latest `memory` unlabeled rows are changed as little as gives each class its share of the
    labels. A sure row is changed least. A row's target is then its likeliest class.

    The state is the number of updates, the labels' shares, and the remembered probabilities.

    Args:
        total_steps: The number of updates in the whole run.
        warm_up: The share of them that change no target.
        slack: A class can take only its likeliest rows, up to this many times its share.
        memory: How many rows to remember. The rarest class should have some dozens among them.

    Example:
        >>> probs = jnp.array([[0.5, 0.5], [0.5, 0.5], [0.9, 0.1], [0.6, 0.4]])
        >>> evidence = Evidence(jnp.array([0, 1, -1, -1]), jnp.log(probs))
        >>> selector = chain(Confidence(0.5), Refined(warm_up=0.0))
        >>> selector.update(selector.init(key, evidence), evidence)[0].labels.tolist()
        [0, 1, 0, 1]
    """

    total_steps: int = traced(100_000, low=1)
    warm_up: float = traced(0.4, high=1)
    slack: float = traced(2.0, low=1)
    memory: int = static(2048, low=1, high=2**20)

    def init(self, key: Array, evidence: Evidence) -> PyTree:
        counts = jnp.maximum(evidence.label_counts, 1)
        nothing = jnp.zeros((self.memory, len(counts)), jnp.float32)
        return jnp.zeros((), jnp.int32), counts / counts.sum(), nothing

    def update(
        self, state: PyTree, evidence: Evidence, selection: Selection | None = None
    ) -> tuple[Selection, PyTree]:
        (step, shares, remembered), selection = state, proposal(evidence, selection)
        batch = jnp.where(evidence.unlabeled[:, None], jnp.nan_to_num(evidence.probs), 0)
        probs = _with_remembered(batch, remembered, evidence)

        def refined() -> Array:
            return refine(probs, shares, self.slack).argmax(axis=1)

        started = step >= self.warm_up * self.total_steps
        classes = _own_rows(lax.cond(started, refined, lambda: probs.argmax(axis=1)), evidence)
        target = jnp.where(started, Selection.of(classes, len(shares)).target, selection.target)
        state = step + 1, shares, _latest(probs, probs.any(axis=1), remembered)
        return narrow(evidence, replace(selection, target=target), selection.mask), state


def refine(probs: Array, shares: Array, slack: float) -> Array:
    """The q that minimizes `Σ_i KL(q_i ‖ p_i) / H(p_i)` and gives each class its share.

    The solution is `q_ic ∝ p_ic · exp(-price_c · H(p_i))`. Each sweep finds the prices that give
    the shares, by Newton's method, and then normalizes the rows.

    Args:
        probs: `[N, C]`, with zeros in the rows that do not count.
        shares: `[C]`.
        slack: As for `Refined`.

    Returns:
        Probabilities, `[N, C]`.
    """
    real = probs.any(axis=1, keepdims=True)
    wanted = shares * jnp.maximum(real.sum(), 1)
    most = jnp.floor(slack * wanted + _ROUNDING)
    likeliest = jax.vmap(top_k_mask, (1, 0, None), 1)(probs, most, real[:, 0])
    probs = jnp.where(likeliest, probs, 0)
    probs = probs * wanted / (probs.sum(axis=0) + _TINY) + _TINY
    probs /= probs.sum(axis=1, keepdims=True)
    entropy = jnp.maximum(-jnp.sum(probs * jnp.log(probs), axis=1, keepdims=True), _TINY)

    def newton_step(_: Array, log_q: Array) -> Array:
        log_mass = jax.nn.logsumexp(log_q, axis=0, where=real)
        slope = jnp.sum(jnp.exp(log_q - log_mass) * entropy, axis=0, where=real)
        return log_q - entropy * (log_mass - jnp.log(wanted)) / slope

    def sweep(_: Array, log_q: Array) -> Array:
        return jax.nn.log_softmax(lax.fori_loop(0, _NEWTON_STEPS, newton_step, log_q))

    return jnp.where(real, jnp.exp(lax.fori_loop(0, _SWEEPS, sweep, jnp.log(probs))), 0)


def _of_class(probs: Array, classes: Array) -> Array:
    own = jnp.take_along_axis(probs, classes[:, None], axis=1)[:, 0]
    return jnp.where(classes == UNLABELED, 0, own)


def _surest(classes: Array, confidence: Array, shares: Array) -> Array:
    """Marks the surest `shares[c]` of each class's rows, rounded down. Earlier rows win ties."""
    order = jnp.lexsort((-confidence, classes))
    counts = jnp.bincount(classes + 1, length=len(shares) + 1)  # The first is of rows with -1.
    ends = jnp.cumsum(counts)[:-1] + jnp.floor(shares * counts[1:] + _ROUNDING).astype(jnp.int32)
    place = jnp.zeros_like(order).at[order].set(jnp.arange(len(order)))
    return (classes != UNLABELED) & (place < ends[classes])


def _with_remembered(batch: PyTree, remembered: PyTree, evidence: Evidence) -> PyTree:
    """The rows of all the shards, and after them the remembered ones."""
    rows = shards.gather(batch, evidence.axis_name)
    return jax.tree.map(lambda *parts: jnp.concatenate(parts), rows, remembered)


def _own_rows(rows: Array, evidence: Evidence) -> Array:
    """This shard's part of the rows of all the shards."""
    size = len(evidence.labels)
    return lax.dynamic_slice_in_dim(rows, shards.position(evidence.axis_name) * size, size)


def _latest(rows: PyTree, real: Array, remembered: PyTree) -> PyTree:
    """The first rows that are `real`, in the place of `remembered`, whose empty rows come last."""
    place = jnp.where(real, jnp.cumsum(real) - 1, len(real))
    return jax.tree.map(lambda old, x: old.at[place].set(x, mode="drop"), remembered, rows)
