"""Rows that stay on the host, and that a compiled program reads as it needs them."""

from collections.abc import Callable
from functools import partial
from typing import Any, NoReturn

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.sharding import PartitionSpec
from numpy.typing import NDArray

from ssljax.types import InputError, fixed, pytree


@pytree
class Streamed:
    """Stands in for `Data.x`. It can be indexed by rows, and `blocks` can pass over it.

    Each device owns the same run of rows as it would of an array, and reads no others.

    Attributes:
        rows: They are on the host, and can be indexed as a NumPy array can.
        convert: Gives some of them the type in which the devices take them.
        shape: Of all the rows.
    """

    rows: Any = fixed(None)
    convert: Callable[[NDArray], NDArray] = fixed(np.asarray)
    shape: tuple[int, ...] = fixed(())

    def __len__(self) -> int:
        return self.shape[0]

    def reshape(self, count: int, *row_shape: int) -> "Streamed":
        """Gives each of the `count` rows another shape."""
        row = np.empty(self.shape[1:], bool).reshape(row_shape)
        return Streamed(self.rows, self.convert, (count, *row.shape))

    def astype(self, dtype: Any) -> NoReturn:
        raise _needs_all_rows()

    def __getitem__(self, rows: Any) -> Array:
        if isinstance(rows, tuple | slice):
            raise _needs_all_rows()
        mesh = jax.sharding.get_abstract_mesh()
        if not mesh.auto_axes or mesh.size == 1 or mesh.manual_axes:
            return self.read(jnp.asarray(rows))

        @partial(
            jax.shard_map, in_specs=PartitionSpec(), out_specs=PartitionSpec(), check_vma=False
        )
        def from_owners(index: Array) -> Array:
            own = index // -(-len(self) // mesh.size) == lax.axis_index(mesh.auto_axes)
            return lax.psum(self.read(jnp.where(own, index, len(self))), mesh.auto_axes)

        return from_owners(jnp.asarray(rows))

    def read(self, index: Array) -> Array:
        """The rows at `index`, read by this device. A row past the last one is all zeros."""
        dtype = self.convert(self.rows[:0]).dtype
        result = jax.ShapeDtypeStruct((*index.shape, *self.shape[1:]), dtype)
        return jax.pure_callback(self._on_host, result, index, vmap_method="expand_dims")

    def _on_host(self, index: Array) -> NDArray:
        flat = np.asarray(index).ravel()
        exists = flat < len(self)
        rows = self.convert(self.rows[flat[exists]])
        if len(rows) < len(flat):
            rows, read = np.zeros((len(flat), *rows.shape[1:]), rows.dtype), rows
            rows[exists] = read
        return rows.reshape(*index.shape, *self.shape[1:])


def is_streamed(node: Any) -> bool:
    return isinstance(node, Streamed)


def _needs_all_rows() -> InputError:
    return InputError(
        "This method needs all the rows at once, and they are too large for that. Lower "
        "`unlabeled`, or choose a `method` that takes them in batches, such as pi."
    )
