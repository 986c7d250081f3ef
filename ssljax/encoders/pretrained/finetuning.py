"""A pretrained transformer as a model that any gradient method can train."""

import dataclasses
import functools
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ssljax.encoders.pretrained import families
from ssljax.encoders.pretrained.checkpoint import Checkpoint
from ssljax.encoders.pretrained.images import ImageEmbedder
from ssljax.encoders.pretrained.inputs import TokenIds
from ssljax.encoders.pretrained.text import TextEmbedder
from ssljax.encoders.pretrained.transformer import Transformer, mean_of_first, unit
from ssljax.models import Network, layers
from ssljax.types import Data, InputError, PyTree, fixed, pytree, static

_HEAD_ROWS = 256
_COST_OF_A_TOKEN = 1024
_SHARPNESS = 20.0  # Turns a cosine into a logit.


@pytree
class FineTuned(Network):
    """A pretrained transformer whose last `blocks` train, under a linear head.

    The head starts as the cosine to each class's mean, so that the first gradients are small and
    do not undo the pretraining. Only the trained parts are variables. The `frozen` ones are loaded
    from the encoder's files, for a saved model too.

    Attributes:
        resolution: The side to which an image is resized, in pixels.
    """

    name: str = fixed("pretrained")
    architecture: Any = fixed(None)
    embedder: TextEmbedder | ImageEmbedder = dataclasses.field(
        kw_only=True, metadata={"static": True}
    )
    blocks: int = fixed(1)
    resolution: int = static(224, low=1)
    frozen: PyTree = dataclasses.field(default=None, repr=False, compare=False)

    def __post_init__(self) -> None:
        if self.frozen is None:
            object.__setattr__(self, "frozen", _staged(self.embedder.checkpoint, self.blocks)[1])

    @classmethod
    def of(cls, encoder: Any, blocks: int) -> Self:
        """The network that takes this encoder's rows, at the resolution of its pretraining."""
        if isinstance(encoder, TokenIds):
            return cls(embedder=encoder.embedder, blocks=blocks)
        side = ImageEmbedder.of(encoder.checkpoint).side
        return cls(embedder=encoder.embedder, blocks=blocks, resolution=side, grid=True)

    @property
    def smallest_side(self) -> int:
        return 0

    @property
    def takes_tokens(self) -> bool:
        return not self.grid

    def unused_settings(self) -> dict[str, str]:
        unused = {"path": "a pretrained network has one form for every device"}
        return unused if self.grid else unused | {"resolution": "text has none"}

    def init(self, key: Array, data: Data) -> PyTree:
        blocks = jax.tree.map(lambda w: w.astype(jnp.float32), self.frozen["stage_1"])
        # A fixed number of labeled rows, spread evenly. If there are fewer, each occurs repeatedly.
        ranks, count = jnp.cumsum(data.labels >= 0), min(_HEAD_ROWS, len(data.x))
        rows = jnp.searchsorted(ranks, jnp.arange(count) * ranks[-1] // count, side="right")
        pooled = jax.lax.map(
            lambda x: self._pooled(blocks, x[None])[0], data.inputs(rows), batch_size=16
        )
        center = pooled.mean(axis=0)
        head = unit(data.given.target[rows].T @ unit(pooled - center)).T
        if data.values is not None:
            head = jnp.zeros_like(head)
        params = {"blocks": blocks, "head": head, "bias": jnp.zeros(data.num_classes)}
        return {"params": params, "center": center}

    def forward(self, variables: PyTree, keys: Array | None, x: Array) -> tuple[Array, Array]:
        params = variables["params"]
        hidden = unit(self._pooled(params["blocks"], x) - variables["center"])
        hidden = layers.dropout(keys, hidden, self.dropout, stream=0)
        return _SHARPNESS * (hidden @ params["head"] + params["bias"]), hidden

    def predict(self, variables: PyTree, x: Array) -> Array:
        return self.forward(variables, None, x)[0]

    def row_cost(self, variables: PyTree, row_size: int) -> int:
        if isinstance(self.embedder, ImageEmbedder):
            return _COST_OF_A_TOKEN * (self.resolution // self.embedder.patch + 1) ** 2
        return _COST_OF_A_TOKEN * row_size

    def _pooled(self, blocks: PyTree, x: Array) -> Array:
        """The mean of a text's tokens, or an image's class token beside the mean of its tokens."""
        network = _staged(self.embedder.checkpoint, self.blocks)[0]
        params = jax.tree.map(jnp.asarray, {**self.frozen, "stage_1": blocks})
        embedder = self.embedder
        if isinstance(embedder, TextEmbedder):
            # Dropped tokens are 0, like padding, and move to the end.
            ids = jnp.take_along_axis(x, jnp.argsort(x == 0, axis=1, stable=True), axis=1)
            lengths = jnp.maximum((x > 0).sum(axis=1), 1)
            return mean_of_first(network.states(params, (ids - 1).clip(0), lengths)[-1], lengths)
        side = max(self.resolution // embedder.patch, 1) * embedder.patch
        x = jax.image.resize(x, (len(x), side, side, 3), "cubic")
        x = (x - jnp.array(embedder.mean)) / jnp.array(embedder.deviation)
        states = network.states(params, x, None)[-1]
        return jnp.concatenate([states[:, 0], states.mean(axis=1)], axis=1)


@functools.lru_cache(maxsize=1)
def _staged(checkpoint: Checkpoint, blocks: int) -> tuple[Transformer, PyTree]:
    """The pretrained network with its last `blocks` as `stage_1`, and the others as `stage_0`."""
    with jax.ensure_compile_time_eval():
        network, params = families.load(checkpoint)
    params = jax.tree.map(np.asarray, params)
    stages = [params.pop(f"stage_{number}") for number in range(len(network.stages))]
    if "last" in params:
        stages.append(jax.tree.map(lambda w: w[None], params.pop("last")))
    depth = sum(network.stages) + network.first_only
    stacked = jax.tree.map(lambda *w: np.concatenate(w), *stages)
    if not 1 <= blocks <= depth:
        raise InputError(f"`finetune` must be from 1 to {depth}, the blocks of {checkpoint.name}.")
    params["stage_0"] = jax.tree.map(lambda w: w[: depth - blocks], stacked)
    params["stage_1"] = jax.tree.map(lambda w: w[depth - blocks :], stacked)
    return network.clone(stages=(depth - blocks, blocks), first_only=False), params
