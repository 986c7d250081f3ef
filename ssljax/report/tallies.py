"""What the report counts: the mistakes between classes, and the shares of the predictions."""

import itertools
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ssljax.data.arrays import chunks
from ssljax.data.tasks import Classification
from ssljax.report import charts
from ssljax.study.judge import Findings, Outputs

_LISTED_MISTAKES = 10
_MOST_RANGES = 8


class Mistake(NamedTuple):
    """So many `rows` of the class `true` were predicted as another."""

    true: object
    predicted: object
    rows: int


class Share(NamedTuple):
    """A class or a range of values, with its numbers of given labels and of predictions.

    A class also has an `estimate` of its share of all the rows.
    """

    name: object
    labels: int
    predictions: int
    estimate: float | None = None


def confusion(task: Classification, rows: Outputs) -> NDArray:
    """The counts by true class and predicted class, `int[C, C]`."""
    size = task.num_outputs
    return np.bincount(rows.y * size + task.decide(rows.run), minlength=size**2).reshape(size, size)


def mistakes(task: Classification, matrix: NDArray) -> list[Mistake]:
    """The commonest in a confusion matrix."""
    true, predicted = np.nonzero(matrix * ~np.eye(len(matrix), dtype=bool))
    order = np.argsort(-matrix[true, predicted], kind="stable")[:_LISTED_MISTAKES]
    true, predicted = true[order], predicted[order]
    columns = task.as_written(true), task.as_written(predicted), matrix[true, predicted]
    return list(map(Mistake, *(column.tolist() for column in columns)))


def shares(findings: Findings) -> list[Share]:
    """By class with the most predicted first, or by range of values. The rows are the unlabeled."""
    task, labeled = findings.predictor.task, findings.problem.labeled
    if labeled.all():
        return []
    predicted = np.concatenate([task.decide(outputs) for _, outputs in chunks(findings.outputs)])
    given, predicted = findings.problem.y[labeled], predicted[~labeled]
    if isinstance(task, Classification):
        names = task.as_written(np.arange(task.num_outputs)).tolist()
    else:
        edges, names = ranges(predicted, most=_MOST_RANGES)
        given, predicted = np.digitize(given, edges), np.digitize(predicted, edges)
    counts = (np.bincount(each, minlength=len(names)).tolist() for each in (given, predicted))
    if findings.class_shares is None:
        return list(map(Share, names, *counts))
    found = itertools.starmap(Share, zip(names, *counts, findings.class_shares, strict=True))
    return sorted(found, key=lambda share: -share.predictions)


def ranges(values: NDArray, most: int) -> tuple[NDArray, list[str]]:
    """Round edges that cut values into at most so many ranges, and the names of the ranges."""
    low, high = np.quantile(values, [0.05, 0.95])
    edges = charts.round_numbers(low, high, most=most - 1)[: most - 1]
    return edges, range_names([charts.number(edge) for edge in edges])


def range_names(edges: list[str]) -> list[str]:
    """The names of the ranges below, between and above some edges."""
    between = [f"{low} to {high}" for low, high in itertools.pairwise(edges)]
    return [f"under {edges[0]}", *between, f"{edges[-1]} or more"]
