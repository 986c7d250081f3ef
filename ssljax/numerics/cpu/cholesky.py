"""Inverse Cholesky factors, which for small matrices on a CPU do without LAPACK.

After each call, the threads of LAPACK's library spin for a while. They then take the cores from
the matrix products that follow.
"""

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.scipy.linalg import solve_triangular

_MOST_ELIMINATED_DIMS = 96


def inverse_cholesky(matrices: Array) -> Array:
    """`L⁻¹` for each positive definite `L Lᵀ` of `[K, D, D]`."""
    if jax.default_backend() != "cpu":
        return jax.vmap(_by_lapack)(matrices)
    if matrices.shape[-1] <= _MOST_ELIMINATED_DIMS:
        return jax.vmap(_by_elimination)(matrices)
    # One at a time: with several CPU devices, batched LAPACK calls can deadlock.
    return lax.map(_by_lapack, matrices)


def _by_lapack(matrix: Array) -> Array:
    identity = jnp.eye(len(matrix), dtype=matrix.dtype)
    return solve_triangular(jnp.linalg.cholesky(matrix), identity, lower=True)


def _by_elimination(matrix: Array) -> Array:
    """Gaussian elimination turns `[A | I]` into `[U | M]`, and `L⁻¹` is `diag(U)^-½ M`."""
    dims = len(matrix)

    # The next pivot row is carried along. XLA would not vectorize a step that looks it up.
    def eliminate(j: Array, carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        rows, pivot, multiples = carry
        rows -= multiples[:, None] * pivot
        return rows, rows[j], jnp.where(jnp.arange(dims) > j, rows[j, :dims] / rows[j, j], 0)

    rows = jnp.concatenate([matrix, jnp.eye(dims, dtype=matrix.dtype)], axis=1)
    rows = lax.fori_loop(0, dims, eliminate, (rows, rows[0], jnp.zeros_like(matrix[0])))[0]
    return rows[:, dims:] * lax.rsqrt(jnp.diagonal(rows))[:, None]
