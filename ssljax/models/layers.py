"""Layers that take the fast form for their device. `cpu=False` gives the plain operation."""

import math
from functools import partial

import flax.linen as nn
import jax
from jax import Array
from jax.typing import ArrayLike, DTypeLike

from ssljax.numerics import noise
from ssljax.numerics.cpu import conv as cpu_conv
from ssljax.numerics.cpu import winograd


def _uniform(
    key: Array, shape: tuple[int, ...], dtype: DTypeLike = "float32", gain: int = 2
) -> Array:
    """Weights of variance `gain / fan_in`. Flax's initializers take seconds to compile on a CPU."""
    limit = (3 * gain / math.prod(shape[:-1])) ** 0.5
    return (limit * (2 * noise.uniform(key, shape) - 1)).astype(dtype)


def dense(x: Array, features: int, use_bias: bool = True, name: str | None = None) -> Array:
    """A dense layer that computes in the type of its input."""
    kernel_init = partial(_uniform, gain=1)
    return nn.Dense(features, use_bias, x.dtype, kernel_init=kernel_init, name=name)(x)


class Conv(nn.Module):
    """A convolution without a bias, padded by `size // 2`."""

    features: int
    size: int
    stride: int
    cpu: bool

    @nn.compact
    def __call__(self, x: Array) -> Array:
        shape = (self.size, self.size, x.shape[-1], self.features)
        kernel = self.param("kernel", _uniform, shape).astype(x.dtype)
        return (cpu_conv.conv if self.cpu else cpu_conv.native_conv)(x, kernel, self.stride)


class ConvPool(nn.Module):
    """A 3×3 convolution with same padding, a 2×2 max pool and a ReLU."""

    features: int
    cpu: bool

    @nn.compact
    def __call__(self, x: Array) -> Array:
        kernel = self.param("kernel", _uniform, (3, 3, x.shape[-1], self.features))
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
