"""The encoder of photographs and of sounds."""

import contextlib
import dataclasses
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ssljax.data import pictures
from ssljax.data.dataset import Features, Files
from ssljax.data.kinds import Kind
from ssljax.encoders.pretrained import families, stream
from ssljax.encoders.pretrained.checkpoint import Checkpoint
from ssljax.encoders.pretrained.images import ImageEmbedder
from ssljax.encoders.pretrained.sounds import SILENT, SoundEmbedder
from ssljax.types import InputError

DEFAULTS = {"image": "facebook/dinov2-small", "sound": "openai/whisper-base"}


@dataclasses.dataclass(frozen=True)
class EmbeddedFiles:
    """An embedding for each image or sound.

    Attributes:
        width: The length of an embedding.
    """

    embedder: ImageEmbedder | SoundEmbedder
    width: int
    kind: Kind = Kind.EMBEDDINGS

    @classmethod
    def fit(cls, files: Files, name: str) -> Self:
        """Fits the encoder to the training rows. `auto` picks the model for their medium."""
        checkpoint = families.find(DEFAULTS[files.medium] if name == "auto" else name, files.medium)
        width = families.width(checkpoint)
        if files.medium == "sound":
            return cls(SoundEmbedder.of(checkpoint), width)
        return cls(ImageEmbedder.of(checkpoint, _deep_range(files.items)), 2 * width)

    @property
    def checkpoint(self) -> Checkpoint:
        return self.embedder.checkpoint

    @property
    def unscaled(self) -> NDArray:
        """Marks all the features, whose distances standardizing would distort."""
        return np.ones(self.width, bool)

    @property
    def views(self) -> tuple[slice, ...]:
        """The two halves of an image's embedding, or the whole of a sound's."""
        if isinstance(self.embedder, ImageEmbedder):
            return slice(0, self.width // 2), slice(self.width // 2, self.width)
        return (slice(0, self.width),)

    def encode(self, rows: Files) -> Features:
        """The embeddings, `float32[N, width]`. A silent clip counts as unusual."""
        if isinstance(self.embedder, ImageEmbedder):
            _require_same_scale(rows.items, self.embedder.deep_range)
        embeddings = stream.embed(self.embedder, rows.items)
        note = f"Embedded {len(rows):,} {self.embedder.noun} with {self.checkpoint.name}"
        unusual = {}
        if SILENT in embeddings.remarks:
            unusual["The clip is silent"] = embeddings.remarks[SILENT]
        return Features(embeddings.x, unusual, [note, *embeddings.notes])


def _deep_range(items: Sequence[Any]) -> tuple[float, float] | None:
    """Black and white in the readable images. Embedding reports all the damaged ones at once."""
    ends: list[float] = []
    for item in items:
        with contextlib.suppress(InputError):
            ends += pictures.deep_range([item]) or ()
    return (float(min(ends)), float(max(ends))) if ends else None


def _require_same_scale(items: Sequence[Any], deep_range: tuple[float, float] | None) -> None:
    """Refuses arrays that the training images' range would turn all white or all black."""
    deep = [x for x in items if isinstance(x, np.ndarray) and x.dtype.kind == "f" and x.size]
    if deep_range is None or not deep:
        return
    peak, (black, white) = max(float(x.max()) for x in deep), deep_range
    if peak > white + 8 * (white - black) or (0 < peak <= 1 and white >= 16):
        raise InputError(
            f"The pixels reach {peak:g}, and the training images' {white:g}. Put both on the same "
            "scale."
        )
