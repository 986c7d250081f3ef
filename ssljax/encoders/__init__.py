"""Encoders turn a reader's rows into the arrays that a learner sees."""

from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from ssljax.data.arrays import ArrayReader
from ssljax.data.dataset import Dataset, Encoder, Files
from ssljax.data.kinds import Kind
from ssljax.encoders.unchanged import Unchanged
from ssljax.types import InputError


def choose(dataset: Dataset, name: str) -> Encoder:
    """Fits an encoder to the training rows. `name` is the `encoder` of a `Job`."""
    if name not in ("auto", "none"):
        raise InputError(f"`encoder` must be auto or none, not {name!r}.")
    if isinstance(dataset.reader, ArrayReader):
        return Unchanged(dataset.reader.kind)
    if isinstance(dataset.x, Files):
        from ssljax.encoders.pixels import Pixels

        return Pixels.fit(dataset.x)
    from ssljax.encoders.columns import Columns  # Only tables need Polars.

    return Columns.fit(dataset.x)


def _with_kind(encoder: Any, kind: Kind) -> Encoder:
    if not (kind.is_grid and encoder.kind.is_grid):
        raise InputError(f"`kind='{kind}'` does not fit rows that are encoded as {encoder.kind}.")
    return replace(encoder, kind=kind)


def encode(dataset: Dataset, name: str = "auto", kind: str = "auto") -> Dataset[NDArray]:
    """The data set with arrays for its rows. One that has an encoder is encoded already.

    `name` and `kind` are the `encoder` and the `kind` of a `Job`.
    """
    if dataset.encoder is not None:
        return dataset
    encoder = choose(dataset, name)
    if kind not in ("auto", encoder.kind):
        encoder = _with_kind(encoder, Kind(kind))
    features = encoder.encode(dataset.x)
    x_test = None if dataset.x_test is None else encoder.encode(dataset.x_test).x
    notes = [*dataset.notes, *features.notes]
    return replace(dataset, x=features.x, x_test=x_test, encoder=encoder, notes=notes)
