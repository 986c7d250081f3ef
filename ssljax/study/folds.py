"""Which labels to hold out."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ssljax.types import UNLABELED

FEWEST_HELD_OUT = 10


def stratified_folds(strata: NDArray, groups: NDArray, count: int, seed: int) -> list[NDArray]:
    """Splits the labeled rows into up to `count` folds, each with its share of every class.

    A class's only label is in no fold, so the rows outside any fold hold every class.
    """
    rows = np.random.default_rng([seed, 1]).permutation(np.flatnonzero(strata != UNLABELED))
    rows = rows[np.bincount(strata[rows])[strata[rows]] > 1]
    rows = rows[np.argsort(strata[rows], kind="stable")]
    return [rows[start::count] for start in range(min(count, len(rows)))]


def crosswise(parts: list[NDArray], judge: Callable[[NDArray, NDArray], NDArray]) -> NDArray:
    """Joins `judge(others, own)` of each fold. Both are masks over the folds' rows, in order."""
    fold = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    return np.concatenate([judge(fold != number, fold == number) for number in range(len(parts))])
