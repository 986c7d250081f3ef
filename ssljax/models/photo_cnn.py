"""Wide, shallow networks that learn photographs from scratch in few steps.

They follow airbench (Jordan 2024): a fixed whitening layer, convolutions that start as the
identity, and pooling before the normalization.
"""

from typing import ClassVar

import flax.linen as nn
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from ssljax.models import layers
from ssljax.models.architectures import Architecture
from ssljax.numerics import exact

# Keeps the directions in which patches hardly vary from being blown up.
_VARIANCE_FLOOR = 5e-4


class Whitening(nn.Module):
    """Projects 2×2 patches on their principal directions and the opposite ones, at variance 1.

    The directions are those of the images that it is initialized with, and are never trained.
    """

    stride: int

    @nn.compact
    def __call__(self, x: Array) -> Array:
        padded = jnp.pad(x, ((0, 0), (0, 1), (0, 1), (0, 0)), mode="edge")
        height, width = x.shape[1:3]
        corners = [padded[:, i : i + height, j : j + width] for i in (0, 1) for j in (0, 1)]
        patches = jnp.concatenate(corners, axis=-1)[:, :: self.stride, :: self.stride]

        def measure() -> dict[str, Array]:
            flat = patches.reshape(-1, patches.shape[-1])
            centered = flat - flat.mean(axis=0)
            variances, directions = jnp.linalg.eigh(exact.matmul(centered.T, centered) / len(flat))
            floor = _VARIANCE_FLOOR * variances.mean() + 1e-12
            kernel = jnp.concatenate([directions, -directions], axis=1)
            return {
                "mean": flat.mean(),
                "kernel": kernel / jnp.sqrt(jnp.tile(variances, 2) + floor),
            }

        fixed = self.variable("constants", "whitening", measure).value
        return (patches - fixed["mean"]).astype(x.dtype) @ fixed["kernel"].astype(x.dtype)


class PhotoCNN(Architecture):
    """Whitening, and then a pooled convolution and a plain one for each of its `widths`."""

    smallest_side: ClassVar[int] = 4
    widths: ClassVar[tuple[int, ...]] = (64, 256, 256)
    # Larger images are brought down to about this side, so that they cost no more.
    resolution: ClassVar[int] = 32

    def hidden(self, keys: Array | None, x: Array, dropout: ArrayLike) -> Array:
        reduction = round(min(x.shape[1:3]) / self.resolution)
        if (window := reduction // 2) > 1:
            x = nn.avg_pool(x, (window, window), (window, window))
        x = nn.gelu(Whitening(stride=2 if reduction > 1 else 1)(x))
        for features in self.widths:
            x = self._convolve(x, features)
            x = self._activate(layers.max_pool(x) if min(x.shape[1:3]) > 1 else x)
            x = self._activate(self._convolve(x, features))
        return layers.dropout(keys, x.mean(axis=(1, 2)), dropout, stream=0)

    def _convolve(self, x: Array, features: int) -> Array:
        return layers.Conv(features, 3, 1, self.cpu, kernel_init=layers.near_identity)(x)

    def _activate(self, x: Array) -> Array:
        return nn.gelu(self._normalize(x, use_scale=False))


class SmallPhotoCNN(PhotoCNN):
    """`PhotoCNN` with a tenth of the arithmetic, for a CPU."""

    widths: ClassVar[tuple[int, ...]] = (64, 128)
    resolution: ClassVar[int] = 16
