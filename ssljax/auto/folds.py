"""Which labels to hold out."""

import numpy as np
from numpy.typing import NDArray

from ssljax.types import UNLABELED


def deal(labels: NDArray, count: int, seed: int) -> list[NDArray]:
    """Deals the labeled rows out into up to `count` folds, class by class.

    A class's only label is in no fold, so the rows outside any fold hold every class.
    """
    rows = np.random.default_rng([seed, 1]).permutation(np.flatnonzero(labels != UNLABELED))
    rows = rows[np.bincount(labels[rows])[labels[rows]] > 1]
    rows = rows[np.argsort(labels[rows], kind="stable")]
    return [rows[start::count] for start in range(min(count, len(rows)))]


def hidden(labels: NDArray, rows: NDArray) -> NDArray:
    """`labels` without those of `rows`."""
    labels = np.array(labels)
    labels[rows] = UNLABELED
    return labels
