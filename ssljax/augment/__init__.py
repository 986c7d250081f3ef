"""Random transformations of one example, decided by its key. Methods `vmap` them.

Images are `[H, W, channels]` with values from 0 to 1. Vectors are standardized.
"""

from dataclasses import replace
from typing import Protocol, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ssljax.numerics import exact, noise
from ssljax.types import pytree, static, traced

# Dropout layers draw from the same key, on streams below these.
_PARAMETERS, _FIELD, _NOISE = 100, 101, 102
_ELASTIC_GRID = 5


class Augment(Protocol):
    def __call__(self, key: Array, x: Array) -> Array: ...

    def scaled(self, factor: float) -> Self:
        """The same with its amounts times `factor`, for a weak view. Flips and shifts stay."""


@pytree
class Identity:
    """No augmentation."""

    def __call__(self, key: Array, x: Array) -> Array:
        return x

    def scaled(self, factor: float) -> Self:
        return self


@pytree
class ShiftAndNoise:
    """The paper's augmentation: a shift of up to `max_shift` pixels, then Gaussian noise."""

    max_shift: int = static(2)
    noise: float = traced(0.15)

    def __call__(self, key: Array, x: Array) -> Array:
        x = _random_shift(noise.uniform(key, (2,), _PARAMETERS), x, self.max_shift)
        return _add_noise(key, x, self.noise)

    def scaled(self, factor: float) -> Self:
        return replace(self, noise=factor * self.noise)


@pytree
class Handwriting:
    """What a writer's hand varies: rotation, size, slant, position, wobble and stroke width.

    Nothing is mirrored. Distances are shares of the image's side.
    """

    strength: float = traced(1.0, high=3)
    elastic: float = traced(0.02, high=1)
    thickness: float = traced(1.0, high=1)

    def __call__(self, key: Array, x: Array) -> Array:
        u = 2 * noise.uniform(key, (7,), _PARAMETERS) - 1
        moves = self.elastic * noise.normal(key, (2, _ELASTIC_GRID, _ELASTIC_GRID), _FIELD)
        x = _warp(x, self.strength * u[:6], self.strength * moves)
        # A pixel is a large part of a small image's strokes.
        return _thicken(x, u[6] * self.thickness * min(x.shape[0] / 28, 1))

    def scaled(self, factor: float) -> Self:
        return replace(self, strength=factor * self.strength, thickness=factor * self.thickness)


