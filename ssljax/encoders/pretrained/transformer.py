"""One transformer for text, images and sound. Only the first step, the stem, differs."""

import dataclasses

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray

from ssljax.types import PyTree

# The operands of the large products. Sums, attention and the residual stream stay in float32. So
# do the stored weights, since XLA would otherwise widen a whole stage's at every call on a CPU.
_OPERAND = jnp.bfloat16
# From this many tokens on, a head at a time is faster, because its scores stay in the cache.
_LONG = 256


@dataclasses.dataclass(frozen=True)
class Shape:
    """The sizes of a block.

    Attributes:
        hidden: The width inside a block's MLP.
        epsilon: That of the layer norms.
        norm_first: Whether a norm comes before each branch (ViT), or after each sum (BERT).
    """

    width: int
    heads: int
    hidden: int
    epsilon: float
    norm_first: bool


class Linear(nn.Module):
    """A dense layer that multiplies in bfloat16 and adds in float32."""

    features: int

    @nn.compact
    def __call__(self, x: Array) -> Array:
        kernel = self.param("kernel", nn.initializers.lecun_normal(), (x.shape[-1], self.features))
        bias = self.param("bias", nn.initializers.zeros, (self.features,))
        rows = x.reshape(-1, x.shape[-1]).astype(_OPERAND)
        product = jnp.dot(rows, kernel.astype(_OPERAND), preferred_element_type=jnp.float32)
        return (product + bias).reshape(*x.shape[:-1], self.features)


def gelu(x: Array) -> Array:
    """The exact GELU. `jax.nn.gelu` goes through erfc, which makes a block 6% slower on a CPU."""
    return 0.5 * x * (1 + jax.lax.erf(x * 2**-0.5))


def attend(query: Array, key: Array, value: Array, bias: Array, heads: int) -> Array:
    """Multi-head attention on `[N, T, D]`. `bias` has four axes, like `[N, heads, T, T]`."""

    def one_head(parts: list[Array]) -> Array:
        query, key, value, bias = parts
        scores = (query * query.shape[-1] ** -0.5) @ key.mT + bias
        weights = jnp.exp(scores - scores.max(axis=-1, keepdims=True))
        return (weights @ value) / weights.sum(axis=-1, keepdims=True)

    parts = [jnp.moveaxis(x.reshape(*x.shape[:2], heads, -1), 2, 0) for x in (query, key, value)]
    parts.append(jnp.broadcast_to(bias.swapaxes(0, 1), (heads, len(bias), *bias.shape[2:])))
    in_turn = query.shape[1] >= _LONG and jax.default_backend() == "cpu"
    mixed = jax.lax.map(one_head, parts) if in_turn else one_head(parts)
    return jnp.moveaxis(mixed, 0, 2).reshape(query.shape)


def _norm(shape: Shape, name: str) -> nn.LayerNorm:
    return nn.LayerNorm(shape.epsilon, use_fast_variance=False, name=name)


class Block(nn.Module):
    """Attention, then an MLP. It has the signature of a step of `nn.scan`.

    Attributes:
        first_only: Whether to compute the first token alone, which still attends to all of them.
    """

    shape: Shape
    first_only: bool = False

    @nn.compact
    def __call__(self, x: Array, bias: Array) -> tuple[Array, None]:
        shape, wanted = self.shape, slice(1 if self.first_only else None)

        def attention(x: Array) -> Array:
            query = Linear(shape.width, name="query")(x[:, wanted])
            key, value = Linear(shape.width, name="key")(x), Linear(shape.width, name="value")(x)
            return Linear(shape.width, name="out")(attend(query, key, value, bias, shape.heads))

        def mlp(x: Array) -> Array:
            return Linear(shape.width, name="down")(gelu(Linear(shape.hidden, name="up")(x)))

        for branch, name in ((attention, "attention_norm"), (mlp, "mlp_norm")):
            norm, kept = _norm(shape, name), x[:, wanted]
            x = kept + branch(norm(x)) if shape.norm_first else norm(kept + branch(x))
        return x, None


class Transformer(nn.Module):
    """A stem that makes tokens, and stages of blocks that mix them.

    A stem maps a padded batch and each row's length to tokens `[N, T, D]`, and a bias for the
    attention scores that hides the padding.

    Attributes:
        stages: How many blocks each stage has. A stage is compiled as one block in a loop, and
            has its own parameters, `stage_0` and so on, stacked along a first axis. To fine-tune
            the last blocks, make them a stage and differentiate by its parameters.
        first_only: Whether a last block, `last`, follows, which computes the first token alone.
    """

    stem: nn.Module
    shape: Shape
    stages: tuple[int, ...]
    first_only: bool = False

    @nn.compact
    def __call__(self, inputs: Array, lengths: Array) -> list[Array]:
        """Returns the normalized hidden states, `[N, T, D]`, after each stage and after `last`."""
        x, bias = self.stem(inputs, lengths)
        norm = _norm(self.shape, "norm")
        if not self.shape.norm_first:
            x = norm(x)
        states = []
        for number, depth in enumerate(self.stages):
            stage = nn.scan(
                Block,
                variable_axes={"params": 0},
                split_rngs={"params": True},
                in_axes=nn.broadcast,
                length=depth,
            )
            x, _ = stage(self.shape, name=f"stage_{number}")(x, bias)
            states.append(x)
        if self.first_only:
            states.append(Block(self.shape, first_only=True, name="last")(x, bias)[0])
        return [norm(x) for x in states] if self.shape.norm_first else states

    @nn.nowrap
    def states(self, params: PyTree, inputs: Array, lengths: Array | None) -> list[Array]:
        """Applies the network with these parameters. Only text needs its `lengths`."""
        states: PyTree = self.apply({"params": params}, inputs, lengths)
        return states


