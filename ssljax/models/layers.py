"""Layers that take the fast form for their device. `cpu=False` gives the plain operation."""

import flax.linen as nn
import jax
from jax import Array
from jax.typing import ArrayLike

from ssljax import noise
from ssljax.models import cpu_conv, winograd

_he_normal = nn.initializers.he_normal()


class Conv(nn.Module):
    """A convolution without a bias, padded by `size // 2`."""

    features: int
    size: int
    stride: int
    cpu: bool

    @nn.compact
    def __call__(self, x: Array) -> Array:
        shape = (self.size, self.size, x.shape[-1], self.features)
        kernel = self.param("kernel", _he_normal, shape).astype(x.dtype)
        return (cpu_conv.conv if self.cpu else cpu_conv.native_conv)(x, kernel, self.stride)


class ConvPool(nn.Module):
    """A 3×3 convolution with same padding, a 2×2 max pool and a ReLU."""

    features: int
    cpu: bool

    @nn.compact
    def __call__(self, x: Array) -> Array:
        kernel = self.param("kernel", _he_normal, (3, 3, x.shape[-1], self.features))
        bias = self.param("bias", nn.initializers.zeros, (self.features,))
        if self.cpu:
            return winograd.conv_pool_relu(x, kernel, bias)
        y = cpu_conv.native_conv(x, kernel.astype(x.dtype), 1)
        return nn.relu(nn.max_pool(y, (2, 2), (2, 2)) + bias.astype(x.dtype))


def dropout(keys: Array | None, x: Array, rate: ArrayLike, stream: int) -> Array:
    """Drops units with one key for each example. Each layer names its own `stream`."""
    if keys is None:
        return x
    draws = jax.vmap(lambda key: noise.uniform(key, x.shape[1:], stream))(keys)
    return x * ((draws >= rate) * (1 / (1 - rate))).astype(x.dtype)
