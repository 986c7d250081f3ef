"""Rows that stay in their file, since they may not fit in memory, and passes over all the rows."""

import dataclasses
import functools
import math
import mmap
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, cast

import jax
import numpy as np
from jax.experimental import multihost_utils
from numpy.typing import DTypeLike, NDArray

# The most bytes of a memory-mapped array that are copied at once.
LARGEST_COPY = 2**28
CHUNK_VALUES = 2**22


@dataclasses.dataclass(frozen=True, eq=False)
class Mapped:
    """Some rows of a memory-mapped array. It stands in for the array of those rows.

    Indexing gives an array if the rows are small enough to copy, and another `Mapped` otherwise.
    So code that takes a subset spends no memory on it. `np.asarray` reads all the rows.

    Attributes:
        file: The memory-mapped array.
        row_shape: That of the file's rows, or another with as many values.
        index: Where the rows stand in the file, `int[N]`. None stands for all of them.
    """

    file: NDArray
    row_shape: tuple[int, ...]
    index: NDArray | None = None

    def __len__(self) -> int:
        return len(self.file if self.index is None else self.index)

    @property
    def shape(self) -> tuple[int, ...]:
        return (len(self), *self.row_shape)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def dtype(self) -> np.dtype:
        return self.file.dtype

    def __getitem__(self, rows: Any) -> Any:
        if isinstance(rows, slice):
            if range(len(self))[rows] == range(len(self)):
                return self
            if self.index is None:
                part = self.file[rows]
                return if_large(part).reshape(len(part), *self.row_shape)
            rows = np.arange(*rows.indices(len(self)))
        index = np.asarray(rows)
        index = np.flatnonzero(index) if index.dtype == bool else index
        index = index if self.index is None else self.index[index]
        if index.size * self.file[0].nbytes > LARGEST_COPY:
            return Mapped(self.file, self.row_shape, index)
        return self.file[index].reshape(*index.shape, *self.row_shape)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray:
        rows = self.file if self.index is None else self.file[self.index]
        return np.array(rows, dtype, copy=copy).reshape(self.shape)

    def reshape(self, count: int, *row_shape: int) -> "Mapped":
        """Gives each of the `count` rows another shape."""
        return dataclasses.replace(self, row_shape=self.file[0].reshape(row_shape).shape)

    def min(self) -> Any:
        return self._range[0]

    def max(self) -> Any:
        return self._range[1]

    def argmin(self) -> int:
        (least,) = scan(lambda rows: [rows.reshape(len(rows), -1).min(axis=1)], cast(NDArray, self))
        return int(least.argmin() * self.file[0].size + self[least.argmin()].argmin())

    @functools.cached_property
    def _range(self) -> tuple[Any, Any]:
        low, high = scan(lambda rows: [[rows.min()], [rows.max()]], cast(NDArray, self))
        return low.min(), high.max()


def if_large(x: NDArray) -> NDArray:
    """A `Mapped` for a large memory-mapped array, or a view of one. Any other stays as it is."""
    owner: Any = x
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, mmap.mmap) and x.nbytes > LARGEST_COPY:
        return cast(NDArray, Mapped(np.asarray(x), x.shape[1:]))
    return x


def as_array(rows: Any) -> NDArray:
    """Like `np.asarray`, but the rows of a `Mapped` stay in their file."""
    return cast(NDArray, rows) if isinstance(rows, Mapped) else np.asarray(rows)


def empty(shape: tuple[int, ...], dtype: DTypeLike, folder: Path) -> NDArray:
    """An array to fill. A large one is mapped to a file in `folder`, which goes when it does."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size <= LARGEST_COPY:
        return np.empty(shape, dtype)
    with tempfile.TemporaryFile(dir=folder) as file:
        # Writing zeros claims the space. A full disk would kill a write through the map.
        for start in range(0, size, CHUNK_VALUES):
            file.write(bytes(min(CHUNK_VALUES, size - start)))
        file.flush()
        return np.memmap(file, np.dtype(dtype), "r+", shape=shape)


def scan(
    fn: Callable[[NDArray], Sequence[Any]], x: NDArray, size: int | None = None
) -> list[NDArray]:
    """Calls `fn` on each chunk of `x`, and joins each of its results along the first axis.

    Several hosts share out the chunks of a `Mapped`, so all of them must call it. The result does
    not depend on their number. `size` sets the rows in a chunk.

    Example:
        >>> scan(lambda rows: [rows.sum(axis=1), [len(rows)]], np.ones((3, 2)))
        [array([2., 2., 2.]), array([3])]
    """
    starts = range(0, len(x), size) if size else chunk_starts(x)
    hosts = jax.process_count() if isinstance(x, Mapped) else 1
    own = np.array_split(starts, hosts)[jax.process_index() % hosts]
    parts = [fn(np.asarray(x[start : start + starts.step])) for start in own]
    if not parts:  # A host without a chunk must still know the types and the shapes.
        parts = [[np.asarray(result)[:0] for result in fn(x[:1])]]
    joined = [np.concatenate(results) for results in zip(*parts, strict=True)]
    return joined if hosts == 1 else list(map(_from_all_hosts, joined))


def chunk_starts(x: NDArray) -> range:
    """The first row of each chunk, which is a run of rows that is small enough to copy."""
    return range(0, len(x), max(CHUNK_VALUES // math.prod(x.shape[1:]), 1))


def _from_all_hosts(own: NDArray) -> NDArray:
    """Joins every host's rows. They travel as bytes, since JAX would round 64-bit numbers."""
    lengths = multihost_utils.process_allgather(np.int32(len(own)))
    padded = np.zeros((lengths.max(), *own.shape[1:]), own.dtype)
    padded[: len(own)] = own
    gathered = multihost_utils.process_allgather(padded.ravel().view(np.uint8))
    parts = gathered.view(own.dtype).reshape(len(lengths), *padded.shape)
    return np.concatenate([part[:length] for part, length in zip(parts, lengths, strict=True)])
