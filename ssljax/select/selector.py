"""What a selector is, and how selectors compose."""

from typing import Protocol

import jax
import jax.numpy as jnp
from jax import Array

from ssljax.select.evidence import Evidence, check, check_selection
from ssljax.select.rows import on_rows
from ssljax.types import InputError, PyTree, Selection, pytree


class Selector(Protocol):
    """Decides which pseudo-labels to trust. Both functions are pure.

    Example:
        >>> state = selector.init(key, evidence)
        >>> selection, state = selector.update(state, evidence)
    """

    def init(self, key: Array, evidence: Evidence) -> PyTree:
        """Makes the first state, and fits whatever the rule fits.

        Args:
            key: For a rule that draws random numbers.
            evidence: What is known about each row.

        Returns:
            The state, which is a pytree of arrays.
        """

    def update(
        self, state: PyTree, evidence: Evidence, selection: Selection | None = None
    ) -> tuple[Selection, PyTree]:
        """Chooses among the rows. A row with a given label always keeps it, with weight 1.

        Args:
            state: What `init` or the last `update` returned.
            evidence: What is known about each row.
            selection: An earlier selector's choice, to narrow. Without one, targets are proposed.

        Returns:
            Each row's target and weight, and the next state.
        """


@on_rows
@pytree
class Chain:
    """Selectors applied in turn. `chain` builds one."""

    selectors: tuple[Selector, ...]

    def init(self, key: Array, evidence: Evidence) -> PyTree:
        keys = jax.random.split(key, len(self.selectors))
        return tuple(s.init(k, evidence) for s, k in zip(self.selectors, keys, strict=True))

    def update(
        self, state: PyTree, evidence: Evidence, selection: Selection | None = None
    ) -> tuple[Selection, PyTree]:
        states = []
        for selector, own in zip(self.selectors, state, strict=True):
            selection, own = selector.update(own, evidence, selection)
            states.append(own)
        return proposal(evidence, selection), tuple(states)


def chain(*selectors: Selector) -> Chain:
    """Joins selectors: the first proposes targets, and the later ones narrow them.

    Each of them is handed flat evidence, labels `[N]` and logits `[N, C]`, with zeros for padding
    and no explicit mesh axes. So `chain(own)` lets a selector that knows only that case take any.

    Args:
        *selectors: In the order in which they are applied.

    Returns:
        A selector whose state is the tuple of their states.

    Example:
        >>> selector = chain(GMM(num_clusters=60), Agree())
    """
    return Chain(selectors)


def proposal(evidence: Evidence, selection: Selection | None) -> Selection:
    """The selection so far or, at the start of a chain, the classifier's label for every row.

    Args:
        evidence: What is known about each row.
        selection: What an earlier selector chose, or None.

    Returns:
        The selection for a selector to narrow.

    Example:
        >>> proposal(Evidence(jnp.array([0, -1]), jnp.array([[0, 9], [0, 9]])), None).labels
        Array([0, 1], dtype=int32)
    """
    check(evidence)
    if selection is not None:
        return selection
    logits = evidence.logits
    predicted = jnp.where(jnp.isnan(logits).any(axis=-1), -1, logits.argmax(axis=-1))
    classes = jnp.where(evidence.labeled, evidence.labels, predicted)
    chosen = evidence.labeled | (evidence.unlabeled & (predicted >= 0))
    return Selection(Selection.of(classes, logits.shape[-1]).target, chosen.astype(jnp.float32))


def narrow(evidence: Evidence, selection: Selection, keep: Array) -> Selection:
    """Drops the rows outside `keep`, and gives every labeled row its label with weight 1.

    Args:
        evidence: What is known about each row.
        selection: The proposed targets and weights.
        keep: The unlabeled rows that keep their weight, `bool[...]`.

    Returns:
        The narrowed selection.

    Example:
        >>> narrow(evidence, proposal(evidence, None), evidence.probs.max(axis=-1) > 0.9)
    """
    check_selection(evidence, selection.target, selection.weight)
    if jnp.shape(keep) not in ((), evidence.labels.shape):
        raise InputError(
            f"keep needs the labels' shape {evidence.labels.shape}, not {jnp.shape(keep)}. Reduce "
            "over the classes with axis=-1, or put select.chain around the selector."
        )
    labeled, given = evidence.labeled, Selection.of(evidence.labels, selection.target.shape[-1])
    return Selection(
        target=jnp.where(labeled[..., None], given.target, selection.target),
        weight=jnp.where(labeled, 1.0, jnp.where(keep & evidence.unlabeled, selection.weight, 0.0)),
    )
