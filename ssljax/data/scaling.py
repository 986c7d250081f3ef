"""Measures the map from stored values to a model's inputs."""

import numpy as np
from numpy.typing import NDArray

from ssljax.data.dataset import chunks
from ssljax.types import Scaling

_WORD_SCALE = 0.25
_FENCE = 10
_OUTLIER_BOUND = np.float32(30)


def measure(x: NDArray, words: NDArray | None = None) -> Scaling:
    """Images run from 0 to 1, and columns are standardized, apart from those of `words`."""
    offset, scale, bound = (*_image_range(x), None) if x.ndim == 4 else _column_spread(x)
    scale = np.where(scale > np.finfo(np.float32).tiny, scale, 1)
    if words is not None:
        # A text's TF-IDF weights have length 1. Standardizing would blow up the rarest words.
        scale = np.where(words, _WORD_SCALE, scale)
    return Scaling(np.asarray(offset, np.float32), scale.astype(np.float32), bound)  # type: ignore[arg-type]


def _image_range(x: NDArray) -> tuple[NDArray, NDArray]:
    low = np.asarray(x.min(), np.float64)
    return low, x.max() - low


def _column_spread(x: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Each column's mean and standard deviation, and a bound for those with outliers.

    A column of two values is scaled by their gap. A value far outside the middle 80% counts as if
    it were at a fence, since one 9999999 would squeeze all the others into a point.
    """
    low, high = x.min(axis=0), x.max(axis=0)
    lower, upper = np.quantile(x[:: len(x) // 5000 + 1].astype(np.float64), [0.1, 0.9], axis=0)
    reach = np.where(upper > lower, _FENCE * (upper - lower), np.inf)
    lower, upper = lower - reach, upper + reach
    mean = sum(rows.clip(lower, upper).sum(axis=0) for _, rows in chunks(x)) / len(x)
    squares, binary = np.zeros(x.shape[1]), np.ones(x.shape[1], bool)
    for _, rows in chunks(x):
        squares += ((rows.clip(lower, upper) - mean) ** 2).sum(axis=0)
        binary &= ((rows == low) | (rows == high)).all(axis=0)
    scale = np.where(binary, high.astype(np.float64) - low, np.sqrt(squares / len(x)))
    return mean, scale, np.where((low < lower) | (high > upper), _OUTLIER_BOUND, np.float32("inf"))  # type: ignore[return-value]
