"""The networks, in Flax Linen. Each computes in the type of its input."""

import flax.linen as nn
from jax import Array
from jax.typing import ArrayLike

from ssljax.models import layers


class Architecture(nn.Module):
    """Hidden layers, which subclasses define, and a linear layer to the classes.

    `keys` holds one dropout key for each example, or is None to predict.
    """

    num_classes: int
    cpu: bool

    @nn.compact
    def __call__(self, keys: Array | None, x: Array, dropout: ArrayLike) -> Array:
        x = self.hidden(keys, x, dropout)
        return layers.dense(x, self.num_classes, name="logits")

    def hidden(self, keys: Array | None, x: Array, dropout: ArrayLike) -> Array:
        raise NotImplementedError


class Logistic(Architecture):
    """No hidden layer. Dropout acts on the inputs."""

    def hidden(self, keys: Array | None, x: Array, dropout: ArrayLike) -> Array:
        return layers.dropout(keys, _flatten(x), dropout, stream=0)


class MLP(Architecture):
    """The paper's DNN: three layers of 256 units, with dropout after the first two."""

    def hidden(self, keys: Array | None, x: Array, dropout: ArrayLike) -> Array:
        x = _flatten(x)
        for layer in range(2):
            x = layers.dropout(keys, nn.relu(layers.dense(x, 256)), dropout, layer)
        return nn.relu(layers.dense(x, 256))


class PaperCNN(Architecture):
    """Two pooled convolutions and a dense layer with dropout."""

    def hidden(self, keys: Array | None, x: Array, dropout: ArrayLike) -> Array:
        for features in (32, 64):
            x = layers.ConvPool(features, self.cpu)(x)
        x = nn.relu(layers.dense(_flatten(x), 128))
        return layers.dropout(keys, x, dropout, stream=0)


class CNN(Architecture):
    """Four convolutions and a dense layer, with batch normalization. Strides replace pooling."""

    def hidden(self, keys: Array | None, x: Array, dropout: ArrayLike) -> Array:
        first = (24, 5, 2) if min(x.shape[1:3]) >= 16 else (24, 3, 1)
        for features, size, stride in (first, (48, 3, 2), (48, 3, 1), (64, 3, 2)):
            x = self._activate(layers.Conv(features, size, stride, self.cpu)(x))
        x = self._activate(layers.dense(_flatten(x), 128, use_bias=False))
        return layers.dropout(keys, x, dropout, stream=0)

    def _activate(self, x: Array) -> Array:
        stored = not self.is_mutable_collection("batch_stats")
        # Momentum 0: the statistics are those of one calibration batch, not a running average.
        norm = nn.BatchNorm(use_running_average=stored, momentum=0.0, dtype=x.dtype)
        return nn.relu(norm(x.reshape(-1, x.shape[-1]))).reshape(x.shape)


def _flatten(x: Array) -> Array:
    return x.reshape(len(x), -1)
