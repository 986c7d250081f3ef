"""From held-out labels to the `trusted` column, and to a regression's `lower` and `upper`."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ssljax import select
from ssljax.data import groups
from ssljax.data.kinds import Kind
from ssljax.data.problem import Problem
from ssljax.data.tasks import Classification
from ssljax.run.history import HeldOut
from ssljax.run.trust import Trust, any_of
from ssljax.study import coverage, folds, thresholds
from ssljax.study.comparison import Comparison, Questions
from ssljax.study.resemblance import Resemblance
from ssljax.types import UNLABELED

# Beside a kind of row that has no labels lie stragglers of that kind, and they are the least sure.
_FLOOR_IF_UNLIKE = 0.1

# How the trust came about: the entry `trust` of `result.json`.
Basis = dict[str, Any]


def find(
    comparison: Comparison, problem: Problem, outputs: NDArray, questions: Questions
) -> tuple[Trust, Basis]:
    """What the held-out labels show about the run, whose `outputs` are for every training row."""
    held, max_error = comparison.held_out, questions.max_error
    count = groups.count(problem.groups[held.rows]) if held else 0
    basis: Basis = {
        "max_error": max_error,
        "held_out": count,
        "independent_labels": groups.count(problem.groups[problem.labeled]),
        "resemblance": None,
        "predictions": int(np.sum(~problem.labeled)),
        "covered": None,
    }
    if not isinstance(problem.task, Classification):
        trust, found = Trust(), {"half_width": None}
        if held and count and max_error:
            trust, found = _intervals(problem, held, max_error, questions.seed)
        return trust, basis | found

    basis |= {"guarantee": None, "labels_missing": 0, "threshold": None, "rows": 0}
    basis["untrusted_classes"] = []
    basis["by_class"] = _by_class(problem.task, Trust(), outputs, ~problem.labeled)
    if not max_error:
        return Trust(), basis
    needed = max(select.labels_needed(max_error), folds.FEWEST_HELD_OUT)
    if not held or count < select.labels_needed(max_error):
        return Trust(), basis | {"labels_missing": max(needed - comparison.available, 1)}
    trust, found = _classes(problem, problem.task, held, outputs, max_error, questions.seed)
    return trust, basis | found | {"guarantee": "strict" if questions.strict else "approximate"}


def half_width(errors: NDArray, weights: NDArray, max_error: float) -> float | None:
    """The size that a new row's error exceeds with a probability of at most `max_error`.

    It is the quantile of conformal prediction (Lei et al. 2018), which counts the new row too.

    Args:
        errors: The absolute errors of held-out rows, `[M]`.
        weights: How much of an independent row each is, `[M]`.
        max_error: The share of the true values that may lie outside.

    Returns:
        One of the errors, or None if there are too few.

    Example:
        >>> half_width(np.arange(1.0, 40), np.ones(39), max_error=0.05)
        38.0
    """
    order = np.argsort(errors)
    enough = np.cumsum(weights[order]) >= (1 - max_error) * (weights.sum() + 1) - 1e-9
    return float(errors[order][enough.argmax()]) if enough.any() else None


def _intervals(problem: Problem, held: HeldOut, max_error: float, seed: int) -> tuple[Trust, Basis]:
    errors = abs(problem.task.decide(held.outputs) - problem.y[held.rows])
    width = half_width(errors, groups.weights(problem.groups[held.rows]), max_error)
    if width is None:
        return Trust(), {"half_width": None}
    trust, _, found = _survey(problem, np.ones(1), seed)
    return dataclasses.replace(trust, half_width=width), found | {"half_width": width}


def _classes(
    problem: Problem,
    task: Classification,
    held: HeldOut,
    outputs: NDArray,
    max_error: float,
    seed: int,
) -> tuple[Trust, Basis]:
    # The bound is on the decisions, so its margins are those of the decision rule.
    held = dataclasses.replace(held, outputs=task.scores(held.outputs))
    logits = task.scores(outputs)
    everywhere = np.ones(len(logits), bool)
    class_weights = _sample(problem, held, logits, everywhere).class_weights()
    trust, covered, found = _survey(problem, class_weights, seed)
    if not covered[held.rows].any():
        return trust, found
    sample, floor = _sample(problem, held, logits, covered), 0.0
    if found["resemblance"] == Resemblance.UNLIKE:
        # The trainer's shares are of all the unlabeled rows, and not of the covered ones.
        sample, floor = dataclasses.replace(sample, pool_shares=None), _FLOOR_IF_UNLIKE
    bounds = thresholds.find(sample, max_error, floor, seed)
    if np.isinf(bounds).all():
        return trust, found
    trust = Trust(threshold=float(bounds.min()), arrays={**trust.arrays, "thresholds": bounds})
    return trust, found | {
        "threshold": trust.threshold,
        "rows": int(trust.is_sure(sample.pool).sum()),
        "untrusted_classes": task.as_written(np.flatnonzero(np.isinf(bounds))).tolist(),
        "by_class": _by_class(task, trust, outputs, ~problem.labeled, covered),
    }


def _by_class(
    task: Classification,
    trust: Trust,
    outputs: NDArray,
    unlabeled: NDArray,
    covered: NDArray | bool = False,
) -> list[Basis]:
    """How many of the `unlabeled` rows get each class, and how many of those are trusted."""
    predicted, sure = task.decide(outputs), trust.is_sure(task.scores(outputs))
    bounds = trust.arrays.get("thresholds", np.full(task.num_outputs, np.inf))
    predictions = np.bincount(predicted[unlabeled], minlength=task.num_outputs)
    trusted = np.bincount(predicted[unlabeled & covered & sure], minlength=task.num_outputs)
    return [
        {
            "class": label,
            "predictions": int(predictions[index]),
            "trusted": int(trusted[index]),
            "threshold": float(bound) if np.isfinite(bound) else None,
        }
        for index, (label, bound) in enumerate(zip(task.classes, bounds, strict=True))
    ]


def _survey(problem: Problem, class_weights: NDArray, seed: int) -> tuple[Trust, NDArray, Basis]:
    """The region that the labels cover, the rows inside it, and what was found."""
    measured = problem.kind in (Kind.VECTORS, Kind.EMBEDDINGS)
    strata = np.where(problem.chosen, UNLABELED, problem.strata)
    survey = coverage.survey(problem.scaled, strata, problem.groups, class_weights, measured, seed)
    trust = Trust(arrays={"coverage": vars(survey.coverage), "usual": survey.usual})
    covered = ~any_of(trust.doubts(problem.x, problem.units), len(problem.x))
    found = {
        "resemblance": survey.resemblance and survey.resemblance.value,
        "covered": int(covered[~problem.labeled].sum()),
    }
    return trust, covered, found


def _sample(problem: Problem, held: HeldOut, logits: NDArray, among: NDArray) -> thresholds.Sample:
    """The held-out and the unlabeled rows that are `among` some rows."""
    rows, pool = held.rows[among[held.rows]], among & ~problem.labeled
    return thresholds.Sample(
        logits=held.outputs[among[held.rows]],
        labels=problem.y[rows],
        weights=groups.weights(problem.groups[rows]),
        unseen=folds.lone_share(problem, problem.sampled) * groups.count(problem.groups[held.rows]),
        pool=logits[pool],
        pool_weight=coverage.independent_share(problem.groups[pool]),
        pool_shares=held.shares,
    )