@pytree
class Photo:
    """Mirroring, a shift, a warp, changes of tone and color, and a square cut out.

    Attributes:
        strength: Of the changes of tone and color, and of the warp.
        warp: The warp's rotation, stretch and slant, as a share of `Handwriting`'s.
        cutout: The square's side, as a share of the image's.
    """

    strength: float = traced(1.0, high=3)
    warp: float = traced(0.3, high=3)
    cutout: float = traced(0.4, high=1)

    def __call__(self, key: Array, x: Array) -> Array:
        u = noise.uniform(key, (15,), _PARAMETERS)
        amounts, (height, width) = self.strength * (2 * u[5:] - 1), x.shape[:2]
        x = jnp.where(u[0] < 0.5, x[:, ::-1], x)
        x = _warp(x, self.warp * amounts[:6], jnp.zeros((2, _ELASTIC_GRID, _ELASTIC_GRID)))
        x = _recolor(_random_shift(u[1:3], x, max(min(height, width) // 16, 1)), amounts[6:])
        rows = abs(jnp.arange(height) / height - u[3]) < self.cutout / 2
        columns = abs(jnp.arange(width) / width - u[4]) < self.cutout / 2
        return jnp.where((rows[:, None] & columns)[..., None], 0, x)

    def scaled(self, factor: float) -> Self:
        return replace(self, strength=factor * self.strength, cutout=factor * self.cutout)


@pytree
class FeatureNoise:
    """For vectors: sets a share of the features to 0, and adds Gaussian noise."""

    noise: float = traced(0.2)
    masking: float = traced(0.1, high=1)

    def __call__(self, key: Array, x: Array) -> Array:
        x = jnp.where(noise.uniform(key, x.shape, _PARAMETERS) < self.masking, 0, x)
        return _add_noise(key, x, self.noise)

    def scaled(self, factor: float) -> Self:
        return replace(self, noise=factor * self.noise, masking=factor * self.masking)


def _recolor(x: Array, u: Array) -> Array:
    """Changes the gamma, brightness, contrast and saturation by four amounts around 0."""
    gamma, brightness, contrast, saturation = jnp.exp(jnp.array([0.7, 0.4, 0.3, 0.8]) * u)
    gray = x.mean(axis=2, keepdims=True)
    x = jnp.clip(gray + saturation * (x - gray), 0, 1) ** gamma * brightness
    return jnp.clip(x.mean() + contrast * (x - x.mean()), 0, 1)


def _warp(x: Array, u: Array, moves: Array) -> Array:
    source = _source_pixels(u, moves, x.shape[:2])
    return jax.vmap(_resample, in_axes=(2, None, None), out_axes=2)(x, *source)


def _add_noise(key: Array, x: Array, deviation: float) -> Array:
    flat = x.reshape(-1)
    return (flat + deviation * noise.normal(key, flat.shape, _NOISE)).reshape(x.shape)


def _random_shift(u: Array, x: Array, limit: int) -> Array:
    """Shifts the image as one flat run, which XLA vectorizes, and blanks what wraps around."""
    height, width, channels = x.shape
    down, right = (u * (2 * limit + 1)).astype(jnp.int32) - limit
    margin = limit * (width + 1) * channels
    start = margin + (down * width + right) * channels
    # Wrapping is a block copy. Padding with zeros would put a branch into the next loop.
    flat = lax.dynamic_slice_in_dim(jnp.pad(x.reshape(-1), margin, mode="wrap"), start, x.size)
    rows, columns = np.divmod(np.arange(x.size) // channels, width)
    row, column = rows + down, columns + right
    inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
    return (flat * inside).reshape(x.shape)


def _source_pixels(u: Array, moves: Array, shape: tuple[int, ...]) -> list[Array]:
    """The row and the column that each pixel comes from, both `[H · W]`.

    Args:
        u: Six amounts between -1 and 1, for an affine map.
        moves: Displacements on a coarse grid, as shares of each side, `[2, G, G]`.
        shape: H and W.
    """
    cos, sin = jnp.cos(0.3 * u[0]), jnp.sin(0.3 * u[0])
    tall, wide = jnp.exp(0.2 * u[1]), jnp.exp(0.25 * u[2])
    slant = 0.3 * u[3] * tall
    linear = ((cos * tall - sin * slant, -sin * wide), (sin * tall + cos * slant, cos * wide))
    # As a product, each coordinate is computed once. XLA would repeat a formula in every gather.
    basis, source = _displacement_basis(*shape), []
    for axis, side in enumerate(shape):
        affine = jnp.stack([(side - 1) / 2 + 0.09 * side * u[4 + axis], *linear[axis]])
        amounts = jnp.concatenate([affine, side * moves[axis].reshape(-1)])
        source.append(exact.matmul(amounts, basis))
    return source


def _displacement_basis(height: int, width: int) -> Array:
    """Flat images of 1, the centered row and column, and each grid point's cubic weight."""
    with jax.ensure_compile_time_eval():
        rows, columns = np.indices((height, width)).reshape(2, -1)
        affine = np.stack([np.ones_like(rows), rows - (height - 1) / 2, columns - (width - 1) / 2])
        points = np.eye(_ELASTIC_GRID**2).reshape(-1, _ELASTIC_GRID, _ELASTIC_GRID)
        smooth = jax.image.resize(points, (len(points), height, width), "cubic")
        return jnp.concatenate([affine, smooth.reshape(len(points), -1)])


def _resample(channel: Array, rows: Array, columns: Array) -> Array:
    """Bilinear interpolation that extends the edges. `map_coordinates` takes five times as long."""
    height, width = channel.shape
    rows, columns = jnp.clip(rows, 0, height - 1), jnp.clip(columns, 0, width - 1)
    top, left = rows.astype(jnp.int32), columns.astype(jnp.int32)

    def along_row(first: Array) -> Array:
        # A neighbor beyond the edge has weight 0.
        a, b = (jnp.take(channel.reshape(-1), first + i, mode="clip") for i in (0, 1))
        return a + (columns - left) * (b - a)

    upper, lower = along_row(top * width + left), along_row((top + 1) * width + left)
    return (upper + (rows - top) * (lower - upper)).reshape(height, width)


def _thicken(x: Array, amount: Array) -> Array:
    """Blends toward the dilated image if `amount` is positive, and the eroded one otherwise."""
    padded = jnp.pad(x, ((0, 1), (0, 1), (0, 0)), mode="edge")
    below, right = padded[1:, :-1], padded[:-1, 1:]
    dilated = jnp.maximum(x, jnp.maximum(below, right))
    eroded = jnp.minimum(x, jnp.minimum(below, right))
    return x + amount * jnp.where(amount > 0, dilated - x, 0.7 * (x - eroded))
