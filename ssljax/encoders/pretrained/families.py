"""The supported architectures: how each one's config and tensors map onto `Transformer`."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import NDArray

from ssljax.encoders.pretrained.checkpoint import Checkpoint, locate, reading
from ssljax.encoders.pretrained.transformer import (
    Frames,
    Patches,
    Shape,
    Transformer,
    Words,
)
from ssljax.types import InputError, PyTree

Config = dict[str, Any]


class Tensors:
    """The tensors of open safetensors files, read one at a time.

    A name may carry the prefix of a model with a head, such as `bert.`.
    """

    def __init__(self, files: list[Any]) -> None:
        self._places = {}
        for file in files:
            for key in file.keys():  # noqa: SIM118
                name = key.replace("Norm.gamma", "Norm.weight").replace("Norm.beta", "Norm.bias")
                self._places[name] = file, key
                self._places.setdefault(name.partition(".")[2], (file, key))

    def __contains__(self, name: str) -> bool:
        return name in self._places

    def __getitem__(self, name: str) -> NDArray:
        file, key = self._places[name]
        return np.asarray(file.get_tensor(key), np.float32)

    def norm(self, name: str) -> dict[str, NDArray]:
        return {"scale": self[f"{name}.weight"], "bias": self[f"{name}.bias"]}

    def linear(self, name: str, scale: NDArray | float = 1.0) -> dict[str, NDArray]:
        """A dense layer, or a convolution as one on patches. `scale` multiplies its outputs."""
        weight = self[f"{name}.weight"]
        kernel = np.moveaxis(weight, 1, -1).reshape(len(weight), -1).T
        bias = self[f"{name}.bias"] if f"{name}.bias" in self else np.zeros(len(weight), np.float32)
        return {"kernel": kernel * scale, "bias": bias * scale}


def first_position(config: Config) -> int:
    """All text models but BERT count positions from just after the padding token's id."""
    return 0 if config["model_type"] == "bert" else config.get("pad_token_id", 1) + 1


def _words(config: Config, shape: Shape, tensors: Tensors) -> tuple[nn.Module, PyTree]:
    params = {
        "words": tensors["embeddings.word_embeddings.weight"],
        "positions": tensors["embeddings.position_embeddings.weight"][first_position(config) :],
    }
    relative = config["model_type"] == "mpnet"
    if relative:
        params["distances"] = tensors["encoder.relative_attention_bias.weight"]
    else:
        params["positions"] += tensors["embeddings.token_type_embeddings.weight"][0]
    return Words(shape, len(params["words"]), len(params["positions"]), relative), params


def _patches(config: Config, shape: Shape, tensors: Tensors) -> tuple[nn.Module, PyTree]:
    positions = tensors["embeddings.position_embeddings"][0]
    grid = config["image_size"] // config["patch_size"]
    params = {
        "projection": tensors.linear("embeddings.patch_embeddings.projection"),
        "positions": positions[1:].reshape(grid, grid, shape.width),
        "class_token": tensors["embeddings.cls_token"][0, 0] + positions[0],
    }
    return Patches(shape, config["patch_size"], grid), params


def _frames(config: Config, shape: Shape, tensors: Tensors) -> tuple[nn.Module, PyTree]:
    params: dict[str, Any] = {
        "first": tensors.linear("encoder.conv1"),
        "second": tensors.linear("encoder.conv2"),
        "positions": tensors["encoder.embed_positions.weight"],
    }
    return Frames(shape, len(params["positions"])), params


@dataclasses.dataclass(frozen=True)
class Family:
    """Where an architecture keeps each part of `Transformer`.

    Attributes:
        medium: What it embeds.
        stem: Builds the stem and its parameters.
        norm: The layer norm outside the blocks.
        block: The prefix of a block's names, before its number.
        attention: The query, key, value and output layers.
        mlp: The two layers of the MLP.
        norms: The norms of the attention and of the MLP.
        scales: DINOv2's factors on the two branches, which are folded into their last layers.
    """

    medium: str
    stem: Callable[[Config, Shape, Tensors], tuple[nn.Module, PyTree]]
    norm: str
    block: str
    attention: tuple[str, ...]
    mlp: tuple[str, str]
    norms: tuple[str, str]
    scales: tuple[str, ...] = ()


