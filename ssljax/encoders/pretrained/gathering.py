"""Gathers embeddings into one array, which is memory-mapped if it is large."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ssljax.data import mapped
from ssljax.data.arrays import chunks
from ssljax.encoders.pretrained import cache
from ssljax.types import InputError


class Gathered:
    """Collects the embeddings in the order of their rows, in a file if they are many.

    Attributes:
        rows: For each key, the indices of the rows that have it.
        remarks: For each key that has been filled in, its remark.
        x: The embeddings, `[N, D]`.
    """

    def __init__(self, keys: Sequence[bytes]) -> None:
        self.rows: dict[bytes, list[int]] = {}
        for row, key in enumerate(keys):
            self.rows.setdefault(key, []).append(row)
        self.remarks: dict[bytes, str] = {}
        self.x = np.empty((len(keys), 0), np.float32)

    def fill(self, key: bytes, entry: cache.Entry) -> None:
        vector, remark = entry
        if not self.remarks:
            self.x = _empty(len(self.x), len(vector))
        self.x[self.rows[key]], self.remarks[key] = vector, remark


def side_by_side(parts: Sequence[NDArray]) -> NDArray:
    """Joins the columns of several embeddings and other features, in a file if they are many."""
    parts = [part for part in parts if part.size]
    if len(parts) == 1:
        return parts[0]
    width = sum(part.shape[1] for part in parts)
    x = _empty(len(parts[0]), width, np.result_type(*(part.dtype for part in parts)))
    for start, rows in chunks(x):
        rows[:] = np.hstack([part[start : start + len(rows)] for part in parts])
    return mapped.if_large(x)


def _empty(count: int, width: int, dtype: DTypeLike = np.float32) -> NDArray:
    """Room for embeddings. The system's temporary folder may be memory, so the cache's serves."""
    try:
        return mapped.empty((count, width), dtype, cache.folder())
    except OSError as error:
        raise InputError(
            f"{count:,} embeddings are too many to keep in memory, and {cache.folder()} cannot "
            f"take them ({error}). Free some space, or set XDG_CACHE_HOME to another folder."
        ) from error
