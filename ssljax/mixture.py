"""Gaussian mixtures, fitted by EM in blocks of rows. Everything works under `jit` and `vmap`.

Example:
    >>> model = fit(key, x, num_components=60, covariance="full")
    >>> log_prob(model, x), posterior(model, x)
"""

import dataclasses
import math
from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.linalg import solve_triangular
from jax.typing import ArrayLike

from ssljax import blocks, kmeans
from ssljax.types import PyTree, pytree, static

COVARIANCES = ("full", "diag", "tied")
_REGULARIZATION = 1e-10
_MAX_EXPANSION_ERROR = 1e-2
_MAX_EXPANDED_DIMS = 96

# Accelerators otherwise round matrix products to about three digits.
_einsum = partial(jnp.einsum, precision=lax.Precision.HIGHEST)


@pytree
class Mixture:
    """A mixture of K Gaussians in D dimensions.

    Attributes:
        weights: `[K]`, summing to 1.
        means: `[K, D]`.
        covariances: `[K, D, D]` if full, `[K, D]` if diag, and `[D, D]` if tied.
        covariance: Which of the three it is.
    """

    weights: Array
    means: Array
    covariances: Array
    covariance: str = static("full")


@pytree
class _Moments:
    """Sums over the rows, weighted by each component's responsibility and taken about `origin`."""

    origin: Array
    count: Array
    first: Array
    second: Array


@partial(jax.jit, static_argnames=("num_components", "covariance"))
def fit(
    key: Array,
    x: ArrayLike,
    num_components: int = 60,
    covariance: str = "full",
    max_iter: ArrayLike = 100,
    tol: ArrayLike = 1e-3,
    *,
    regularization: ArrayLike = _REGULARIZATION,
) -> Mixture:
    """Fits a mixture by EM, from a k-means start.

    Args:
        key: Picks the start.
        x: The rows, `[N, D]`.
        num_components: K.
        covariance: `full`, `diag` or `tied`.
        max_iter: The most EM iterations. 0 returns the start.
        tol: Stop once the mean log-likelihood changes by less. 0 runs every iteration.
        regularization: The share of each feature's variance added to every component's.
    """
    if covariance not in COVARIANCES:
        raise ValueError(f"covariance must be one of {COVARIANCES}, not {covariance!r}.")
    if num_components < 1:
        raise ValueError(f"num_components must be at least 1, not {num_components}.")
    rows = _as_rows(x)
    center = rows.mean(axis=0)
    centered = rows - center
    centers = kmeans.fit(key, centered, num_components)

    def moments(block: Array, counts: Array) -> PyTree:
        member = jax.nn.one_hot(kmeans.nearest(block, centers), num_components, dtype=block.dtype)
        return _direct_sums(block[:, None] - centers, member * counts[:, None], covariance)

    sums = blocks.sum_rows(moments, centered, blocks.block_size(centers.size))
    start = _maximize(_Moments(centers, *sums), covariance, _floor(centered, regularization))
    return refit(_shifted(start, center), rows, max_iter, tol, regularization=regularization)


@jax.jit
def refit(
    mixture: Mixture,
    x: ArrayLike,
    max_iter: ArrayLike = 100,
    tol: ArrayLike = 1e-3,
    *,
    regularization: ArrayLike = _REGULARIZATION,
) -> Mixture:
    """Continues EM from `mixture`. The other arguments are those of `fit`."""
    rows = _as_rows(x)
    center = rows.mean(axis=0)
    centered = rows - center
    floor = _floor(centered, regularization)

    def unfinished(carry: PyTree) -> Array:
        iteration, _, previous, current = carry
        return (iteration < max_iter) & ~(abs(current - previous) < tol)

    def iterate(carry: PyTree) -> PyTree:
        iteration, old, _, current = carry
        moments, log_likelihood = _expect(old, centered)
        new = _maximize(moments, old.covariance, floor)
        return iteration + 1, new, current, log_likelihood / len(rows)

    unknown = jnp.array(jnp.nan, rows.dtype)
    start = jax.tree.map(lambda leaf: leaf.astype(rows.dtype), _shifted(mixture, -center))
    return _shifted(lax.while_loop(unfinished, iterate, (0, start, unknown, unknown))[1], center)