_ROLES = ("query", "key", "value")
_BERT = Family(
    medium="text",
    stem=_words,
    norm="embeddings.LayerNorm",
    block="encoder.layer",
    attention=(*(f"attention.self.{role}" for role in _ROLES), "attention.output.dense"),
    mlp=("intermediate.dense", "output.dense"),
    norms=("attention.output.LayerNorm", "output.LayerNorm"),
)
_VIT = Family(
    medium="image",
    stem=_patches,
    norm="layernorm",
    block="encoder.layer",
    attention=(*(f"attention.attention.{role}" for role in _ROLES), "attention.output.dense"),
    mlp=("intermediate.dense", "output.dense"),
    norms=("layernorm_before", "layernorm_after"),
)
FAMILIES = {
    "bert": _BERT,
    "roberta": _BERT,
    "xlm-roberta": _BERT,
    "mpnet": dataclasses.replace(
        _BERT,
        attention=tuple(f"attention.attn.{role}" for role in "qkvo"),
        norms=("attention.LayerNorm", "output.LayerNorm"),
    ),
    "vit": _VIT,
    "dinov2": dataclasses.replace(
        _VIT,
        mlp=("mlp.fc1", "mlp.fc2"),
        norms=("norm1", "norm2"),
        scales=("layer_scale1.lambda1", "layer_scale2.lambda1"),
    ),
    "whisper": Family(
        medium="sound",
        stem=_frames,
        norm="encoder.layer_norm",
        block="encoder.layers",
        attention=tuple(f"self_attn.{role}_proj" for role in ("q", "k", "v", "out")),
        mlp=("fc1", "fc2"),
        norms=("self_attn_layer_norm", "final_layer_norm"),
    ),
}
# Settings that change the computation, and the one value of each that `Transformer` implements.
_IMPLEMENTED = {
    "hidden_act": "gelu",
    "activation_function": "gelu",
    "position_embedding_type": "absolute",
    "use_swiglu_ffn": False,
    "is_decoder": False,
    "num_channels": 3,
}


def find(name: str, medium: str) -> Checkpoint:
    """The model with this Hugging Face name or in this folder, if it embeds `medium`."""
    checkpoint = locate(name)
    if (found := _family(checkpoint).medium) != medium:
        raise InputError(
            f"The encoder {name} is for {found} data, and this is {medium} data. Name another "
            "`encoder`, or leave it out."
        )
    return checkpoint


def width(checkpoint: Checkpoint) -> int:
    """The length of a token's hidden state."""
    with reading(checkpoint):
        config = checkpoint.settings()
        return int(config.get("d_model") or config["hidden_size"])


def _family(checkpoint: Checkpoint) -> Family:
    """The model's architecture. One that is not supported is refused before its download."""
    with reading(checkpoint):
        config = checkpoint.settings()
        name = config.get("model_type", "unknown")
    if "auto_map" in config:
        problem = f"has the architecture {name} with code of its own, which is never run"
    elif name not in FAMILIES:
        problem = f"has the architecture {name}, which is not supported"
    elif odd := [key for key, value in _IMPLEMENTED.items() if config.get(key, value) != value]:
        problem = f"is a {name} with {odd[0]}={config[odd[0]]}, which is not supported"
    else:
        return FAMILIES[name]
    raise InputError(
        f"The encoder {checkpoint.name} {problem}. Name an `encoder` of one of these: "
        f"{', '.join(FAMILIES)}."
    )


@functools.lru_cache(maxsize=1)
def load(checkpoint: Checkpoint) -> tuple[Transformer, PyTree]:
    """The network, and its pretrained parameters on the default device."""
    from safetensors import safe_open

    family, config = _family(checkpoint), checkpoint.settings()
    with reading(checkpoint), contextlib.ExitStack() as files:
        tensors = Tensors([files.enter_context(safe_open(p, "np")) for p in checkpoint.weights()])
        depth = config.get("encoder_layers") or config["num_hidden_layers"]
        layers = [_block(family, tensors, f"{family.block}.{i}.") for i in range(depth)]
        shape = Shape(
            width=width(checkpoint),
            heads=config.get("encoder_attention_heads") or config["num_attention_heads"],
            hidden=len(layers[0]["up"]["bias"]),
            epsilon=config.get("layer_norm_eps", 1e-5),
            norm_first=family.medium != "text",
        )
        if shape.width % shape.heads or len(layers[0]["out"]["bias"]) != shape.width:
            raise ValueError("config.json does not fit the weights")
        stem, stem_params = family.stem(config, shape, tensors)
        params = {"stem": stem_params, "norm": tensors.norm(family.norm)}
    stages: tuple[int, ...] = (depth,)
    if family.medium == "image":
        # An image's embedding reads the patches two thirds of the way up, then the class token.
        params["last"], middle = layers.pop(), 2 * depth // 3
        stages = tuple(count for count in (middle, depth - 1 - middle) if count)
    for number, count in enumerate(stages):
        params[f"stage_{number}"] = jax.tree.map(lambda *parts: np.stack(parts), *layers[:count])
        del layers[:count]
    network = Transformer(stem, shape, stages, first_only="last" in params)
    return network, jax.tree.map(jnp.asarray, params)


def _block(family: Family, tensors: Tensors, prefix: str) -> PyTree:
    query, key, value, out, up, down = (prefix + name for name in family.attention + family.mlp)
    out_scale, down_scale = [tensors[prefix + name] for name in family.scales] or (1.0, 1.0)
    return {
        "query": tensors.linear(query),
        "key": tensors.linear(key),
        "value": tensors.linear(value),
        "out": tensors.linear(out, out_scale),
        "up": tensors.linear(up),
        "down": tensors.linear(down, down_scale),
        "attention_norm": tensors.norm(prefix + family.norms[0]),
        "mlp_norm": tensors.norm(prefix + family.norms[1]),
    }
