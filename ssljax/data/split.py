"""Decides which rows keep their labels, and sets the hidden truth apart from the training data."""

import dataclasses
import zlib

import numpy as np
from numpy.typing import NDArray

from ssljax.data import labels as label_coding
from ssljax.data import scaling
from ssljax.data.dataset import Dataset, check_alike, chunks
from ssljax.types import UNLABELED, Data, InputError


@dataclasses.dataclass(frozen=True)
class Split:
    """A semi-supervised problem, on the host.

    Attributes:
        data: What a learner may see.
        truth: The class of each row of `data`, or -1 where nobody knows it. No learner sees it.
        given: The class that each row of the source kept, or -1, in the source's order.
        classes: The label of each class index, as the user wrote it.
        x_test, y_test: The test rows and their class indices, if there are any.
        source_rows: Where each row of `data` stands in the source.
    """

    data: Data
    truth: NDArray
    given: NDArray
    classes: list[label_coding.Label]
    x_test: NDArray | None
    y_test: NDArray | None
    source_rows: NDArray

    @property
    def x(self) -> NDArray:
        return np.asarray(self.data.x)

    @property
    def labels(self) -> NDArray:
        return np.asarray(self.data.labels)

    def scaled(self, rows: NDArray) -> NDArray:
        """These rows of the data as a model sees them."""
        return np.asarray(self.data.scaling(self.x[rows]))


def split(
    dataset: Dataset, seed: int, labels: int | None = None, unlabeled: int | None = None
) -> Split:
    """Keeps `labels` class-balanced labels, hides the rest, and caps the unlabeled rows."""
    classes = label_coding.classes_in(_labels_of(dataset))
    truth = label_coding.encode(_labels_of(dataset), classes, "y")
    order = np.random.default_rng(seed).permutation(len(truth))
    labels = dataset.default_labels if labels is None else labels
    given = truth if labels is None else _keep_balanced(truth, order, labels, classes)

    rows: slice | NDArray = slice(None)
    if unlabeled is not None:
        rows = np.setdiff1d(order, order[given[order] == UNLABELED][unlabeled:])
    data = as_data(dataset.x[rows], given[rows], len(classes), dataset.words)

    x_test, y_test = dataset.x_test, None
    if x_test is not None and dataset.y_test is not None:
        check_alike(x_test, "x_test", data.x.shape[1:], data.scaling)
        y_test = label_coding.encode(dataset.y_test, classes, "y_test")
        known = y_test != UNLABELED
        x_test, y_test = (x_test[known], y_test[known]) if known.any() else (None, None)
    if dataset.names is not None:
        classes = [dataset.names[int(index)] for index in classes]
    return Split(data, truth[rows], given, classes, x_test, y_test, np.arange(len(given))[rows])


def hold_out(dataset: Dataset, count: int) -> Dataset:
    """Replaces the test set by `count` labeled training rows, always the same ones, to tune on."""
    x, y = dataset.x, _labels_of(dataset)
    index = label_coding.encode(y, label_coding.classes_in(y), "y")
    known = np.random.default_rng(0).permutation(np.flatnonzero(index != UNLABELED))
    # The last label of each class stays in training.
    known = np.delete(known, len(known) - 1 - np.unique(index[known[::-1]], return_index=True)[1])
    if not 0 < count <= len(known):
        raise InputError(f"--validation must be from 1 to {len(known)}, not {count}.")
    held = known[:count]
    kept = np.setdiff1d(np.arange(len(x)), held)
    # The rows have moved, so a prediction for each would no longer line up with the source.
    return dataclasses.replace(
        dataset, x=x[kept], y=y[kept], x_test=x[held], y_test=y[held], own=False, ids=None
    )


def labeled_only(problem: Split) -> Split:
    """The problem without its unlabeled rows. The scaling stays, so that it explains no gain."""
    x, labels = problem.x, problem.labels
    kept = labels != UNLABELED
    data = dataclasses.replace(problem.data, x=x[kept], labels=labels[kept])  # type: ignore[arg-type]
    return dataclasses.replace(
        problem, data=data, truth=labels[kept], source_rows=problem.source_rows[kept]
    )


def checksum(problem: Split) -> str:
    """A CRC-32 of the rows, the labels that are given and hidden, the scaling and the test set."""
    data, crc = problem.data, zlib.crc32(repr(problem.classes).encode())
    arrays = (data.x, data.labels, problem.truth, data.scaling.offset, data.scaling.scale)
    for array in (*arrays, problem.x_test, problem.y_test):
        for _, rows in chunks(np.atleast_1d(array)) if array is not None else ():
            crc = zlib.crc32(np.ascontiguousarray(rows).data, crc)
    return f"{crc:08x}"


def as_data(x: NDArray, labels: NDArray, num_classes: int, words: NDArray | None = None) -> Data:
    """Wraps checked arrays, and measures their scaling. They stay on the host."""
    return Data(x, labels, scaling.measure(x, words), num_classes)  # type: ignore[arg-type]


def _labels_of(dataset: Dataset) -> NDArray:
    if dataset.y is None:
        raise InputError("The data has no array y. Add the labels, with -1 for an unlabeled row.")
    return dataset.y


def _keep_balanced(
    truth: NDArray, order: NDArray, count: int, classes: list[label_coding.Label]
) -> NDArray:
    """Deals labels out to the classes in turn. A class that runs out leaves more to the others."""
    known = order[truth[order] != UNLABELED]
    if not len(classes) <= count <= len(known):
        raise InputError(
            f"--labels={count} is not possible: the data has {len(known):,} labeled rows in "
            f"{len(classes)} classes. Choose from {len(classes)} to {len(known)}."
        )
    by_class = known[np.argsort(truth[known], kind="stable")]
    turn = np.arange(len(by_class)) - np.searchsorted(truth[by_class], truth[by_class])
    kept = by_class[np.argsort(turn, kind="stable")[:count]]
    given = np.full_like(truth, UNLABELED)
    given[kept] = truth[kept]
    return given
