"""Which labels to hold out."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ssljax.data import groups as grouping
from ssljax.data.problem import Problem
from ssljax.types import UNLABELED

FEWEST_HELD_OUT = 10


def stratified_folds(strata: NDArray, groups: NDArray, count: int, seed: int) -> list[NDArray]:
    """Splits the labeled rows into up to `count` folds, each with its share of every class.

    The labeled rows of a group are in one fold. A group is in no fold if holding it out would leave
    a class with no label, so the rows outside any fold hold every class.

    Args:
        strata: The class of each labeled row, and -1 for the others, `int[N]`.
        groups: `int[N]`.
        count: The most folds.
        seed: For the order of the groups.

    Returns:
        The rows of each fold.
    """
    rows = np.random.default_rng([seed, 1]).permutation(np.flatnonzero(strata != UNLABELED))
    rows = rows[~np.isin(groups[rows], groups[rows[_confined(strata[rows], groups[rows])]])]
    # Groups are dealt out class by class. One with several classes counts for the rarest.
    rows = rows[np.argsort(np.bincount(strata[rows])[strata[rows]], kind="stable")]
    _, first, group = np.unique(groups[rows], return_index=True, return_inverse=True)
    turn = np.argsort(np.lexsort((first, strata[rows[first]])))[group]
    order = np.argsort(turn, kind="stable")
    rows, fold = rows[order], turn[order] % count

    # All the groups of a class can still meet in one fold, if they count for other classes.
    stranded = rows[_confined(strata[rows], fold)]
    spared = stranded[np.unique(strata[stranded], return_index=True)[1]]
    held = ~np.isin(groups[rows], groups[spared])
    return [rows[held & (fold == number)] for number in np.unique(fold[held])]


def without_chosen(parts: list[NDArray], chosen: NDArray) -> list[NDArray]:
    """The folds without the rows that were picked for being hard, which are no fair test."""
    return [part[~chosen[part]] for part in parts if not chosen[part].all()]


def crosswise(parts: list[NDArray], judge: Callable[[NDArray, NDArray], NDArray]) -> NDArray:
    """Joins `judge(others, own)` of each fold. Both are masks over the folds' rows, in order."""
    fold = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    return np.concatenate([judge(fold != number, fold == number) for number in range(len(parts))])


def lone_labels(problem: Problem) -> NDArray:
    """The rows that have the only label of their class, `bool[N]`. A group counts as one label.

    They are in no fold, since a model that did not see them could not know their class.
    """
    labeled, lone = problem.labeled, np.zeros(len(problem.y), bool)
    lone[labeled] = _confined(problem.strata[labeled], problem.groups[labeled])
    return lone


def lone_share(problem: Problem, rows: NDArray) -> float:
    """The share of the `lone_labels` among the labeled rows of a mask. A group counts once.

    If those rows are a random sample, it estimates the share of all the rows whose class has no
    label yet (Good 1953).
    """
    weights = grouping.weights(problem.groups[rows])
    return float(np.average(lone_labels(problem)[rows], weights=weights))


def _confined(classes: NDArray, places: NDArray) -> NDArray:
    """The rows whose class occurs in only one place, `bool[M]`."""
    pairs = np.unique(np.stack([classes, places]), axis=1)
    return np.bincount(pairs[0])[classes] == 1
