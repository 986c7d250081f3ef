"""Embeds text with a BERT-style sentence encoder."""

import dataclasses
import functools
import json
from typing import Any, ClassVar, Self

import jax.numpy as jnp
import numpy as np
from jax import Array

from ssljax.encoders.pretrained.checkpoint import Checkpoint, reading
from ssljax.encoders.pretrained.families import first_position
from ssljax.encoders.pretrained.stream import Row, padded
from ssljax.encoders.pretrained.transformer import Transformer, mean_of_first, unit
from ssljax.types import InputError, PyTree

_POOLINGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
}
# No token is this long, so the rest of a huge text need not be tokenized to be dropped.
_CHARACTERS_A_TOKEN = 100


@dataclasses.dataclass(frozen=True)
class TextEmbedder:
    """A sentence encoder, with the pooling and normalization that its own files give.

    Attributes:
        max_tokens: A longer text is cut to its beginning.
        pooling: How the tokens become one vector: `mean`, `max` or `cls`. Several are joined.
        normalize: Whether the vector is scaled to length 1.
    """

    noun: ClassVar[str] = "texts"

    checkpoint: Checkpoint
    max_tokens: int
    pooling: tuple[str, ...]
    normalize: bool

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> Self:
        """Reads the model's settings. A plain BERT, which has none, gets the mean of its tokens."""
        with reading(checkpoint):
            config = checkpoint.settings()
            modules = checkpoint.settings("modules.json")
            steps = {module["type"].rpartition(".")[2]: module["path"] for module in modules}
            pooling = ["mean"]
            if "Pooling" in steps:
                pooling = _pooling(checkpoint.settings(f"{steps['Pooling']}/config.json"))
            limit = config["max_position_embeddings"] - first_position(config)
            wanted = checkpoint.settings("sentence_bert_config.json").get("max_seq_length")
        unknown = {*steps, *pooling} - {"Transformer", "Pooling", "Normalize", *_POOLINGS.values()}
        if unknown:
            raise InputError(
                f"The encoder {checkpoint.name} has the step {min(unknown)}, which is not "
                "supported. Name an `encoder` that pools by the mean, the maximum or the first "
                "token, and has no layer after that."
            )
        _tokenizer(checkpoint)  # A missing one is refused before the weights are downloaded.
        return cls(
            checkpoint,
            max_tokens=min(wanted or limit, limit),
            pooling=tuple(pooling),
            normalize="Normalize" in steps,
        )

    def prepare(self, item: str) -> Row:
        text = item[: _CHARACTERS_A_TOKEN * self.max_tokens].encode(errors="replace").decode()
        ids, remark = list(_tokenizer(self.checkpoint).encode(text).ids), ""
        if len(ids) > self.max_tokens:
            ids[self.max_tokens - 1 : -1] = []  # The closing token stays.
            remark = f"Cut to the first {self.max_tokens} tokens"
        values = padded(np.array(ids, np.int32), self.max_tokens)
        return Row(values, length=len(ids), tokens=len(values), remark=remark)

    def forward(self, network: Transformer, params: PyTree, x: Array, lengths: Array) -> Array:
        states = network.states(params, x, lengths)[-1]
        real = jnp.arange(x.shape[1]) < lengths[:, None]
        pooled = {
            "cls": states[:, 0],
            "max": jnp.where(real[..., None], states, -jnp.inf).max(axis=1),
            "mean": mean_of_first(states, lengths),
        }
        vectors = jnp.concatenate([pooled[name] for name in self.pooling], axis=1)
        return unit(vectors) if self.normalize else vectors


def _pooling(config: dict[str, Any]) -> list[str]:
    """sentence-transformers writes either the modes' names, or a switch for each."""
    if modes := config.get("pooling_mode"):
        return [modes] if isinstance(modes, str) else modes
    chosen = sorted(key for key, on in config.items() if key.startswith("pooling_mode_") and on)
    if not chosen:
        raise KeyError("a pooling mode")
    return [_POOLINGS.get(key, key) for key in chosen]


@functools.lru_cache(maxsize=1)
def _tokenizer(checkpoint: Checkpoint) -> Any:
    import tokenizers

    with reading(checkpoint):
        settings = json.loads(checkpoint.tokenizer().read_bytes())
        settings.update(padding=None, truncation=None)
        tokenizer: Any = tokenizers.Tokenizer.from_str(json.dumps(settings))
        # tokenizers 1.0 encodes only after this step. transformers still installs 0.x.
        return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
