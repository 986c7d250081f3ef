"""Images as their own pixels, shrunk to a size that a small network can learn from."""

import collections
import dataclasses
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ssljax.data import kinds, pictures
from ssljax.data.dataset import Features, Files
from ssljax.data.kinds import Kind
from ssljax.types import InputError

_LONGEST_SIDE = 32
_SHORTEST_SIDE = 4
_SAMPLE = 50
_LEAST_CONTRAST = 4
_THREADS = 4


@dataclasses.dataclass(frozen=True)
class Pixels:
    """The encoder that resizes images to one size.

    Attributes:
        size: The width and the height.
        mode: `RGB`, or `L` for gray.
        deep_range: Black and white in the training images of more than 8 bits, if it had any.
        kind: What the images show.
        deep_color: Whether `deep_range` applies to color images too. In format 1 it does not.
    """

    size: tuple[int, int]
    mode: str
    deep_range: tuple[float, float] | None
    kind: Kind
    deep_color: bool = True

    @classmethod
    def fit(cls, files: Files) -> Self:
        """Chooses the commonest size, shrunk to 32 pixels at most, and gray if no image has color.

        Args:
            files: The training images.

        Returns:
            The encoder.
        """
        sample = files.items[:: len(files) // _SAMPLE + 1]
        sizes = collections.Counter(pictures.decode(item).size for item in sample)
        width, height = sizes.most_common(1)[0][0]
        shrink = min(_LONGEST_SIDE / max(width, height), 1)
        size = (
            max(round(width * shrink), _SHORTEST_SIDE),
            max(round(height * shrink), _SHORTEST_SIDE),
        )
        color = cls(size, "RGB", pictures.deep_range(files.items), Kind.PHOTOGRAPHS)
        # Most color shows in the sample. Gray is chosen only once every image has been seen.
        for items in (sample, files.items):
            x = color._pixels(items)
            if (x != x[..., :1]).any() and np.ptp(x) >= _LEAST_CONTRAST:
                return color
        if np.ptp(x) < _LEAST_CONTRAST:
            raise InputError("The images are blank. Stretch their values from 0 to 255.")
        return dataclasses.replace(color, mode="L", kind=kinds.of_images(x[..., :1]))

    @property
    def unscaled(self) -> None:
        """All pixels are scaled alike."""
        return None

    def encode(self, rows: Files) -> Features:
        """The pixels, `uint8[N, H, W, channels]`."""
        colors = "gray" if self.mode == "L" else "in color"
        note = f"Read {len(rows):,} images as {self.size[0]}×{self.size[1]}, {colors}"
        return Features(self._pixels(rows.items), notes=[note])

    def _pixels(self, items: Sequence[Any]) -> NDArray:
        def shrunk(item: Any) -> NDArray:
            image = pictures.decode(item, 4 * max(self.size), self.deep_range, self.deep_color)
            resized = image.convert(self.mode).resize(self.size, Image.Resampling.BICUBIC)
            return np.atleast_3d(np.asarray(resized))

        with ThreadPoolExecutor(_THREADS) as pool:
            return np.stack(list(pool.map(shrunk, items)))
