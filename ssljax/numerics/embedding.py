"""The features in which neighbors, clusters and Gaussians are found. They need no labels."""

from dataclasses import replace
from typing import cast

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ssljax.numerics import blocks, exact, pca
from ssljax.numerics.streamed import is_streamed
from ssljax.types import Data, PyTree, Scaling, pytree, static

_DIRECTIONS = 8
_GRID = 7
_MOST_KEPT = 500_000  # The histograms of so many streamed images take about 1 GB.
_TINY = 1e-12  # The root has no gradient at 0.


@pytree
class Embedding:
    """Centered coordinates for each row.

    Attributes:
        dims: The principal components to keep, or 0 to keep all the values as they are.
        edges: Describe an image by `edge_histograms` in place of its pixels.
    """

    dims: int = static(40)
    edges: bool = static(False)

    def fit(self, data: Data) -> tuple[Array, PyTree]:
        """The coordinates of all the rows, and the variables with which to embed more."""
        if self.edges and is_streamed(data.x) and len(data.x) > _MOST_KEPT:
            # The histograms would not fit in memory either, so each pass makes them anew.
            scaling = data.scaling
            data = replace(data, scaling=cast(Scaling, lambda rows: self._describe(scaling(rows))))
        elif self.edges:
            size = blocks.block_size(data.x[0].size * _DIRECTIONS)
            x = blocks.map_rows(lambda rows: self._describe(data.scaling(rows)), data.x, size)
            data = replace(data, x=x, scaling=Scaling(jnp.zeros(()), jnp.ones(())))
        if self.dims:
            rows, mean, axes = pca.embed(data, self.dims)
            return rows, {"mean": mean, "axes": axes}
        rows = data.scaling(data.x).reshape(len(data.x), -1)
        mean = rows.mean(axis=0)
        return rows - mean, {"mean": mean}

    def __call__(self, variables: PyTree, x: Array) -> Array:
        x, mean = self._describe(x), variables["mean"]
        return pca.project(x, mean, variables["axes"]) if self.dims else x - mean

    def _describe(self, x: Array) -> Array:
        return edge_histograms(x) if self.edges else x.reshape(len(x), -1)


def edge_histograms(images: Array) -> Array:
    """How much edge faces each of 8 directions, and each channel's mean, about 7×7 points.

    Pixels change completely when a stroke moves by its own width, and these hardly do. They are a
    smooth form of the histograms of oriented gradients of Dalal and Triggs (2005).

    Args:
        images: `[B, H, W, channels]`, from 0 to 1.

    Returns:
        Vectors of length 1, or near 0 for a blank image.
    """
    count, height, width, _ = images.shape
    gray = jnp.pad(images.mean(axis=3), ((0, 0), (1, 1), (1, 1)), mode="edge")
    down = (gray[:, 2:, 1:-1] - gray[:, :-2, 1:-1]).reshape(count, 1, -1)
    right = (gray[:, 1:-1, 2:] - gray[:, 1:-1, :-2]).reshape(count, 1, -1)
    length = jnp.sqrt(down**2 + right**2 + _TINY)
    down, right, length = lax.optimization_barrier((down, right, length))
    angles = np.linspace(0, 2 * np.pi, _DIRECTIONS, endpoint=False, dtype="f")[:, None]
    # An edge counts for a direction until it is turned as far as the next one.
    facing = down * np.sin(angles) + right * np.cos(angles) - length * np.cos(angles[1])
    channels = images.reshape(count, height * width, -1).mT
    windows = np.kron(_windows(height), _windows(width))
    sums = [
        exact.matmul(maps.reshape(-1, height * width), windows)
        for maps in (jnp.maximum(facing, 0), 0.1 * jnp.maximum(channels, 0))
    ]
    histogram = jnp.concatenate([part.reshape(count, -1) for part in sums], axis=1)
    return jnp.sqrt(histogram / (histogram.sum(axis=1, keepdims=True) + _TINY) + _TINY)


def _windows(side: int) -> np.ndarray:
    """Each pixel's weight in a row of overlapping Gaussian windows, `[side, _GRID]`."""
    pixels, centers = (np.arange(side) + 0.5) * _GRID / side, np.arange(_GRID) + 0.5
    weights = np.exp(-2 * (pixels[:, None] - centers) ** 2)
    return np.where(weights > 1e-4, weights, 0).astype(np.float32)  # Denormals are slow.
