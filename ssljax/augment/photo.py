"""A mild augmentation for photographs."""

from dataclasses import replace
from typing import Self

import jax.numpy as jnp
from jax import Array

from ssljax.augment.augment import AMOUNTS
from ssljax.augment.geometry import ELASTIC_GRID, random_shift, warp
from ssljax.numerics import noise
from ssljax.types import pytree, traced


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
        u = noise.uniform(key, (15,), AMOUNTS)
        amounts, (height, width) = self.strength * (2 * u[5:] - 1), x.shape[:2]
        x = jnp.where(u[0] < 0.5, x[:, ::-1], x)
        x = warp(x, self.warp * amounts[:6], jnp.zeros((2, ELASTIC_GRID, ELASTIC_GRID)))
        x = _recolor(random_shift(u[1:3], x, max(min(height, width) // 16, 1)), amounts[6:])
        rows = abs(jnp.arange(height) / height - u[3]) < self.cutout / 2
        columns = abs(jnp.arange(width) / width - u[4]) < self.cutout / 2
        return jnp.where((rows[:, None] & columns)[..., None], 0, x)

    def scaled(self, factor: float) -> Self:
        return replace(self, strength=factor * self.strength, cutout=factor * self.cutout)


def _recolor(x: Array, u: Array) -> Array:
    """Changes the gamma, brightness, contrast and saturation by four amounts around 0."""
    gamma, brightness, contrast, saturation = jnp.exp(jnp.array([0.7, 0.4, 0.3, 0.8]) * u)
    gray = x.mean(axis=2, keepdims=True)
    x = jnp.clip(gray + saturation * (x - gray), 0, 1) ** gamma * brightness
    return jnp.clip(x.mean() + contrast * (x - x.mean()), 0, 1)
