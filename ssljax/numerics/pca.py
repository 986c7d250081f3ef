"""Principal components, from moments gathered in blocks of rows."""

import jax.numpy as jnp
from jax import Array

from ssljax.numerics import blocks, exact
from ssljax.types import Data, InputError

_MAX_FEATURES = 8192  # The covariance matrix is dense, and its eigenvectors cost D³.


def embed(data: Data, dims: int) -> tuple[Array, Array, Array]:
    """Returns the rows' coordinates `[N, dims]`, their mean `[D]` and the axes `[D, dims]`.

    `dims` is capped at D.
    """
    width = data.x[0].size
    if width > _MAX_FEATURES:
        raise InputError(
            f"A row has {width:,} values, and principal components are limited to "
            f"{_MAX_FEATURES:,}. Shrink the rows, or use a method without them, such as pi."
        )
    size = blocks.block_size(width)

    def vectors(rows: Array) -> Array:
        return data.scaling(rows).reshape(len(rows), -1)

    def scatter(rows: Array, counts: Array) -> Array:
        centered = (vectors(rows) - mean) * counts[:, None]
        return exact.matmul(centered.T, centered)

    total = blocks.sum_rows(lambda rows, counts: exact.matmul(counts, vectors(rows)), data.x, size)
    mean = total / len(data.x)
    axes = jnp.linalg.eigh(blocks.sum_rows(scatter, data.x, size))[1][:, ::-1][:, :dims]
    # An eigenvector's sign is arbitrary: fix it, so that devices agree.
    axes *= jnp.sign(jnp.take_along_axis(axes, abs(axes).argmax(axis=0)[None], axis=0))
    coordinates = blocks.map_rows(lambda rows: project(vectors(rows), mean, axes), data.x, size)
    return coordinates, mean, axes


def project(vectors: Array, mean: Array, axes: Array) -> Array:
    """The coordinates of `vectors` along the axes."""
    return exact.matmul(vectors - mean, axes)