@jax.jit
def log_prob(mixture: Mixture, x: ArrayLike) -> Array:
    """The log density of each row, `[N]`."""
    return _map_log_joint(partial(jax.nn.logsumexp, axis=1), mixture, x)


@jax.jit
def posterior(mixture: Mixture, x: ArrayLike) -> Array:
    """The probability that each row came from each component, `[N, K]`."""
    return _map_log_joint(jax.nn.softmax, mixture, x)


@jax.jit
def assign(mixture: Mixture, x: ArrayLike) -> tuple[Array, Array, Array]:
    """Each row's most likely component, its posterior and their joint log density, all `[N]`."""

    def best(joint: Array) -> tuple[Array, Array, Array]:
        return joint.argmax(axis=1), jax.nn.softmax(joint).max(axis=1), joint.max(axis=1)

    return _map_log_joint(best, mixture, x)


def _as_rows(x: ArrayLike) -> Array:
    rows = jnp.asarray(x)
    if rows.ndim != 2 or rows.size == 0:
        raise ValueError(f"x must be [N, D] and not empty, but its shape is {rows.shape}.")
    return rows.astype(jnp.promote_types(rows.dtype, jnp.float32))


def _shifted(mixture: Mixture, offset: Array) -> Mixture:
    return dataclasses.replace(mixture, means=mixture.means + offset)


def _floor(centered: Array, regularization: ArrayLike) -> Array:
    """The least variance for each feature. It is relative, so that units do not matter."""
    constant = centered.min(axis=0) == centered.max(axis=0)
    return regularization * jnp.where(constant, 1, jnp.mean(centered**2, axis=0))


def _rounding(means: Array) -> float:
    """A bound on the relative rounding error of a second moment's eigenvalues."""
    return (4 + means.shape[1]) * float(jnp.finfo(means.dtype).eps)


def _whitening(mixture: Mixture) -> tuple[Array, Array]:
    """Each component's inverse Cholesky factor, and the log of its weighted peak density."""
    num_components, dims = mixture.means.shape
    if mixture.covariance == "diag":
        factor = diagonal = lax.rsqrt(mixture.covariances)
    else:
        cholesky = jnp.linalg.cholesky(mixture.covariances)
        identity = jnp.broadcast_to(jnp.eye(dims, dtype=cholesky.dtype), cholesky.shape)
        factor = solve_triangular(cholesky, identity, lower=True)
        factor = jnp.broadcast_to(factor, (num_components, dims, dims))
        diagonal = jnp.diagonal(factor, axis1=1, axis2=2)
    log_volume = dims / 2 * math.log(2 * math.pi) - jnp.log(diagonal).sum(axis=1)
    return factor, jnp.log(mixture.weights) - log_volume


def _log_joint(offsets: Array, factor: Array, log_peak: Array) -> Array:
    """`log p(x, k)`, `[B, K]`, from each row's offset from each mean, `[B, K, D]`."""
    white = offsets * factor if factor.ndim == 2 else _einsum("bkd,ked->bke", offsets, factor)
    return log_peak - jnp.sum(white**2, axis=-1) / 2


def _map_log_joint(fn: Callable[[Array], PyTree], mixture: Mixture, x: ArrayLike) -> PyTree:
    rows, means = _as_rows(x), mixture.means
    if rows.shape[1] != means.shape[1]:
        raise ValueError(f"x has {rows.shape[1]} features, and the mixture {means.shape[1]}.")
    whitening = _whitening(mixture)
    size = blocks.block_size(means.size)
    return blocks.map_rows(lambda b: fn(_log_joint(b[:, None] - means, *whitening)), rows, size)


def _responsibilities(joint: Array, counts: Array) -> tuple[Array, Array]:
    """The posteriors `[B, K]` of the rows that count, and the sum of their log densities."""
    density = jax.nn.logsumexp(joint, axis=1)
    return jnp.exp(joint - density[:, None]) * counts[:, None], jnp.sum(density * counts)


