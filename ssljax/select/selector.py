"""What a selector is, what it looks at, and how selectors compose."""

from typing import Protocol

import jax
import jax.numpy as jnp
from jax import Array

from ssljax.types import UNLABELED, PyTree, Selection, pytree


@pytree
class Evidence:
    """What is known about each row.

    Args:
        labels: The given classes, and -1 where there is none, `int[N]`. A row with any other label
            outside the classes, such as -100 or 255, is ignored: it always gets weight 0.
        logits: The classifier's scores before the softmax, `[N, C]`.
        features: Where the rows lie, `[N, D]`. Only `GMM` and `Familiar` need them.
        index: Where each row of a batch stands in the data, `int[N]`. Only `Curriculum` needs it.
        held_out: Classes that the classifier has not seen, or -1, `int[N]`. Only for `Trusted`.

    Example:
        >>> evidence = Evidence(labels=jnp.array([0, -1, -100]), logits=jnp.zeros((3, 2)))
        >>> evidence.unlabeled.tolist()
        [False, True, False]
    """

    labels: Array
    logits: Array
    features: Array | None = None
    index: Array | None = None
    held_out: Array | None = None

    @property
    def probs(self) -> Array:
        """The softmax of the logits, in float32."""
        return jax.nn.softmax(self.logits.astype(jnp.float32))

    @property
    def labeled(self) -> Array:
        """The rows whose label is one of the classes, `bool[N]`."""
        return Selection.of(self.labels, self.logits.shape[-1]).mask

    @property
    def unlabeled(self) -> Array:
        """The rows that may be given a pseudo-label, `bool[N]`."""
        return self.labels == UNLABELED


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
    logits, labels = evidence.logits, evidence.labels
    if logits.ndim != 2 or labels.shape != logits.shape[:1]:
        raise ValueError(
            f"Evidence needs labels [N] and logits [N, C], not {labels.shape} and {logits.shape}."
        )
    if not jnp.issubdtype(labels.dtype, jnp.signedinteger):
        raise ValueError(f"Labels of type {labels.dtype} cannot mark a row with -1. Use int32.")
    if selection is not None:
        return selection
    predicted = jnp.where(jnp.isnan(logits).any(axis=-1), -1, logits.argmax(axis=-1))
    return narrow(evidence, Selection.of(predicted, logits.shape[-1]), jnp.array(True))


def narrow(evidence: Evidence, selection: Selection, keep: Array) -> Selection:
    """Drops the rows outside `keep`, and gives every labeled row its label with weight 1.

    Args:
        evidence: What is known about each row.
        selection: The proposed targets and weights.
        keep: The unlabeled rows that keep their weight, `bool[N]`.

    Returns:
        The narrowed selection.

    Example:
        >>> narrow(evidence, proposal(evidence, None), evidence.probs.max(axis=1) > 0.9)
    """
    keep = keep & evidence.unlabeled
    given = Selection.of(evidence.labels, selection.target.shape[-1])
    return Selection(
        target=jnp.where(given.mask[:, None], given.target, selection.target),
        weight=jnp.where(given.mask, 1.0, jnp.where(keep, selection.weight, 0.0)),
    )
