"""The E step: each component's moments under its responsibilities, and the log-likelihood."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ssljax.mixture.density import Components, Mixture, as_columns, components, log_joint
from ssljax.numerics import blocks
from ssljax.numerics.exact import einsum
from ssljax.types import PyTree, pytree

_MAX_EXPANDED_DIMS = 96
_MAX_CANCELLATION = 1e4


@pytree
class Moments:
    """Sums over the rows, weighted by each component's responsibility and taken about `origin`."""

    origin: Array
    count: Array
    first: Array
    second: Array


def sums_about(origin: Array, responsibility: Array, columns: Array, diagonal: bool) -> PyTree:
    """One component's count, first moment and second moment, for a block `[D, B]`."""
    offsets = columns - origin[:, None]
    weighted = responsibility * offsets
    second = jnp.sum(weighted * offsets, 1) if diagonal else einsum("db,eb->de", weighted, offsets)
    return responsibility.sum(), einsum("db,b->d", offsets, responsibility), second


def expect(mixture: Mixture, x: Array, valid: Array | None) -> tuple[Moments, Array]:
    """The moments and the total log-likelihood of the centered rows that are in `valid`."""
    parts, diagonal = components(mixture), mixture.covariance == "diag"
    if not diagonal and x.shape[1] <= _MAX_EXPANDED_DIMS:
        return _expect_expanded(parts, jnp.diagonal(mixture.covariances, 0, -2, -1), x, valid)

    def sums(block: Array, counts: Array) -> PyTree:
        columns = as_columns(block)
        responsibility, total = _normalize(jax.vmap(log_joint, (0, None))(parts, columns), counts)
        about = partial(sums_about, columns=columns, diagonal=diagonal)
        return jax.vmap(about)(parts.mean, responsibility), total

    moments, total = blocks.sum_rows(sums, x, blocks.block_size(parts.mean.size), valid)
    return Moments(parts.mean, *moments), total


def _normalize(joint: Array, counts: Array) -> tuple[Array, Array]:
    """The posteriors `[K, B]` of the rows that count, and the sum of their log densities."""
    peak = joint.max(axis=0)
    scaled = jnp.exp(joint - peak)
    total = scaled.sum(axis=0)
    return scaled * (counts / total), jnp.sum((peak + jnp.log(total)) * counts)


def _expect_expanded(
    parts: Components, variances: Array, x: Array, valid: Array | None
) -> tuple[Moments, Array]:
    """The E step as two matrix products with each row's monomials `1, xᵢ, xᵢxⱼ`.

    A log density is linear in them, and the moments are their weighted sums. But expanding the
    square cancels digits for a component that is narrow and far from the center, so each of
    those is done again about its own mean.
    """
    means, dims = parts.mean, x.shape[1]
    i, j = np.triu_indices(dims)
    precision = einsum("ked,kef->kdf", parts.factor, parts.factor)
    linear = einsum("kde,ke->kd", precision, means)
    constant = parts.log_peak - jnp.sum(linear * means, axis=1) / 2
    quadratic = precision[:, i, j] * np.where(i == j, -0.5, -1.0).astype(x.dtype)
    coefficients = jnp.concatenate([constant[:, None], linear, quadratic], axis=1)

    cancellation = jnp.max((means**2 + variances) * jnp.diagonal(precision, 0, 1, 2), axis=1)
    narrow = cancellation > _MAX_CANCELLATION
    narrow_first = jnp.argsort(~narrow)

    def sums(block: Array, counts: Array) -> PyTree:
        def exact_density(n: Array, joint: Array) -> Array:
            k = narrow_first[n]
            return joint.at[k].set(log_joint(jax.tree.map(lambda a: a[k], parts), columns))

        def exact_moments(n: Array, moments: Array) -> Array:
            k = narrow_first[n]
            count, first, second = sums_about(means[k], responsibility[k], columns, diagonal=False)
            return moments.at[:, k].set(jnp.concatenate([count[None], first, second[i, j]]))

        columns = as_columns(block)
        factors = jnp.concatenate([jnp.ones_like(columns[:1]), columns])
        left, right = np.triu_indices(dims + 1)
        monomials = factors[left] * factors[right]
        joint = einsum("kf,fb->kb", coefficients, monomials)
        joint = lax.fori_loop(0, narrow.sum(), exact_density, joint)
        responsibility, total = _normalize(joint, counts)
        moments = einsum("fb,kb->fk", monomials, responsibility)
        return lax.fori_loop(0, narrow.sum(), exact_moments, moments), total

    moments, total = blocks.sum_rows(sums, x, blocks.block_size(coefficients.shape[1]), valid)
    count, first, upper = jnp.split(moments.T, [1, 1 + dims], axis=1)
    second = jnp.zeros_like(precision).at[:, i, j].set(upper).at[:, j, i].set(upper)
    return Moments(jnp.where(narrow[:, None], means, 0), count[:, 0], first, second), total
