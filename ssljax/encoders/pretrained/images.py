"""Embeds images with DINOv2 or a ViT."""

import dataclasses
from typing import Any, ClassVar, Self

import jax.numpy as jnp
import numpy as np
from jax import Array
from PIL import Image, ImageOps

from ssljax.data.pictures import decode
from ssljax.encoders.pretrained.checkpoint import Checkpoint, reading
from ssljax.encoders.pretrained.stream import Row
from ssljax.encoders.pretrained.transformer import Transformer, unit
from ssljax.types import PyTree


@dataclasses.dataclass(frozen=True)
class ImageEmbedder:
    """An image encoder, with the size and normalization that its own files give.

    An embedding has two halves of equal length. The last block's class token tells objects apart.
    The mean of the tokens two thirds of the way up tells textures apart, such as kinds of land.

    Attributes:
        side: Images are resized to a square of this many pixels.
        patch: The side of a patch, in pixels.
        crop: Whether that square is cut from the middle. If not, the image is squeezed into it.
        mean: Of each channel, on a scale from 0 to 1. `deviation` likewise.
        deep_range: Black and white in files of more than 8 bits.
    """

    noun: ClassVar[str] = "images"

    checkpoint: Checkpoint
    side: int
    patch: int
    crop: bool
    mean: tuple[float, ...]
    deviation: tuple[float, ...]
    deep_range: tuple[float, float] | None = None

    @classmethod
    def of(cls, checkpoint: Checkpoint, deep_range: tuple[float, float] | None = None) -> Self:
        """Reads the model's settings."""
        with reading(checkpoint):
            settings = checkpoint.required("preprocessor_config.json")
            crop, patch = bool(settings.get("do_center_crop")), checkpoint.settings()["patch_size"]
            size = settings["crop_size" if crop else "size"]
            side = min(size.values()) if isinstance(size, dict) else size
            mean, deviation = (0.0,), (1.0,)
            if settings.get("do_normalize", True):
                mean, deviation = tuple(settings["image_mean"]), tuple(settings["image_std"])
            return cls(checkpoint, side // patch * patch, patch, crop, mean, deviation, deep_range)

    def prepare(self, item: Any) -> Row:
        image, size = decode(item, self.side, self.deep_range), (self.side, self.side)
        resize = ImageOps.fit if self.crop else Image.Image.resize
        pixels = np.asarray(resize(image, size, Image.Resampling.BICUBIC))
        return Row(pixels, length=self.side, tokens=(self.side // self.patch) ** 2)

    def forward(self, network: Transformer, params: PyTree, x: Array, lengths: Array) -> Array:
        x = (x / 255 - jnp.array(self.mean)) / jnp.array(self.deviation)
        states = network.states(params, x, lengths)
        halves = unit(states[-1][:, 0]), unit(states[0].mean(axis=1))
        return jnp.concatenate(halves, axis=1) * 2**-0.5
