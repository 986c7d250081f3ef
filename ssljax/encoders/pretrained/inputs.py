"""The encoders for fine-tuning, which give a pretrained network's inputs, and not its outputs."""

import dataclasses
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import numpy as np

from ssljax.data.dataset import Features, Files
from ssljax.data.kinds import Kind
from ssljax.data.limits import require_within
from ssljax.data.pictures import decode
from ssljax.encoders.pretrained.checkpoint import Checkpoint
from ssljax.encoders.pretrained.images import ImageEmbedder
from ssljax.encoders.pretrained.text import TextEmbedder
from ssljax.types import InputError

_SAMPLE = 200
_MOST_TOKENS = 128


@dataclasses.dataclass(frozen=True)
class TokenIds:
    """The tokens of a table's text, `int32[N, length]`. Each is its id plus 1, and 0 is padding."""

    embedder: TextEmbedder
    column: str
    length: int
    kind: Kind = Kind.TOKENS
    unscaled = None

    @classmethod
    def fit(cls, embedder: TextEmbedder, column: str, texts: list[str]) -> Self:
        """Chooses a length that holds 19 texts in 20 whole, up to 128 tokens."""
        lengths = [embedder.prepare(text).length for text in texts[:: len(texts) // _SAMPLE + 1]]
        return cls(embedder, column, min(int(np.quantile(lengths, 0.95)), _MOST_TOKENS))

    @property
    def checkpoint(self) -> Checkpoint:
        return self.embedder.checkpoint

    def encode(self, rows: Any) -> Features:
        cut = dataclasses.replace(self.embedder, max_tokens=self.length)
        x = np.zeros((len(rows), self.length), np.int32)
        for ids, row in zip(x, map(cut.prepare, rows.texts(self.column)), strict=True):
            ids[: row.length] = row.values[: row.length] + 1
        return Features(x, notes=[f"Read the column {self.column!r} as up to {self.length} tokens"])


@dataclasses.dataclass(frozen=True)
class SquarePixels:
    """Images as squares of `embedder.side` pixels. The model resizes them after augmentation."""

    embedder: ImageEmbedder
    kind: Kind = Kind.PHOTOGRAPHS
    unscaled = None

    @classmethod
    def fit(cls, embedder: ImageEmbedder, files: Files) -> Self:
        """Stores images no larger than they are, and no larger than the network takes them."""
        sample = files.items[:: len(files) // _SAMPLE + 1]
        side = int(np.median([min(decode(item, embedder.side).size) for item in sample]))
        return cls(dataclasses.replace(embedder, side=min(side, embedder.side)))

    @property
    def checkpoint(self) -> Checkpoint:
        return self.embedder.checkpoint

    def encode(self, rows: Files) -> Features:
        side = self.embedder.side
        require_within(3 * side**2 * len(rows), "bytes of unpacked arrays", "The data")
        with ThreadPoolExecutor(4) as pool:
            x = np.stack([row.values for row in pool.map(self.embedder.prepare, rows.items)])
        return Features(x, notes=[f"Read {len(x):,} images as {side}×{side}"])


def in_place_of(embedding: Any, rows: Any) -> TokenIds | SquarePixels:
    """Turns an encoder that gives a network's embeddings into one that gives its inputs."""
    if isinstance(embedding.embedder, ImageEmbedder):
        return SquarePixels.fit(embedding.embedder, rows)
    if not isinstance(embedding.embedder, TextEmbedder):
        raise InputError("`finetune` takes text or images, and these are sounds. Leave it out.")
    column, *others = dict.fromkeys(embedding.feature_columns)
    if others:
        raise InputError(
            f"`finetune` reads one column of text, and the table also has {others[0]!r}. Drop the "
            "other columns, or leave it out."
        )
    return TokenIds.fit(embedding.embedder, column, rows.texts(column))
