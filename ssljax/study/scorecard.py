"""How well a run does, in all and class by class, with intervals. It is part of `result.json`."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse, stats

from ssljax.data import groups
from ssljax.data.tasks import Classification, Regression
from ssljax.study.judge import Findings, Outputs

_Z = 1.96

Scorecard = dict[str, Any]


def evidence(findings: Findings) -> tuple[str, Outputs] | None:
    """The best rows to score a run on, and their name: `test`, `transductive` or `held_out`."""
    kinds = {"test": findings.test, "transductive": findings.hidden, "held_out": findings.held_out}
    return next(((name, rows) for name, rows in kinds.items() if rows is not None), None)


def of(findings: Findings) -> Scorecard | None:
    """The scores on the `evidence`, or None if there is none. All intervals are of 95%."""
    if (found := evidence(findings)) is None:
        return None
    (name, rows), task = found, findings.predictor.task
    card = {"scored_on": name, "rows": len(rows.y), "metric": task.metric}
    if isinstance(task, Regression):
        return card | of_values(task, rows)
    return card | of_classes(task, rows)


def of_classes(task: Classification, rows: Outputs) -> Scorecard:
    """The metric beside the best that a constant answer scores, and each class's own scores."""
    y, size = rows.y, task.num_outputs
    weights = np.ones(len(y)) if rows.weights is None else rows.weights
    predicted = task.decide(rows.run)
    labels, guesses, found = (
        np.bincount(each, minlength=size) for each in (y, predicted, y[predicted == y])
    )
    recalls = _shares(predicted == y, y, np.ones(len(y)), np.ones(size), rows.groups)
    # One more wrong guess would be a row of another class, and have such a row's weight.
    totals = np.bincount(y, weights, size)
    others = len(y) - labels
    costs = np.divide(totals.sum() - totals, others, out=np.ones(size), where=others > 0)
    precisions = _shares(predicted == y, predicted, weights, costs, rows.groups)
    classes = [
        {"class": name, "rows": int(labels[c]), "found": int(found[c])}
        | {"predicted": int(guesses[c]), "recall": recalls[c], "precision": precisions[c]}
        for c, name in enumerate(task.as_written(np.arange(size)).tolist())
    ]
    if task.metric == "roc_auc" and np.ptp(y) == 0:
        return {"score": None, "constant": None, "classes": classes}
    measure = task.measure(task.metric, rows.run, y, rows.weights)
    (score,) = _estimates(
        values=[measure.value],
        influences=measure.influence / len(y),
        mistakes=[measure.mistake / len(y)],
        owners=np.zeros(len(y), int),
        row_groups=rows.groups,
    )
    constant = _constant_score(task, totals / totals.sum())
    return {"score": score, "constant": constant, "classes": classes}


def of_values(task: Regression, rows: Outputs) -> Scorecard:
    """R², and the error that half of the predictions stay within.

    The interval is a t interval for the logarithm of 1 - R², since squared errors are skewed.
    """
    errors, spreads = task.losses(rows.run, rows.y), (rows.y - rows.y.mean()) ** 2
    card = {"score": None, "constant": 0.0, "median_error": float(np.median(errors**0.5))}
    count = groups.count(rows.groups)
    if count < 2 or not spreads.any():
        return card
    influences = errors / (errors.sum() or 1) - spreads / spreads.sum()
    variance = np.sum(np.bincount(rows.groups, influences) ** 2) * count / (count - 1)
    reach = stats.t.ppf(0.975, count - 1) * np.sqrt(variance)
    value, low, high = (1 - errors.sum() / spreads.sum() * np.exp([0, reach, -reach])).tolist()
    return card | {"score": {"value": value, "low": low, "high": high}}


def _constant_score(task: Classification, shares: NDArray) -> float:
    """The most that giving every row one class can score, if the classes have these shares."""
    counted = task.counted_in_f1 & (shares > 0)
    best = {
        "accuracy": shares.max(),
        "balanced_accuracy": 1 / np.count_nonzero(shares),
        "f1": np.max(counted * 2 * shares / (1 + shares)) / max(counted.sum(), 1),
        "roc_auc": 0.5,
    }
    return float(best[task.metric])


def _shares(
    right: NDArray, classes: NDArray, weights: NDArray, costs: NDArray, row_groups: NDArray
) -> list[dict[str, float] | None]:
    """The share of each class's rows that is right. One more mistake would weigh its `costs`."""
    totals = np.bincount(classes, weights, len(costs))
    totals[totals == 0] = 1
    values = np.bincount(classes, weights * right, len(costs)) / totals
    influences = weights * (right - values[classes]) / totals[classes]
    return _estimates(values, influences, costs / totals, classes, row_groups)


def _estimates(
    values: ArrayLike,
    influences: NDArray,
    mistakes: ArrayLike,
    owners: NDArray,
    row_groups: NDArray,
) -> list[dict[str, float] | None]:
    """Wilson's interval for each of K scores, at the number of rows that its variance implies.

    For a plain share of independent rows, that is their number. Allowing for one more mistake keeps
    a few faultless rows from seeming certain.

    Args:
        values: The scores, from 0 to 1, `[K]`.
        influences: How far each row pulls its score, `[N]`.
        mistakes: How far one more mistake would move each score, `[K]`.
        owners: The score that each row counts for, `int[N]`.
        row_groups: Rows that share one count once, `int[N]`.

    Returns:
        The `value`, `low` and `high` of each score, or None if it has no rows.
    """
    values = np.asarray(values)
    shape = (len(values), row_groups.max() + 1)
    by_group = sparse.csr_array((influences, (owners, row_groups)), shape=shape)
    independent = np.diff(by_group.indptr)
    most = independent.clip(1)
    mistakes = np.asarray(mistakes) * np.bincount(owners, minlength=len(values)).clip(1) / most
    spread = values * (1 - values)
    size = np.minimum((spread + mistakes) / (by_group.power(2).sum(axis=1) + mistakes**2), most)
    center = (size * values + _Z**2 / 2) / (size + _Z**2)
    reach = _Z * np.sqrt(size * spread + _Z**2 / 4) / (size + _Z**2)
    lows, highs = (center - reach).clip(0, values), (center + reach).clip(values, 1)
    return [
        {"value": float(value), "low": float(low), "high": float(high)} if count else None
        for value, low, high, count in zip(values, lows, highs, independent, strict=True)
    ]
