"""Nearest neighbors: exact among few rows, and among many from the k-means cells near a query.

The cells form an inverted file (Jégou, Douze and Schmid 2011). Shapes must not depend on the data,
so each cell is cut into tiles of one length, and a query reads a fixed number of tiles.
"""

import functools
import math
from functools import partial

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from ssljax.numerics import blocks, exact
from ssljax.types import PyTree

MOST_EXACT_ROWS = 2**16  # Up to here, building and compiling the cells costs what they save.
SEARCH_COST = 2**12  # The `row_elements` of a query.
_SHORTLIST = 2**11  # So few selected rows are listed, and searched exactly.
_ROWS_PER_CENTER = 32  # In the sample that k-means sees.
_LLOYD_ITERATIONS = 6
_NEAR_CELLS = 24
_TILE_ROWS = 64
_FAR = 1e18
_GRAPH_TILES = 64
_QUERY_TILES = 32  # Queries come in no order, so their tiles are not in the cache.

# Inside `shard_map`, JAX refuses square brackets on an array from outside it.
_take = partial(jnp.take, axis=0, mode="clip")


def nearest(x: Array, rows: Array, count: int, among: ArrayLike = True) -> tuple[Array, Array]:
    """The `count` rows closest to each of `x`, nearest first, and their squared distances.

    Args:
        x: The queries, `[B, D]`.
        rows: `[N, D]`. Center them, for precision.
        count: At most N of them are returned.
        among: The rows that may be returned. Others only fill up, at an infinite distance.
    """
    count = min(count, len(rows))
    depth = min(math.isqrt(len(rows) // count), 32)
    padded = -(-len(rows) // depth) * depth
    length = jnp.where(among, jnp.sum(rows**2, axis=1), jnp.inf)
    length = jnp.pad(length, (0, padded - len(rows)), constant_values=jnp.inf)
    # With the lengths as one more column, the product needs no second pass.
    columns = jnp.column_stack([blocks.pad_rows(rows, padded), -length]).T

    def search_block(block: Array) -> tuple[Array, Array]:
        closeness = exact.matmul(jnp.column_stack([2 * block, jnp.ones_like(block[:, 0])]), columns)
        close, found = _largest(closeness, count, depth)
        found = jnp.where(jnp.isfinite(close), found, 0)
        distance = jnp.sum((_take(rows, found) - block[:, None]) ** 2, axis=2)
        return found, jnp.where(jnp.isfinite(close), distance, jnp.inf)

    # Smaller blocks would read all the rows for little work.
    return blocks.map_rows(search_block, x, blocks.block_size(max(len(rows) // 4, SEARCH_COST)))


def index(rows: Array, among: Array) -> PyTree:
    """What `search` needs to spare most of the work, as nested dictionaries. Few rows need none."""
    if len(rows) <= 4 * _SHORTLIST:
        return {}
    shortlist = jnp.flatnonzero(among, size=_SHORTLIST + 1, fill_value=-1)
    if len(rows) <= MOST_EXACT_ROWS:
        return {"shortlist": shortlist}
    return {"shortlist": shortlist, "cells": _cells(rows, among)}


def search(x: Array, rows: Array, count: int, among: Array, index: PyTree) -> tuple[Array, Array]:
    """As `nearest`, with the `index` of the same `rows` and `among`.

    It is approximate only if the index has cells, and `among` is too many for its shortlist.
    """

    def in_shortlist() -> tuple[Array, Array]:
        listed = index["shortlist"][:-1]
        found, distance = nearest(x, _take(rows, listed), count, listed >= 0)
        return _take(listed, found), distance

    in_all = partial(nearest, x, rows, count, among)
    if not index or count > _SHORTLIST:
        return in_all()
    if "cells" in index:
        in_all = partial(_in_cells, x, index["cells"], count, _QUERY_TILES)
    return lax.cond(index["shortlist"][-1] < 0, in_shortlist, in_all)


def of_each_row(x: Array, count: int, indexed: bool = True) -> tuple[Array, Array]:
    """`nearest(x, x, count)`. With `indexed`, it is approximate for many rows."""
    if not indexed or len(x) <= MOST_EXACT_ROWS:
        return nearest(x, x, count)
    cells = _cells(x, jnp.ones(len(x), bool))
    # Rows of one cell read much the same tiles. In that order, those stay in the cache.
    members = cells["members"].ravel()
    order = members[jnp.flatnonzero(members >= 0, size=len(x))]
    size = blocks.block_size(SEARCH_COST)
    found = blocks.map_rows(lambda b: _in_cells(b, cells, count, _GRAPH_TILES), x[order], size)
    return jnp.zeros_like(found[0]).at[order].set(found[0]), found[1].at[order].set(found[1])


def _cells(rows: Array, among: Array) -> dict[str, Array]:
    """Sorts the rows `among` into the tiles of K cells. The last tile is always empty.

    Returns:
        `centers` `[K, D]`; each cell's `first` tile and number of `tiles`, `[K]`; and each tile's
        `members` `[T, L]`, filled up with -1, and their `coordinates` `[T, D, L]`.
    """
    num_cells = 2 * math.isqrt(len(rows))
    length = _TILE_ROWS * -(-len(rows) // (8 * _TILE_ROWS * num_cells))
    centers = _centers(rows, among, num_cells)
    cell = jnp.where(among, nearest(rows, centers, 1)[0][:, 0], num_cells)
    sizes = jnp.bincount(cell, length=num_cells + 1)[:-1]
    tiles = -(-sizes // length)
    first = jnp.cumsum(tiles) - tiles

    order = jnp.argsort(cell)
    slots = (len(rows) // length + num_cells + 1) * length
    shift = jnp.append(first * length - (jnp.cumsum(sizes) - sizes), slots)
    slot = jnp.arange(len(rows)) + shift[cell[order]]
    members = jnp.full(slots, -1).at[slot].set(order, mode="drop").reshape(-1, length)
    arrays = {"centers": centers, "first": first, "tiles": tiles, "members": members}
    return arrays | {"coordinates": jnp.where(members[:, None] >= 0, rows[members].mT, _FAR)}


def _centers(rows: Array, among: Array, count: int) -> Array:
    """A few of Lloyd's iterations on a sample. Cells need even sizes more than a good fit."""
    # Multiples of the golden ratio spread evenly, and fall in step with no order of the rows.
    spread = np.arange(count * _ROWS_PER_CENTER) * (5**0.5 - 1) / 2 % 1
    ranks = jnp.cumsum(among)
    wanted = (spread.astype(np.float32) * ranks[-1]).astype(jnp.int32)
    sample = rows[jnp.searchsorted(ranks, wanted, side="right")]

    def improve(_: Array, centers: Array) -> Array:
        cell = nearest(sample, centers, 1)[0][:, 0]
        sizes = jnp.bincount(cell, length=count)[:, None]
        return jnp.where(sizes > 0, jnp.zeros_like(centers).at[cell].add(sample) / sizes, centers)

    return lax.fori_loop(0, _LLOYD_ITERATIONS, improve, sample[:count])


def _in_cells(x: Array, cells: PyTree, count: int, num_tiles: int) -> tuple[Array, Array]:
    """Searches the first `num_tiles` tiles of the cells near each query, nearest cell first."""
    members, length = cells["members"], cells["members"].shape[1]
    # Each cell and tile that is read holds a row, so `count` of them hold enough.
    near, gap = nearest(x, cells["centers"], max(_NEAR_CELLS, count), cells["tiles"] > 0)
    sizes = jnp.where(jnp.isfinite(gap), _take(cells["tiles"], near), 0)
    ends, turn = jnp.cumsum(sizes, axis=1), jnp.arange(max(num_tiles, count))
    whose = jnp.sum(ends[:, :-1, None] <= turn, axis=1)
    tile = turn + jnp.take_along_axis(_take(cells["first"], near) - ends + sizes, whose, axis=1)
    tile = jnp.where(turn < ends[:, -1:], tile, len(members) - 1)

    closeness = -_distances(x, cells["coordinates"], tile).reshape(len(x), -1)
    close, place = _largest(closeness, count, depth=16)
    slot = jnp.take_along_axis(tile, place // length, axis=1) * length + place % length
    found = _take(members.ravel(), slot)
    return jnp.maximum(found, 0), jnp.where(found >= 0, -close, jnp.inf)


def _distances(x: Array, coordinates: Array, tile: Array) -> Array:
    """The squared distances from each query to the rows of its tiles `[B, P]`, `[B, P, L]`."""
    _, dims, length = coordinates.shape
    lines = jnp.reshape(coordinates, (-1, length))

    def add(d: Array, total: Array) -> Array:
        line = lines.at[tile * dims + d % dims].get(mode="promise_in_bounds")
        return total + (d < dims) * (line - x[:, d % dims, None, None]) ** 2

    # Unrolled, this reads the tiles where they lie, in a third of the time of gathering them.
    # A loop of two turns or more keeps XLA from fusing it with what follows.
    turns = max(-(-dims // 32), 2)
    unroll = -(-dims // turns)
    start = jnp.zeros((*tile.shape, length), x.dtype)
    return lax.fori_loop(0, turns * unroll, add, start, unroll=unroll)


def _largest(values: Array, count: int, depth: int) -> tuple[Array, Array]:
    """`lax.top_k` of `[B, N]`, which it takes as groups of `depth` values."""
    # The best lie in the groups with the best maxima, and maxima are cheaper than ranks. XLA
    # vectorizes the maximum of slices, and not that along an axis.
    maxima = functools.reduce(jnp.maximum, jnp.split(values, depth, axis=1))
    best, groups = lax.top_k(maxima, count)[1], maxima.shape[1]
    members = (groups * jnp.arange(depth)[:, None] + best[:, None]).reshape(len(values), -1)
    largest, position = lax.top_k(jnp.take_along_axis(values, members, axis=1), count)
    return largest, jnp.take_along_axis(members, position, axis=1)
