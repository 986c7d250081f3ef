"""Decides which rows keep their labels, and sets the hidden truth apart from the training data."""

import dataclasses

import numpy as np
from numpy.typing import NDArray

from ssljax.data import groups
from ssljax.data.dataset import Dataset
from ssljax.data.problem import Problem
from ssljax.data.tasks import Classification, Regression, Task
from ssljax.data.units import Units
from ssljax.types import UNLABELED, InputError


def split(
    dataset: Dataset[NDArray], seed: int, labels: int | None = None, unlabeled: int | None = None
) -> Problem:
    """Makes a semi-supervised problem of an encoded data set.

    Args:
        dataset: Its rows are an array.
        seed: Picks the rows that keep their label, and the unlabeled rows to use.
        labels: How many labels to keep, balanced over the classes. The others are hidden.
        unlabeled: The most unlabeled rows to use.
    """
    truth, task = _labels_and_task(dataset)
    order = np.random.default_rng(seed).permutation(len(truth))
    count = dataset.default_labels if labels is None else labels
    y = truth.copy()
    if count is not None:
        y[np.setdiff1d(order, _balanced_rows(task.strata(truth), order, count))] = task.unknown
    labeled = task.strata(y) != UNLABELED
    if isinstance(task, Regression):
        task = Regression.of(y)  # The hidden values must not show in the standardization.

    rows: slice | NDArray = slice(None)
    if unlabeled is not None:
        rows = np.setdiff1d(order, order[~labeled[order]][unlabeled:])
    x, units = dataset.x[rows], _units(dataset, rows)
    x_test, y_test = dataset.x_test, dataset.y_test
    if x_test is not None and y_test is not None:
        units.require_alike(x_test, "x_test", x.shape[1:])
        known = task.strata(y_test) != UNLABELED
        x_test, y_test = (x_test[known], y_test[known]) if known.any() else (None, None)
    given_groups = None if dataset.groups is None else dataset.groups[rows]
    return Problem(
        x=x,
        y=y[rows],
        truth=truth[rows],
        task=task,
        units=units,
        groups=groups.find(x, labeled[rows], units.scale, given_groups),
        source_rows=np.arange(len(y))[rows],
        x_test=x_test,
        y_test=y_test,
        views=getattr(dataset.encoder, "views", ()),
        encoder=dataset.encoder,
    )


def hold_out(dataset: Dataset[NDArray], count: int) -> Dataset[NDArray]:
    """Replaces the test set by `count` labeled training rows, always the same ones, to tune on.

    The other rows of their groups are held out with them.
    """
    y, task = _labels_and_task(dataset)
    strata = task.strata(y)
    known = np.random.default_rng(0).permutation(np.flatnonzero(strata != UNLABELED))
    group = groups.find(dataset.x, strata != UNLABELED, _units(dataset).scale, dataset.groups)
    # The last label of each class stays in training, and so does its group.
    last = known[::-1][np.unique(strata[known[::-1]], return_index=True)[1]]
    known = known[~np.isin(group[known], group[last])]
    if not 0 < count <= len(known):
        raise InputError(f"`validation` must be from 1 to {len(known)}, not {count}.")
    # Whole groups are taken in the order of their first rows, until there are enough rows.
    _, first, member = np.unique(group[known], return_index=True, return_inverse=True)
    turn = first[member]
    held = known[turn <= np.sort(turn)[count - 1]]
    kept = np.flatnonzero(~np.isin(group, group[held]))
    # The rows have moved, so a prediction for each would no longer line up with the source.
    return dataclasses.replace(
        dataset,
        x=dataset.x[kept],
        y=y[kept],
        x_test=dataset.x[held],
        y_test=y[held],
        groups=None if dataset.groups is None else dataset.groups[kept],
        own=False,
        ids=None,
    )


def _labels_and_task(dataset: Dataset[NDArray]) -> tuple[NDArray, Task]:
    assert dataset.y is not None, "Rows to predict are never split."
    if dataset.task != Regression.name:
        return dataset.y.astype(np.int32), Classification(tuple(dataset.names or ()))
    if (count := int(np.sum(~np.isnan(dataset.y)))) < 2:
        raise InputError(f"The labels have a value for {count} sample(s). Give at least two.")
    return dataset.y.astype(np.float64), Regression.of(dataset.y)


def _units(dataset: Dataset[NDArray], rows: slice | NDArray = slice(None)) -> Units:
    assert dataset.encoder is not None, "Encode the data set first."
    return Units.measure(dataset.x[rows], dataset.encoder.kind, dataset.encoder.unscaled)


def _balanced_rows(strata: NDArray, order: NDArray, count: int) -> NDArray:
    """Takes a labeled row from each class in turn. One that runs out leaves more to the others."""
    known = order[strata[order] != UNLABELED]
    fewest = max(len(np.unique(strata[known])), 2)
    if not fewest <= count <= len(known):
        raise InputError(
            f"`labels={count}` is not possible: the data has {len(known):,} labeled rows, and each "
            f"class needs a label. Choose from {fewest} to {len(known)}."
        )
    by_class = known[np.argsort(strata[known], kind="stable")]
    turn = np.arange(len(by_class)) - np.searchsorted(strata[by_class], strata[by_class])
    return by_class[np.argsort(turn, kind="stable")[:count]]
