"""The kinds of data. A kind is decided once, when the data is read, and never from a shape."""

import enum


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