def _direct_sums(offsets: Array, responsibility: Array, covariance: str) -> PyTree:
    weighted = responsibility[..., None] * offsets
    if covariance == "diag":
        second = jnp.sum(weighted * offsets, axis=0)
    else:
        second = _einsum("bkd,bke->kde", weighted, offsets)
    return responsibility.sum(axis=0), weighted.sum(axis=0), second


def _expect(mixture: Mixture, x: Array) -> tuple[_Moments, Array]:
    """The E step: the moments and the total log-likelihood, by the fastest form that is exact."""
    means = mixture.means
    factor, log_peak = _whitening(mixture)

    def sums(block: Array, counts: Array) -> PyTree:
        offsets = block[:, None] - means
        responsibility, total = _responsibilities(_log_joint(offsets, factor, log_peak), counts)
        return _direct_sums(offsets, responsibility, mixture.covariance), total

    def direct() -> tuple[_Moments, Array]:
        moments, total = blocks.sum_rows(sums, x, blocks.block_size(means.size))
        return _Moments(means, *moments), total

    if mixture.covariance == "diag" or means.shape[1] > _MAX_EXPANDED_DIMS:
        return direct()
    precision = _einsum("ked,kef->kdf", factor, factor)
    # Expanding the square cancels digits when a component is narrow and far from the center.
    spread = means**2 + jnp.diagonal(mixture.covariances, axis1=-2, axis2=-1)
    error = _rounding(means) * jnp.max(spread * jnp.diagonal(precision, axis1=1, axis2=2))
    expanded = partial(_expect_expanded, means, precision, log_peak, x)
    return lax.cond(error < _MAX_EXPANSION_ERROR, expanded, direct)


def _expect_expanded(
    means: Array, precision: Array, log_peak: Array, x: Array
) -> tuple[_Moments, Array]:
    """The E step as two matrix products with each row's monomials `1, xᵢ, xᵢxⱼ`.

    A log density is linear in them, and the moments are their weighted sums.
    """
    dims = means.shape[1]
    i, j = np.triu_indices(dims)
    linear = _einsum("kde,ke->kd", precision, means)
    constant = log_peak - jnp.sum(linear * means, axis=1) / 2
    quadratic = precision[:, i, j] * np.where(i == j, -0.5, -1.0).astype(x.dtype)
    coefficients = jnp.concatenate([constant[:, None], linear, quadratic], axis=1)

    def sums(block: Array, counts: Array) -> tuple[Array, Array]:
        columns = lax.optimization_barrier(block.T)
        products = [columns[d] * columns[d:] for d in range(dims)]
        monomials = jnp.concatenate([jnp.ones_like(columns[:1]), columns, *products])
        joint = _einsum("kf,fb->kb", coefficients, monomials).T
        responsibility, total = _responsibilities(joint, counts)
        return _einsum("fb,bk->fk", monomials, responsibility), total

    moments, total = blocks.sum_rows(sums, x, blocks.block_size(coefficients.shape[1]))
    count, first, upper = jnp.split(moments.T, [1, 1 + dims], axis=1)
    second = jnp.zeros_like(precision).at[:, i, j].set(upper).at[:, j, i].set(upper)
    return _Moments(jnp.zeros_like(means), count[:, 0], first, second), total


def _maximize(moments: _Moments, covariance: str, floor: Array) -> Mixture:
    """The M step. The diagonal grows by the rounding error, so that it stays positive definite."""
    count = moments.count + 10 * jnp.finfo(moments.count.dtype).eps
    weights, step = count / count.sum(), moments.first / count[:, None]
    slack = _rounding(step)
    if covariance == "diag":
        covariances = moments.second / count[:, None] * (1 + slack) - step**2 + floor
    else:
        second = moments.second / count[:, None, None]
        diagonal = jnp.eye(len(floor), dtype=floor.dtype) * (slack * second + floor)
        covariances = second - step[:, :, None] * step[:, None] + diagonal
    if covariance == "tied":
        covariances = _einsum("k,kde->de", weights, covariances)
    return Mixture(weights, moments.origin + step, covariances, covariance)
