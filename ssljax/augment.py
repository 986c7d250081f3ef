"""Random transformations of one example, decided by its key. Methods `vmap` them.

Images are `[H, W, channels]` with values from 0 to 1. Vectors are standardized.
"""

from typing import Protocol

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.scipy.ndimage import map_coordinates

from ssljax import noise
from ssljax.types import pytree, static, traced

# Dropout layers draw from the same key, on streams below these.
_PARAMETERS, _FIELD, _NOISE = 100, 101, 102
_ELASTIC_GRID = 5


class Augment(Protocol):
    def __call__(self, key: Array, x: Array) -> Array: ...


@pytree
class Identity:
    """No augmentation."""

    def __call__(self, key: Array, x: Array) -> Array:
        return x


@pytree
class ShiftAndNoise:
    """The paper's augmentation: a shift of up to `max_shift` pixels, then Gaussian noise."""

    max_shift: int = static(2)
    noise: float = traced(0.15)

    def __call__(self, key: Array, x: Array) -> Array:
        x = _random_shift(noise.uniform(key, (2,), _PARAMETERS), x, self.max_shift)
        return _add_noise(key, x, self.noise)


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
        side = jnp.array(x.shape[:2], jnp.float32)[:, None, None]
        wobble = self.elastic * side * _smooth_field(key, x.shape[:2])
        grid = _affine_grid(self.strength * u[:6], x.shape[:2])
        source = [line + self.strength * move for line, move in zip(grid, wobble, strict=True)]

        def resample(channel: Array) -> Array:
            return map_coordinates(channel, source, order=1, mode="nearest")

        x = jax.vmap(resample, in_axes=2, out_axes=2)(x)
        # A pixel is a large part of a small image's strokes.
        return _thicken(x, u[6] * self.thickness * min(x.shape[0] / 28, 1))


@pytree
class Photo:
    """Mirroring, a shift, changes of gamma and brightness, and a square cut out."""

    strength: float = traced(1.0, high=3)
    cutout: float = traced(0.35, high=1)

    def __call__(self, key: Array, x: Array) -> Array:
        u = noise.uniform(key, (7,), _PARAMETERS)
        height, width = x.shape[:2]
        x = jnp.where(u[0] < 0.5, x[:, ::-1], x)
        x = _random_shift(u[1:3], x, max(min(height, width) // 12, 1))
        gamma, brightness = jnp.exp(self.strength * jnp.array([1.0, 0.6]) * (u[3:5] - 0.5))
        x = jnp.minimum(jnp.maximum(x, 0) ** gamma * brightness, 1)
        rows = abs(jnp.arange(height) / height - u[5]) < self.cutout / 2
        columns = abs(jnp.arange(width) / width - u[6]) < self.cutout / 2
        return jnp.where((rows[:, None] & columns)[..., None], 0, x)


@pytree
class FeatureNoise:
    """For vectors: sets a share of the features to 0, and adds Gaussian noise."""

    noise: float = traced(0.2)
    masking: float = traced(0.1, high=1)

    def __call__(self, key: Array, x: Array) -> Array:
        x = jnp.where(noise.uniform(key, x.shape, _PARAMETERS) < self.masking, 0, x)
        return _add_noise(key, x, self.noise)


def _add_noise(key: Array, x: Array, deviation: float) -> Array:
    flat = x.reshape(-1)
    return (flat + deviation * noise.normal(key, flat.shape, _NOISE)).reshape(x.shape)


def _random_shift(u: Array, x: Array, limit: int) -> Array:
    """Shifts the image as one flat run, which XLA vectorizes, and blanks what wraps around."""
    _, width, channels = x.shape
    down, right = (u * (2 * limit + 1)).astype(jnp.int32) - limit
    margin = limit * (width + 1) * channels
    start = margin + (down * width + right) * channels
    flat = lax.dynamic_slice_in_dim(jnp.pad(x.reshape(-1), margin), start, x.size)
    column = np.arange(x.size) // channels % width + right
    return (flat * ((column >= 0) & (column < width))).reshape(x.shape)


def _affine_grid(u: Array, shape: tuple[int, ...]) -> tuple[Array, Array]:
    """The row and the column that each pixel comes from, given six amounts between -1 and 1."""
    height, width = shape
    row = (jnp.arange(height)[:, None] - (height - 1) / 2) * jnp.exp(0.2 * u[1])
    column = (jnp.arange(width) - (width - 1) / 2) * jnp.exp(0.25 * u[2]) + 0.3 * u[3] * row
    cos, sin = jnp.cos(0.3 * u[0]), jnp.sin(0.3 * u[0])
    return (
        cos * row - sin * column + (height - 1) / 2 + 0.09 * height * u[4],
        sin * row + cos * column + (width - 1) / 2 + 0.09 * width * u[5],
    )


def _smooth_field(key: Array, shape: tuple[int, ...]) -> Array:
    """Random displacements on a coarse grid, interpolated to `[2, H, W]`."""
    with jax.ensure_compile_time_eval():
        grid = jnp.eye(_ELASTIC_GRID)
        rows, columns = (jax.image.resize(grid, (n, _ELASTIC_GRID), "cubic") for n in shape)
    coarse = noise.normal(key, (2, _ELASTIC_GRID, _ELASTIC_GRID), _FIELD)
    return jnp.einsum("ha,iab,wb->ihw", rows, coarse, columns)


def _thicken(x: Array, amount: Array) -> Array:
    """Blends toward the dilated image if `amount` is positive, and the eroded one otherwise."""
    padded = jnp.pad(x, ((0, 1), (0, 1), (0, 0)), mode="edge")
    below, right = padded[1:, :-1], padded[:-1, 1:]
    dilated = jnp.maximum(x, jnp.maximum(below, right))
    eroded = jnp.minimum(x, jnp.minimum(below, right))
    return x + amount * jnp.where(amount > 0, dilated - x, 0.7 * (x - eroded))
