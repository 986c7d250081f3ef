"""The networks, in Flax Linen. Each computes in the type of its input."""

import math
from typing import Any, ClassVar

import flax.linen as nn
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from ssljax.models import layers
from ssljax.numerics import noise
from ssljax.numerics.embedding import edge_histograms


class Architecture(nn.Module):
    """Hidden layers, which subclasses define, and a linear layer to the classes.

    `keys` holds one dropout key for each example, or is None to predict. It returns the logits
    and the last hidden layer.
    """

    num_classes: int
    cpu: bool
    grid: bool = False

    smallest_side: ClassVar[int] = 0  # Of the images that it needs. 0 takes any rows.

    @nn.compact
    def __call__(self, keys: Array | None, x: Array, dropout: ArrayLike) -> tuple[Array, Array]:
        x = self.hidden(keys, x, dropout)
        return layers.dense(x, self.num_classes, name="logits"), x

    def hidden(self, keys: Array | None, x: Array, dropout: ArrayLike) -> Array:
        raise NotImplementedError

    def _activate(self, x: Array) -> Array:
        return nn.relu(self._normalize(x))

    def _normalize(self, x: Array, **options: Any) -> Array:
        """Batch normalization, with the `options` of Flax's."""
        stored = not self.is_mutable_collection("batch_stats")
        # Momentum 0: the statistics are those of one calibration batch, not a running average.
        norm = nn.BatchNorm(use_running_average=stored, momentum=0.0, dtype=x.dtype, **options)
        return norm(x.reshape(-1, x.shape[-1])).reshape(x.shape)


class Logistic(Architecture):
    """No hidden layer. Dropout acts on the inputs."""

    def hidden(self, keys: Array | None, x: Array, dropout: ArrayLike) -> Array:
        return layers.dropout(keys, _flatten(x), dropout, stream=0)


class Fourier(Architecture):
    """Fixed random features, whose products approach a Gaussian kernel (Rahimi and Recht 2007).

    The kernel's width is half the typical distance between the rows that it is initialized with.
    Images enter as `edge_histograms`.
    """

    def hidden(self, keys: Array | None, x: Array, dropout: ArrayLike) -> Array:
        def draw() -> Array:
            distance = jnp.sqrt(2 * x.var(axis=0).sum())
            normal = noise.normal(self.make_rng("params"), (x.shape[1], 1024))
            return 2 * normal / jnp.where(distance > 0, distance, 1)

        x = edge_histograms(x).astype(x.dtype) if self.grid else _flatten(x)
        phases = x @ self.variable("constants", "frequencies", draw).value.astype(x.dtype)
        waves = jnp.concatenate([jnp.cos(phases), jnp.sin(phases)], axis=1)
        return layers.dropout(keys, waves / 4, dropout, stream=0)


class MLP(Architecture):
    """The paper's DNN: three layers of 256 units, with dropout after the first two."""

    def hidden(self, keys: Array | None, x: Array, dropout: ArrayLike) -> Array:
        x = _flatten(x)
        for layer in range(2):
            x = layers.dropout(keys, nn.relu(layers.dense(x, 256)), dropout, layer)
        return nn.relu(layers.dense(x, 256))


class PaperCNN(Architecture):
    """Two pooled convolutions and a dense layer with dropout."""

    smallest_side: ClassVar[int] = 4

    def hidden(self, keys: Array | None, x: Array, dropout: ArrayLike) -> Array:
        for features in (32, 64):
            x = layers.ConvPool(features, self.cpu)(x)
        x = nn.relu(layers.dense(_flatten(x), 128))
        return layers.dropout(keys, x, dropout, stream=0)


class CNN(Architecture):
    """Four convolutions and a dense layer, with batch normalization. Strides replace pooling."""

    smallest_side: ClassVar[int] = 4

    def hidden(self, keys: Array | None, x: Array, dropout: ArrayLike) -> Array:
        first = (24, 5, 2) if min(x.shape[1:3]) >= 16 else (24, 3, 1)
        for features, size, stride in (first, (48, 3, 2), (48, 3, 1), (64, 3, 2)):
            x = self._activate(layers.Conv(features, size, stride, self.cpu)(x))
        x = self._activate(layers.dense(_flatten(x), 128, use_bias=False))
        return layers.dropout(keys, x, dropout, stream=0)


class WideResNet(Architecture):
    """A residual network of 28 layers, twice as wide as usual (Zagoruyko and Komodakis 2016)."""

    smallest_side: ClassVar[int] = 4
    width: ClassVar[int] = 2

    def hidden(self, keys: Array | None, x: Array, dropout: ArrayLike) -> Array:
        x = self._convolve(x, 16, size=3, stride=1)
        for narrow, stride in ((16, 1), (32, 2), (64, 2)):
            features = self.width * narrow
            for block in range(4):
                step, active = 1 if block else stride, self._activate(x)
                shortcut = x if block else self._convolve(active, features, size=1, stride=step)
                inner = self._activate(self._convolve(active, features, size=3, stride=step))
                x = shortcut + self._convolve(inner, features, size=3, stride=1)
        return layers.dropout(keys, self._activate(x).mean(axis=(1, 2)), dropout, stream=0)

    def _convolve(self, x: Array, features: int, size: int, stride: int) -> Array:
        return layers.Conv(features, size, stride, self.cpu)(x)


class BenchmarkResNet(WideResNet):
    """WRN-28-2 as FixMatch and USB have it: on standardized channels, with leaky ReLUs."""

    def hidden(self, keys: Array | None, x: Array, dropout: ArrayLike) -> Array:
        mean = self.variable("constants", "mean", lambda: x.mean(axis=(0, 1, 2))).value
        spread = self.variable("constants", "spread", lambda: x.std(axis=(0, 1, 2)) + 1e-6).value
        return super().hidden(keys, ((x - mean) / spread).astype(x.dtype), dropout)

    def _convolve(self, x: Array, features: int, size: int, stride: int) -> Array:
        return layers.Conv(features, size, stride, self.cpu, kernel_init=layers.by_fan_out)(x)

    def _activate(self, x: Array) -> Array:
        return nn.leaky_relu(self._normalize(x, epsilon=1e-3), negative_slope=0.1)


class WiderBenchmarkResNet(BenchmarkResNet):
    """WRN-28-8, the benchmarks' network for CIFAR-100."""

    width: ClassVar[int] = 8


class Decoder(nn.Module):
    """From a code to a row of `shape`: an autoencoder's second half, or a GAN's generator.

    The values of a `grid` lie between 0 and 1.
    """

    shape: tuple[int, ...]
    grid: bool

    @nn.compact
    def __call__(self, code: Array) -> Array:
        for features in (256, 512):
            code = nn.relu(nn.standardize(layers.dense(code, features, use_bias=False), axis=0))
        x = layers.dense(code, math.prod(self.shape)).reshape(-1, *self.shape)
        return nn.sigmoid(x) if self.grid else x


def _flatten(x: Array) -> Array:
    return x.reshape(len(x), -1)
