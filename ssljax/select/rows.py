"""Lets a selector that is written for a plain list of rows take any evidence."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax import Array

from ssljax.select import shards
from ssljax.select.evidence import Evidence, check, check_selection, without_padding
from ssljax.types import PyTree, Selection

_IGNORED = -2

_Class = TypeVar("_Class", bound=type[Any])
_Method = Callable[..., Any]


def on_rows(cls: _Class) -> _Class:
    """Gives a selector's `init` and `update` evidence that is checked, flat and tidy.

    They see labels `[N]` and logits `[N, C]`. A row that is not valid has an ignored label, and
    zeros for its other values. No mesh axis is explicit. The selection that `update` returns gets
    back the shape and the sharding of the caller's labels.
    """
    cls.init, cls.update = _init_on_rows(cls.init), _update_on_rows(cls.update)
    return cls


def all_rows(evidence: Evidence) -> Evidence:
    """The flat evidence of all the shards, for a fit that needs more than sums.

    The valid rows come first, so that each draws the random numbers that it would without padding.
    """
    whole = replace(shards.gather(evidence, evidence.axis_name), axis_name=None)
    if whole.valid is None:
        return whole
    order = jnp.argsort(~whole.valid, stable=True)
    return jax.tree.map(lambda rows: rows[order], whole)


def _init_on_rows(init: _Method) -> _Method:
    @functools.wraps(init)
    def wrapped(self: Any, key: Array, evidence: Evidence) -> PyTree:
        def run(self: Any, key: Array, evidence: Evidence) -> tuple[None, PyTree]:
            return None, init(self, key, _flat_evidence(evidence))

        check(evidence)
        return shards.automatically(run, (self, key, evidence), like=evidence.labels)[1]

    return wrapped


def _update_on_rows(update: _Method) -> _Method:
    @functools.wraps(update)
    def wrapped(
        self: Any, state: PyTree, evidence: Evidence, selection: Selection | None = None
    ) -> tuple[Selection, PyTree]:
        def run(
            self: Any, state: PyTree, evidence: Evidence, selection: Selection | None
        ) -> PyTree:
            shape, flat = evidence.labels.shape, _flat_evidence(evidence)
            chosen, state = update(self, state, flat, _flat(selection, evidence))
            return jax.tree.map(lambda x: x.reshape(shape + x.shape[1:]), chosen), state

        check(evidence)
        if selection is not None:
            check_selection(evidence, selection.target, selection.weight)
        return shards.automatically(run, (self, state, evidence, selection), like=evidence.labels)

    return wrapped


def _flat_evidence(evidence: Evidence) -> Evidence:
    flat = _flat(evidence, evidence)
    if flat.valid is None:
        return flat
    valid = flat.valid.astype(bool)
    return replace(flat, labels=jnp.where(valid, flat.labels, _IGNORED), valid=valid)


def _flat(tree: PyTree, evidence: Evidence) -> PyTree:
    """Joins the leading axes of each array, and puts zeros in the padding."""
    labels, valid = evidence.labels, evidence.valid
    if valid is not None:
        tree = jax.tree.map(lambda x: without_padding(x, valid), tree)
    return jax.tree.map(lambda x: x.reshape(labels.size, *x.shape[labels.ndim :]), tree)
