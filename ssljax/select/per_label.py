"""Multi-label selection: each class is a problem of its own, with the answers no and yes."""

from dataclasses import replace

import jax
import jax.numpy as jnp
from jax import Array

from ssljax.select import shards
from ssljax.select.evidence import Evidence
from ssljax.select.rows import on_rows
from ssljax.select.selector import Selector
from ssljax.types import InputError, PyTree, Selection, pytree


@pytree
class PerLabel:
    """Applies `selector` to each class apart, for rows that can have several classes.

    The evidence has labels `[..., C]`, which are 1 for yes, 0 for no and -1 for unknown, and a
    sigmoid's logit for each of them. `held_out` is `[..., C]` too, and `valid` is `[...]` or
    `[..., C]`. The classes share `features` and `index`.

    The selection has weights `[..., C]`, and targets `[..., C, 2]` over no and yes. So
    `target[..., 1]` is the target of a sigmoid. Each array of the state has a leading axis C.

    Args:
        selector: Any selector or chain. Each class gets its own ranks, averages and state.

    Example:
        >>> evidence = Evidence(jnp.array([[1, -1, -1, -1]]), jnp.array([[-5.0, -5.0, 0.5, 5.0]]))
        >>> selector = PerLabel(Confidence(0.9))
        >>> selector.update(selector.init(key, evidence), evidence)[0].labels.tolist()
        [[1, 0, -1, 1]]
    """

    selector: Selector

    def init(self, key: Array, evidence: Evidence) -> PyTree:
        def run(one: _OneClass, key: Array, evidence: Evidence) -> tuple[None, PyTree]:
            binary, axes = _binary(evidence)
            return None, jax.vmap(one.init, (None, axes))(key, binary)

        _check(evidence)
        arguments = _OneClass(self.selector), key, evidence
        return shards.automatically(run, arguments, like=evidence.labels)[1]

    def update(
        self, state: PyTree, evidence: Evidence, selection: Selection | None = None
    ) -> tuple[Selection, PyTree]:
        def run(
            one: _OneClass, state: PyTree, evidence: Evidence, selection: Selection | None
        ) -> PyTree:
            (binary, axes), last = _binary(evidence), evidence.labels.ndim - 1
            update = jax.vmap(one.update, (0, axes, last), (last, 0))
            return update(state, binary, selection)

        _check(evidence)
        arguments = _OneClass(self.selector), state, evidence, selection
        return shards.automatically(run, arguments, like=evidence.labels)


@on_rows
@pytree
class _OneClass:
    """Hands flat rows to `selector`, which may be a user's."""

    selector: Selector

    def init(self, key: Array, evidence: Evidence) -> PyTree:
        return self.selector.init(key, evidence)

    def update(
        self, state: PyTree, evidence: Evidence, selection: Selection | None
    ) -> tuple[Selection, PyTree]:
        return self.selector.update(state, evidence, selection)


def _binary(evidence: Evidence) -> tuple[Evidence, PyTree]:
    """The evidence with logits for no and yes, and where each of its arrays has the class axis."""
    logits = jnp.stack([jnp.zeros_like(evidence.logits), evidence.logits], axis=-1)
    binary, last = replace(evidence, logits=logits), evidence.labels.ndim - 1
    axes = jax.tree.map(lambda x: last if x.ndim > last else None, binary)
    return binary, replace(axes, features=None, index=None)


def _check(evidence: Evidence) -> None:
    shape = evidence.labels.shape
    if not shape or evidence.logits.shape != shape:
        raise InputError(
            "PerLabel needs labels and logits of one shape [..., C], "
            f"not {shape} and {evidence.logits.shape}."
        )
    if evidence.held_out is not None and evidence.held_out.shape != shape:
        raise InputError(f"PerLabel needs held_out {shape}, not {evidence.held_out.shape}.")
    if evidence.valid is not None and evidence.valid.shape not in (shape, shape[:-1]):
        raise InputError(
            f"PerLabel needs valid {shape} or {shape[:-1]}, not {evidence.valid.shape}."
        )