class Words(nn.Module):
    """The stem for token ids, `[N, T]`.

    Attributes:
        relative: Whether attention also has a bias for each distance, as in MPNet.
    """

    shape: Shape
    vocabulary: int
    positions: int
    relative: bool = False

    @nn.compact
    def __call__(self, ids: Array, lengths: Array) -> tuple[Array, Array]:
        small, width, count = nn.initializers.normal(0.02), self.shape.width, ids.shape[1]
        words = self.param("words", small, (self.vocabulary, width))
        positions = self.param("positions", small, (self.positions, width))
        bias = jnp.where(jnp.arange(count) < lengths[:, None], 0.0, -1e30)[:, None, None, :]
        if self.relative:
            table = self.param("distances", small, (32, self.shape.heads))
            bias += table[_distance_buckets(count)].transpose(2, 0, 1)
        return words[ids] + positions[:count], bias


def _distance_buckets(count: int) -> NDArray:
    """MPNet's 16 buckets for each direction: exact below 8, then logarithmic up to 128."""
    offset = np.arange(count) - np.arange(count)[:, None]
    distance = np.abs(offset)
    far = 8 + np.log2(np.maximum(distance, 8) ** 2 / 64).astype(int)
    return np.where(distance < 8, distance, np.minimum(far, 15)) + 16 * (offset > 0)


class Patches(nn.Module):
    """The stem for normalized square images, `[N, H, H, 3]`. The class token comes first.

    Attributes:
        patch: The side of a patch, in pixels.
        grid: How many patches lay along a side in pretraining.
    """

    shape: Shape
    patch: int
    grid: int

    @nn.compact
    def __call__(self, images: Array, lengths: Array) -> tuple[Array, Array]:
        small, width = nn.initializers.normal(0.02), self.shape.width
        count, side = len(images), images.shape[1] // self.patch
        patches = images.reshape(count, side, self.patch, side, -1).swapaxes(2, 3)
        x = Linear(width, name="projection")(patches.reshape(count, side * side, -1))
        positions = self.param("positions", small, (self.grid, self.grid, width))
        resize = _bicubic(self.grid, side)
        x += jnp.einsum("ai,bj,ijd->abd", resize, resize, positions).reshape(-1, width)
        first = jnp.broadcast_to(self.param("class_token", small, (width,)), (count, 1, width))
        return jnp.concatenate([first, x], axis=1), jnp.zeros((1, 1, 1, 1))


def _bicubic(old: int, new: int) -> NDArray:
    """The matrix `[new, old]` of the resizing in pretraining. `jax.image` has another kernel."""
    centers = (np.arange(new) + 0.5) * old / new - 0.5
    taps = np.floor(centers).astype(int)[:, None] + np.arange(-1, 3)
    t = np.abs(taps - centers[:, None])
    weights = np.where(t <= 1, (1.25 * t - 2.25) * t * t + 1, -0.75 * (t - 1) * (t - 2) ** 2)
    matrix = np.zeros((new, old), np.float32)
    np.add.at(matrix, (np.arange(new)[:, None], taps.clip(0, old - 1)), weights)
    return matrix


class Frames(nn.Module):
    """The stem for spectrograms, `[N, T, bands]`: two convolutions, which halve the frames.

    Their padding is silence, which Whisper expects after speech, so nothing is hidden.
    """

    shape: Shape
    positions: int

    @nn.compact
    def __call__(self, frames: Array, lengths: Array) -> tuple[Array, Array]:
        x, width = frames, self.shape.width
        for name, stride in (("first", 1), ("second", 2)):
            x = jnp.pad(x, ((0, 0), (1, 1), (0, 0)))
            windows = jnp.concatenate([x[:, :-2], x[:, 1:-1], x[:, 2:]], axis=-1)
            x = gelu(Linear(width, name=name)(windows[:, ::stride]))
        positions = self.param("positions", nn.initializers.normal(0.02), (self.positions, width))
        return x + positions[: x.shape[1]], jnp.zeros((1, 1, 1, 1))


def mean_of_first(states: Array, lengths: Array) -> Array:
    """The mean of the first `lengths` tokens of each row, `[N, D]`."""
    real = jnp.arange(states.shape[1]) < lengths[:, None]
    return jnp.where(real[..., None], states, 0).sum(axis=1) / lengths[:, None]


def unit(x: Array) -> Array:
    """Scales the last axis to length 1."""
    return x / jnp.maximum(jnp.linalg.norm(x, axis=-1, keepdims=True), 1e-12)
