"""Layers that take the fast form for their device. `cpu=False` gives the plain operation."""

import math
from functools import partial

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike, DTypeLike

from ssljax.numerics import noise
from ssljax.numerics.cpu import conv as cpu_conv
from ssljax.numerics.cpu import winograd


def _uniform(
    key: Array, shape: tuple[int, ...], dtype: DTypeLike = "float32", gain: float = 2
) -> Array:
    """Weights of variance `gain / fan_in`. Flax's initializers take seconds to compile on a CPU."""
    limit = (3 * gain / math.prod(shape[:-1])) ** 0.5
    return (limit * (2 * noise.uniform(key, shape) - 1)).astype(dtype)


def by_fan_out(key: Array, shape: tuple[int, ...], dtype: DTypeLike = "float32") -> Array:
    """A convolution's kernel of variance `2 / fan_out`."""
    return _uniform(key, shape, dtype, gain=2 * shape[-2] / shape[-1])


def near_identity(key: Array, shape: tuple[int, ...], dtype: DTypeLike = "float32") -> Array:
    """A convolution's kernel whose first units copy its inputs. The others are weak and random."""
    size, _, inputs, outputs = shape
    identity = jnp.zeros(shape, dtype).at[size // 2, size // 2].set(jnp.eye(inputs, outputs))
    return jnp.where(jnp.arange(outputs) < inputs, identity, _uniform(key, shape, dtype, 1 / 3))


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
    kernel_init: nn.initializers.Initializer = _uniform

    @nn.compact
    def __call__(self, x: Array) -> Array:
        shape = (self.size, self.size, x.shape[-1], self.features)
        kernel = self.param("kernel", self.kernel_init, shape).astype(x.dtype)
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
        return nn.relu(max_pool(y) + bias.astype(x.dtype))


@jax.custom_jvp
def max_pool(x: Array) -> Array:
    """The maximum of each 2×2 window of `[B, H, W, C]`.

    Its gradient keeps a byte for each window, where that of `nn.max_pool` searches `x` again.
    """
    return _windows(x).max(axis=(2, 4))


@max_pool.defjvp
def _max_pool_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    windows = _windows(*primals)
    a, b, c, d = (windows[:, :, row, :, column] for row in (0, 1) for column in (0, 1))
    top, bottom = jnp.maximum(a, b), jnp.maximum(c, d)
    winner = jnp.where(top >= bottom, jnp.where(a >= b, 0, 1), jnp.where(c >= d, 2, 3))
    pooled, winner = lax.optimization_barrier((jnp.maximum(top, bottom), winner.astype(jnp.int8)))
    won = winner[:, :, None, :, None] == jnp.arange(4, dtype=jnp.int8).reshape(2, 1, 2, 1)
    return pooled, jnp.where(won, _windows(*tangents), 0).sum(axis=(2, 4), dtype=pooled.dtype)


def _windows(x: Array) -> Array:
    batch, height, width, channels = x.shape
    even = x[:, : height // 2 * 2, : width // 2 * 2]
    return even.reshape(batch, height // 2, 2, width // 2, 2, channels)


def dropout(keys: Array | None, x: Array, rate: ArrayLike, stream: int) -> Array:
    """Drops units with one key for each example. Each layer names its own `stream`."""
    if keys is None:
        return x
    draws = jax.vmap(lambda key: noise.uniform(key, x.shape[1:], stream))(keys)
    return x * ((draws >= rate) * (1 / (1 - rate))).astype(x.dtype)
