"""The metrics of classes, each with the influence that every row has on it.

A row's influence is how far it pulls the metric, times the number of rows. Influences have a mean
of 0, and the metric varies from sample to sample as their mean does. That gives its interval.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

OF_CLASSES = ("accuracy", "balanced_accuracy", "f1", "roc_auc")
TITLES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "f1": "F1",
    "roc_auc": "ROC AUC",
    "r2": "R²",
}


class Measure(NamedTuple):
    """A metric's `value`, each row's `influence` `[N]`, and that of one more costly `mistake`."""

    value: float
    influence: NDArray
    mistake: float


def accuracy(predicted: NDArray, y: NDArray, weights: NDArray) -> Measure:
    """The share of the rows that are right, by `weights` that have a mean of 1."""
    value = float(np.average(predicted == y, weights=weights))
    return Measure(value, weights * ((predicted == y) - value), 1.0)


def balanced_accuracy(predicted: NDArray, y: NDArray) -> Measure:
    """The mean recall of the classes that occur in `y`."""
    _, own, counts = np.unique(y, return_inverse=True, return_counts=True)
    recalls, worth = np.bincount(own, predicted == y) / counts, len(y) / len(counts) / counts
    influence = worth[own] * ((predicted == y) - recalls[own])
    return Measure(float(recalls.mean()), influence, float(worth.max()))


def f1(predicted: NDArray, y: NDArray, weights: NDArray, counted: NDArray) -> Measure:
    """The mean F1 of those `counted` classes, `bool[C]`, that occur in `y` or in `predicted`."""
    size, right = len(counted), predicted == y
    totals = np.bincount(y, weights, size) + np.bincount(predicted, weights, size)
    counted = counted & (totals > 0)
    if not counted.any():
        return Measure(0.0, np.zeros(len(y)), float(len(y)))
    totals = np.where(counted, totals, np.inf)
    each = 2 * np.bincount(y, weights * right, size) / totals
    worth = len(y) / counted.sum() / totals
    influence = weights * (worth[y] * (2 * right - each[y]) - (worth * each)[predicted])
    mistake = np.max(worth[y] * weights * (2 - each[y]))
    return Measure(float(each[counted].mean()), influence, float(mistake))


def roc_auc(scores: NDArray, y: NDArray) -> Measure:
    """The mean area under the ROC curve of each class against the rest.

    The influences are those of DeLong, DeLong and Clarke-Pearson (1988).

    Args:
        scores: For each class, what ranks its rows first, `[N, C]`.
        y: It must have at least two classes.
    """
    classes, counts = np.unique(y, return_counts=True)
    areas, influence = [], np.zeros(len(y))
    for label in classes:
        own, column = y == label, scores[:, label]
        beats = _share_below(column[~own], column[own])
        beaten = 1 - _share_below(column[own], column[~own])
        areas.append(beats.mean())
        influence[own] += (beats - areas[-1]) / own.mean()
        influence[~own] += (beaten - areas[-1]) / (1 - own.mean())
    # A mistake is a row of the rarest class that is ranked by chance.
    mistake = len(y) / len(classes) / counts.min()
    return Measure(float(np.mean(areas)), influence / len(classes), float(mistake))


def _share_below(others: NDArray, values: NDArray) -> NDArray:
    """The share of `others` that is below each of the `values`. A tie counts half."""
    others = np.sort(others)
    return (others.searchsorted(values) + others.searchsorted(values, "right")) / (2 * len(others))
