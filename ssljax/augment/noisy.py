"""Augmentations that add noise."""

from dataclasses import replace
from typing import Self

import jax.numpy as jnp
from jax import Array

from ssljax.augment.augment import AMOUNTS, NOISE
from ssljax.augment.geometry import random_shift
from ssljax.numerics import noise
from ssljax.types import pytree, static, traced


@pytree
class ShiftAndNoise:
    """The paper's augmentation: a shift of up to `max_shift` pixels, then Gaussian noise."""

    max_shift: int = static(2)
    noise: float = traced(0.15)

    def __call__(self, key: Array, x: Array) -> Array:
        x = random_shift(noise.uniform(key, (2,), AMOUNTS), x, self.max_shift)
        return _add_noise(key, x, self.noise)

    def scaled(self, factor: float) -> Self:
        return replace(self, noise=factor * self.noise)


@pytree
class FeatureNoise:
    """For vectors: sets a share of the features to 0, and adds Gaussian noise."""

    noise: float = traced(0.2)
    masking: float = traced(0.1, high=1)

    def __call__(self, key: Array, x: Array) -> Array:
        x = jnp.where(noise.uniform(key, x.shape, AMOUNTS) < self.masking, 0, x)
        return _add_noise(key, x, self.noise)

    def scaled(self, factor: float) -> Self:
        return replace(self, noise=factor * self.noise, masking=factor * self.masking)


def _add_noise(key: Array, x: Array, deviation: float) -> Array:
    flat = x.reshape(-1)
    return (flat + deviation * noise.normal(key, flat.shape, NOISE)).reshape(x.shape)
