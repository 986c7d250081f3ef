"""Changes of tone and color, as Pillow defines them, for one image with values from 0 to 1."""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

_LEVELS = 256
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def autocontrast(x: Array) -> Array:
    """Stretches each channel that is not constant to the whole range."""
    low, high = x.min(axis=(0, 1)), x.max(axis=(0, 1))
    return jnp.where(high > low, (x - low) / jnp.where(high > low, high - low, 1), x)


def equalize(x: Array) -> Array:
    """Maps each channel's levels so that its histogram becomes flat."""
    height, width, channels = x.shape
    bins = _levels(x) + _LEVELS * np.arange(channels)
    counts = jnp.zeros(channels * _LEVELS, int).at[bins].add(1, mode="promise_in_bounds")
    counts = counts.reshape(channels, _LEVELS)
    darker = jnp.cumsum(counts, axis=1) - counts
    below_brightest = jnp.where(darker < height * width, darker, 0).max(axis=1, keepdims=True)
    table = jnp.minimum(darker / jnp.maximum(below_brightest, 1), 1)
    return jnp.where(below_brightest[:, 0] > 0, jnp.take(table, bins, mode="clip"), x)


def brightness(x: Array, factor: ArrayLike) -> Array:
    """Blends from black, at a `factor` of 0, to the image, at 1."""
    return _blend(0.0, x, factor)


def contrast(x: Array, factor: ArrayLike) -> Array:
    """Blends from the image's mean gray, at a `factor` of 0, to the image, at 1."""
    return _blend(_gray(x).mean(), x, factor)


def saturation(x: Array, factor: ArrayLike) -> Array:
    """Blends from the gray image, at a `factor` of 0, to the image, at 1."""
    return _blend(_gray(x), x, factor)


def sharpness(x: Array, factor: ArrayLike) -> Array:
    """Blends from the smoothed image, at a `factor` of 0, to the image, at 1."""
    padded = jnp.pad(x, ((1, 1), (1, 1), (0, 0)), mode="edge")
    columns = padded[:-2] + padded[1:-1] + padded[2:]
    window = columns[:, :-2] + columns[:, 1:-1] + columns[:, 2:]
    return _blend((window + 4 * x) / 13, x, factor)


def solarize(x: Array, threshold: ArrayLike) -> Array:
    """Inverts the values from `threshold` upward."""
    return jnp.where(x >= threshold, 1 - x, x)


def posterize(x: Array, bits: ArrayLike) -> Array:
    """Keeps the highest `bits` of each value's eight."""
    dropped = 8 - jnp.asarray(bits, int)
    return (_levels(x) >> dropped << dropped) / (_LEVELS - 1)


def _blend(start: ArrayLike, x: Array, factor: ArrayLike) -> Array:
    return jnp.clip(start + factor * (x - start), 0, 1)


def _gray(x: Array) -> Array:
    if x.shape[2] == len(_LUMA):
        return jnp.sum(x * _LUMA, axis=2, keepdims=True)
    return x.mean(axis=2, keepdims=True)


def _levels(x: Array) -> Array:
    return jnp.round(jnp.clip(x, 0, 1) * (_LEVELS - 1)).astype(int)
