"""The augmentation of token ids."""

from dataclasses import replace
from typing import Self

import jax.numpy as jnp
from jax import Array

from ssljax.augment.augment import AMOUNTS
from ssljax.numerics import noise
from ssljax.types import pytree, traced


@pytree
class TokenDropout:
    """Replaces a share of the tokens by 0, which usually stands for padding."""

    masking: float = traced(0.15, high=1)

    def __call__(self, key: Array, x: Array) -> Array:
        return jnp.where(noise.uniform(key, x.shape, AMOUNTS) < self.masking, 0, x)

    def scaled(self, factor: float) -> Self:
        return replace(self, masking=factor * self.masking)
