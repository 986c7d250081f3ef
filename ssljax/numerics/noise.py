"""Cheap random arrays for dropout, augmentation and batch order.

On a CPU, JAX's Threefry bits cost as much as an MLP's matrix products. So inside a step, JAX's keys
are split and expanded by this counter-based hash. The bits depend on the key, the stream and the
position alone, so `vmap` and sharding leave them unchanged.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

_GOLDEN_RATIO = 0x9E3779B9
_KEY_COUNTERS = np.uint32(2**32 - 1)  # Far from the counters of any array.


def hash_counter(key: Array, counter: Array, stream: ArrayLike = 0) -> Array:
    """Hashes `uint32` counters with the finalizer of MurmurHash3. Streams are independent."""
    words = jax.random.key_data(key)
    tweak = words[1] + jnp.asarray(stream).astype(jnp.uint32) * jnp.uint32(0x632BE5AB)
    x = counter * jnp.uint32(_GOLDEN_RATIO) + words[0]
    x = (x ^ (x >> 16) ^ tweak) * jnp.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * jnp.uint32(0xC2B2AE35)
    return x ^ (x >> 16)


def bits(key: Array, shape: tuple[int, ...], stream: ArrayLike = 0) -> Array:
    """Uniform `uint32` values."""
    return hash_counter(key, jnp.arange(math.prod(shape), dtype=jnp.uint32), stream).reshape(shape)


def fold_in(key: Array, number: Array) -> Array:
    """A new key for each `number`."""
    return _as_key(hash_counter(key, _KEY_COUNTERS - jnp.arange(2, dtype=jnp.uint32), number))


def split(key: Array, count: int) -> Array:
    """`count` new keys."""
    return _as_key(bits(key, (count, 2)))


def _as_key(words: Array) -> Array:
    return jax.random.wrap_key_data(words, impl="threefry2x32")


def uniform(key: Array, shape: tuple[int, ...], stream: ArrayLike = 0) -> Array:
    """Uniform values in [0, 1)."""
    return (bits(key, shape, stream) >> 8).astype(jnp.int32).astype(jnp.float32) * 2.0**-24


def normal(key: Array, shape: tuple[int, ...], stream: ArrayLike = 0) -> Array:
    """Nearly Gaussian values: the sum of four random bytes, with mean 0 and variance 1."""
    x = bits(key, shape, stream)
    pairs = (x & 0x00FF00FF) + ((x >> 8) & 0x00FF00FF)
    total = ((pairs & 0xFFFF) + (pairs >> 16)).astype(jnp.int32)
    return (total - 510).astype(jnp.float32) * (3 / (256**2 - 1)) ** 0.5
