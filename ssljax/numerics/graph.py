"""The sparse symmetric graph of nearest neighbors. Nothing here is N×N."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from ssljax.numerics.neighbors import of_each_row
from ssljax.types import pytree

_TOLERANCE = 1e-6
_DOMINANCE = 3  # On graphs of handwriting the ratio of gains is under 2, and on clouds over 7.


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


def build(x: Array, num_neighbors: int, sharpness: ArrayLike, indexed: bool = True) -> Graph:
    """Joins two rows of the centered `x` `[N, D]` if either is among the other's nearest.

    The weight is `exp(-sharpness · d² / r²)`, where r² is the mean of both rows' squared distances
    to their farthest neighbor. So units do not matter, and sharpness 0 gives weights of 1. With
    `indexed`, the neighbors among many rows are approximate.
    """
    neighbors, distance = of_each_row(x, num_neighbors + 1, indexed)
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


def damp_stationary(graph: Graph, alpha: ArrayLike, mass: Array) -> Array:
    """Keeps the stationary part of `diffuse`'s result `[N, C]` from deciding every row's class.

    Diffusion multiplies an eigenvector of S by the gain `1 / (1 - αλ)`. The first one, `√degree`,
    has λ = 1, and favors the same class in every row. If its gain is over three times that of the
    next ones, its preference is scaled down to their gain. Otherwise `mass` stays as it is.
    """
    first = jnp.where((mass != 0).any(axis=1, keepdims=True), jnp.sqrt(graph.degree), 0)
    first /= jnp.linalg.norm(first)
    amounts = jnp.sum(first * mass, axis=0)
    rest = mass - first * amounts
    # A step of inverse iteration on one column measures the gain of the next eigenvectors.
    probe = jnp.take(rest, jnp.sum(rest**2, axis=0).argmax(keepdims=True), axis=1)
    image = diffuse(graph, alpha, probe)
    relative_gain = (1 - alpha) * jnp.sum(image**2) / jnp.sum(image * probe)
    excess = jnp.where(relative_gain < 1 / _DOMINANCE, 1 - relative_gain, 0)
    return mass - excess * first * (amounts - amounts.min())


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
