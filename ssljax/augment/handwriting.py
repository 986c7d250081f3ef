"""The augmentation for handwriting."""

from dataclasses import replace
from typing import Self

import jax.numpy as jnp
from jax import Array

from ssljax.augment.augment import AMOUNTS, FIELD
from ssljax.augment.geometry import ELASTIC_GRID, warp
from ssljax.numerics import noise
from ssljax.types import pytree, traced


@pytree
class Handwriting:
    """What a writer's hand varies: rotation, size, slant, position, wobble and stroke width.

    Nothing is mirrored. Distances are shares of the image's side.
    """

    strength: float = traced(1.0, high=3)
    elastic: float = traced(0.02, high=1)
    thickness: float = traced(1.0, high=1)

    def __call__(self, key: Array, x: Array) -> Array:
        u = 2 * noise.uniform(key, (7,), AMOUNTS) - 1
        moves = self.elastic * noise.normal(key, (2, ELASTIC_GRID, ELASTIC_GRID), FIELD)
        x = warp(x, self.strength * u[:6], self.strength * moves)
        # A pixel is a large part of a small image's strokes.
        return _thicken(x, u[6] * self.thickness * min(x.shape[0] / 28, 1))

    def scaled(self, factor: float) -> Self:
        return replace(self, strength=factor * self.strength, thickness=factor * self.thickness)


def _thicken(x: Array, amount: Array) -> Array:
    """Blends toward the dilated image if `amount` is positive, and the eroded one otherwise."""
    padded = jnp.pad(x, ((0, 1), (0, 1), (0, 0)), mode="edge")
    below, right = padded[1:, :-1], padded[:-1, 1:]
    dilated = jnp.maximum(x, jnp.maximum(below, right))
    eroded = jnp.minimum(x, jnp.minimum(below, right))
    return x + amount * jnp.where(amount > 0, dilated - x, 0.7 * (x - eroded))
