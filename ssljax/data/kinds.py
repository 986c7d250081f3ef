"""The kinds of data. A kind is decided once, when the data is read, and never from a shape."""

import enum

import numpy as np
from numpy.typing import NDArray

_SAMPLE_ROWS = 200
_SMALL_SIDE = 64
_BACKGROUND_SHARE = 0.3  # Of the pixels, which are nearly black or nearly white.
_PAPER_SHARE = 0.7  # The same in a large image, where a medical scan has a background too.


class Kind(enum.StrEnum):
    """What the arrays that a learner sees stand for. It decides their scaling and augmentation."""

    VECTORS = "vectors"  # Measurements, `[N, D]`.
    EMBEDDINGS = "embeddings"  # A pretrained network's outputs, beside any other columns, `[N, D]`.
    TOKENS = "tokens"  # Whole numbers for a user's own module to embed, `[N, L]`.
    HANDWRITING = "handwriting"  # Small gray shapes on a plain background, `[N, H, W, 1]`.
    PHOTOGRAPHS = "photographs"  # `[N, H, W, channels]`.
    SIGNALS = "signals"  # Other grids, such as spectrograms, `[N, H, W, channels]`.

    @property
    def is_grid(self) -> bool:
        """Whether a row has a height, a width and channels, which a convolution can use."""
        return self in (Kind.HANDWRITING, Kind.PHOTOGRAPHS, Kind.SIGNALS)


def of_images(x: NDArray) -> Kind:
    """Tells handwriting, photographs and other grids apart by their values.

    Args:
        x: `[N, H, W, channels]`.
    """
    sample = x[:: len(x) // _SAMPLE_ROWS + 1]
    height, width, channels = x.shape[1:]
    if (sample != sample[..., :1]).any():
        return Kind.PHOTOGRAPHS if channels in (3, 4) else Kind.SIGNALS
    longer, shorter = max(height, width), min(height, width)
    shades = np.interp(sample, (sample.min(), sample.max()), (0, 1))
    background = max(np.mean(shades < 0.1), np.mean(shades > 0.9))
    if x.dtype == np.uint8:
        drawn = longer <= _SMALL_SIDE or background > _PAPER_SHARE
        return Kind.HANDWRITING if drawn else Kind.PHOTOGRAPHS
    plain = background > _BACKGROUND_SHARE
    small_square = longer <= min(_SMALL_SIDE, 2 * shorter)
    return Kind.HANDWRITING if plain and small_square and sample.max() > 0 else Kind.SIGNALS
