"""Nearest neighbors, and the sparse symmetric graph that they form. Nothing here is N×N."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from ssljax.numerics import blocks, exact
from ssljax.types import pytree

_TOLERANCE = 1e-6


@pytree
class Graph:
    """The weight matrix W is `A + Aᵀ`, where row i of A holds `weights[i]` at `neighbors[i]`.

    Attributes:
        neighbors, weights: `[N, k + 1]`. A row's weight for itself is 0.
    """

    neighbors: Array
    weights: Array

    def __matmul__(self, u: Array) -> Array:
        """`W u`, for `u` `[N, C]`."""

        def add(total: Array, edges: tuple[Array, Array]) -> tuple[Array, None]:
            ends, weights = edges[0], edges[1][:, None]
            return (total + weights * u[ends]).at[ends].add(weights * u), None

        return lax.scan(add, jnp.zeros_like(u), (self.neighbors.T, self.weights.T))[0]

    @property
    def degree(self) -> Array:
        """The sum of each row of W, `[N, 1]`."""
        return self @ jnp.ones((len(self.weights), 1))


def search_cost(num_rows: int) -> int:
    """The `row_elements` of a search. Smaller blocks would read all the rows for little work."""
    return max(num_rows // 16, 1)


def nearest(x: Array, rows: Array, count: int, among: ArrayLike = True) -> tuple[Array, Array]:
    """The `count` rows closest to each of `x`, nearest first, and their squared distances.

    Args:
        x: A block of queries, `[B, D]`.
        rows: `[N, D]`. Center them, for precision.
        count: At most N of them are returned.
        among: The rows that may be returned. Others only fill up, at an infinite distance.
    """
    count = min(count, len(rows))
    groups = max(math.isqrt(len(rows) * count), count)
    depth = -(-len(rows) // groups)
    length = jnp.where(among, jnp.sum(rows**2, axis=1), jnp.inf)
    length = jnp.pad(length, (0, depth * groups - len(rows)), constant_values=jnp.inf)
    rows = blocks.pad_rows(rows, len(length))
    closeness = exact.matmul(2 * x, rows.T) - length
    # The best rows lie in the groups with the best maxima, and maxima are cheaper than ranks.
    best = lax.top_k(closeness.reshape(len(x), depth, groups).max(axis=1), count)[1]
    members = (groups * jnp.arange(depth)[:, None] + best[:, None]).reshape(len(x), -1)
    close, position = lax.top_k(jnp.take_along_axis(closeness, members, axis=1), count)
    index = jnp.take_along_axis(members, position, axis=1)
    usable = jnp.isfinite(close)
    distance = jnp.sum((rows[index] - x[:, None]) ** 2, axis=2)
    return jnp.where(usable, index, 0), jnp.where(usable, distance, jnp.inf)


def build(x: Array, num_neighbors: int, sharpness: ArrayLike) -> Graph:
    """Joins two rows of the centered `x` `[N, D]` if either is among the other's nearest.

    The weight is `exp(-sharpness · d² / r²)`, where r² is the mean of both rows' squared distances
    to their farthest neighbor. So units do not matter, and sharpness 0 gives weights of 1.
    """
    size = blocks.block_size(search_cost(len(x)))
    neighbors, distance = blocks.map_rows(lambda b: nearest(b, x, num_neighbors + 1), x, size)
    reach = distance.max(axis=1)
    reach = (reach[:, None] + reach[neighbors]) / 2
    weights = jnp.exp(-distance * sharpness / jnp.where(reach > 0, reach, 1))
    own = jnp.arange(len(x))[:, None]
    mutual = lax.map(lambda ends: (neighbors[ends] == own).any(axis=1), neighbors.T).T
    return Graph(neighbors, jnp.where(neighbors == own, 0, jnp.where(mutual, 0.5, 1) * weights))


def diffuse(graph: Graph, alpha: ArrayLike, source: Array) -> Array:
    """Solves `(I - αS) u = source`, with `S = D^-½ W D^-½`. Parts without a source stay 0."""
    scale = lax.rsqrt(graph.degree)
    return solve(lambda u: u - alpha * scale * (graph @ (scale * u)), source)


def solve(multiply: Callable[[Array], Array], b: Array) -> Array:
    """Conjugate gradients, for a positive definite `multiply`."""
    # An iteration crosses one edge, and `cg` does not say when it stops short: allow for a chain.
    return jax.scipy.sparse.linalg.cg(multiply, b, tol=_TOLERANCE, maxiter=len(b) + 2000)[0]


def parts(graph: Graph) -> Array:
    """For each row, the first row of its connected part, `int[N]`."""

    def merge(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        old = carry[0]
        theirs = old[graph.neighbors]
        new = old.at[old].min(theirs.min(axis=1)).at[theirs].min(old[:, None])
        return new[new], jnp.any(new[new] != old)

    start = jnp.arange(len(graph.neighbors)), jnp.array(True)
    return lax.while_loop(lambda carry: carry[1], merge, start)[0]


def extend(graph: Graph, values: Array, known: Array) -> tuple[Array, Array]:
    """Gives each other row the mean of its `known` neighbors' `values`, one ring at a time.

    Returns the values, and which rows have one: all those that a path joins to a known row.
    """

    def grow(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        values, known, _ = carry
        sums = graph @ jnp.where(known[:, None], jnp.column_stack([values, known]), 0)
        ring = ~known & (sums[:, -1] > 0)
        return (
            jnp.where(ring[:, None], sums[:, :-1] / sums[:, -1:], values),
            known | ring,
            ring.any(),
        )

    return lax.while_loop(lambda carry: carry[2], grow, (values, known, ~known.all()))[:2]
