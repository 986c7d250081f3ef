"""Passes over all rows, a block at a time, so that memory does not grow with the data.

Under `jax.set_mesh`, each device walks through its own rows and only the sums are exchanged.
The rows are a pytree of arrays, any of which may be `Streamed` from the host.
"""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.sharding import PartitionSpec

from ssljax.numerics.streamed import Streamed, is_streamed
from ssljax.types import PyTree

_BLOCK_ELEMENTS = 2**20

BlockFunction = Callable[[PyTree, Array], tuple[PyTree, PyTree]]


def block_size(row_elements: int) -> int:
    """The rows in a block, given the size of the largest temporary that one row needs."""
    # A CPU wants the block in its cache. An accelerator wants few, large kernels.
    budget = _BLOCK_ELEMENTS * (1 if jax.default_backend() == "cpu" else 32)
    return max(budget // row_elements, 16)


def map_rows(fn: Callable[[PyTree], PyTree], rows: PyTree, size: int) -> PyTree:
    """Computes `fn(rows)` for a function that treats each row apart."""
    return scan_rows(lambda block, _: (fn(block), ()), rows, size)[0]


def sum_rows(
    fn: Callable[[PyTree, Array], PyTree], rows: PyTree, size: int, valid: Array | None = None
) -> PyTree:
    """Adds up `fn(block, counts)`. `counts` is 0 for filler and outside `valid`, and else 1."""
    if valid is not None:
        return sum_rows(lambda pair, counts: fn(pair[0], counts * pair[1]), (rows, valid), size)
    return scan_rows(lambda block, counts: ((), fn(block, counts)), rows, size)[1]


def mean_rows(x: Array, valid: Array | None) -> Array:
    """The mean of the rows of `x` `[N, D]` that are in `valid`, or of all of them."""
    return x.mean(axis=0, where=None if valid is None else valid[:, None])


def scan_rows(fn: BlockFunction, rows: PyTree, size: int) -> tuple[PyTree, PyTree]:
    """`map_rows` and `sum_rows` in one pass: `fn` returns its per-row results and its sums."""
    num_rows = len(jax.tree.leaves(rows, is_leaf=is_streamed)[0])
    mesh = jax.sharding.get_abstract_mesh()
    axes = mesh.auto_axes
    if not axes or mesh.size == 1 or mesh.manual_axes:
        return _scan_local(fn, rows, size, 0, num_rows, num_rows)

    num_shards = mesh.size
    shard_rows = -(-num_rows // num_shards)
    spec = PartitionSpec(axes)

    @partial(jax.shard_map, in_specs=spec, out_specs=(spec, PartitionSpec()), check_vma=False)
    def scan_shard(shard: PyTree) -> tuple[PyTree, PyTree]:
        first = lax.axis_index(axes) * shard_rows
        mapped, sums = _scan_local(fn, shard, size, first, shard_rows, num_rows - first)
        return mapped, lax.psum(sums, axes)

    mapped, sums = scan_shard(jax.tree.map(lambda x: pad_rows(x, shard_rows * num_shards), rows))
    return jax.tree.map(lambda x: x[:num_rows], mapped), sums


def pad_rows(x: Array, num_rows: int) -> Array:
    """Appends rows of zeros until there are `num_rows`."""
    return jnp.pad(x, [(0, num_rows - len(x))] + [(0, 0)] * (x.ndim - 1))


def _scan_local(
    fn: BlockFunction,
    rows: PyTree,
    size: int,
    first: int | Array,
    num_rows: int,
    num_real: int | Array,
) -> tuple[PyTree, PyTree]:
    """Scans one device's `num_rows` rows, which begin at row `first` of all, and end in filler."""
    num_blocks = -(-num_rows // size)
    size = -(-num_rows // num_blocks)

    @jax.jit
    def visit(i: Array) -> tuple[Array, PyTree, PyTree]:
        # The last block overlaps the one before it: padding would copy all the data.
        start = jnp.minimum(i * size, num_rows - size)
        index = start + jnp.arange(size)
        counts = ((index >= i * size) & (index < num_real)).astype(jnp.float32)

        def take(x: Array | Streamed) -> Array:
            if isinstance(x, Streamed):
                return x.read(first + index)
            return lax.dynamic_slice_in_dim(x, start, size)

        return start, *fn(jax.tree.map(take, rows, is_leaf=is_streamed), counts)

    def accumulate(i: Array, carry: tuple[PyTree, PyTree]) -> tuple[PyTree, PyTree]:
        start, mapped, sums = visit(i)
        write = partial(lax.dynamic_update_slice_in_dim, start_index=start, axis=0)
        return jax.tree.map(write, carry[0], mapped), jax.tree.map(jnp.add, carry[1], sums)

    if num_blocks == 1:
        return visit(0)[1:]
    _, mapped, sums = jax.eval_shape(visit, 0)
    mapped = jax.tree.map(lambda x: jnp.zeros_like(x, shape=(num_rows, *x.shape[1:])), mapped)
    return lax.fori_loop(0, num_blocks, accumulate, (mapped, jax.tree.map(jnp.zeros_like, sums)))
