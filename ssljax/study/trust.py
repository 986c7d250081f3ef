"""From held-out labels to the threshold of the `trusted` column."""

import math
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from ssljax import select
from ssljax.data.problem import Problem
from ssljax.study.folds import FEWEST_HELD_OUT
from ssljax.types import UNLABELED


def calibration_set(
    problem: Problem, rows: NDArray, logits: NDArray, seed: int
) -> tuple[NDArray, NDArray]:
    """The logits and the classes of the held-out `rows`, made as like a random sample as can be.

    A class's only label is never held out, and would be wrong if it were: it counts as a sure
    mistake. Labels that `--labels` balanced are thinned to the shares that their classes had.
    """
    labels, size = problem.y, problem.task.num_outputs
    counts = np.bincount(labels[labels != UNLABELED], minlength=size)
    lone = np.flatnonzero(counts == 1)
    lone = lone[: math.ceil(len(lone) * len(rows) / max(counts[counts > 1].sum(), 1))]
    logits = np.concatenate([logits, 1e6 * np.eye(size)[lone - 1]])
    classes = np.concatenate([labels[rows], lone])
    rarity = np.bincount(problem.truth[problem.truth != UNLABELED], minlength=size) / counts
    kept = np.random.default_rng([seed, 4]).random(len(classes)) < (rarity / rarity.max())[classes]
    return logits[kept], classes[kept]


def find(
    sample: tuple[NDArray, NDArray] | None,
    unlabeled: NDArray,
    max_error: float | None,
    strict: bool,
    available: int,
) -> tuple[float, dict[str, Any]]:
    """The bound on the logit margin, and how it came about.

    Args:
        sample: A `calibration_set`, if any labels were held out.
        unlabeled: The logits of the rows to judge.
        max_error, strict: As in `study.Questions`.
        available: How many labels could be held out.
    """
    found = {"max_error": max_error, "guarantee": None, "held_out": 0, "labels_missing": 0}
    if not max_error:
        return math.inf, found
    needed = select.labels_needed(max_error)
    if sample is None:
        return math.inf, found | {"labels_missing": max(needed, FEWEST_HELD_OUT) - available}
    if (count := len(sample[1])) < needed:
        missing = needed - (available if available < needed else count)
        return math.inf, found | {"labels_missing": missing}
    basis = {"guarantee": "strict" if strict else "approximate", "held_out": count}
    return _threshold(*sample, unlabeled, max_error), found | basis


def _threshold(logits: NDArray, classes: NDArray, unlabeled: NDArray, max_error: float) -> float:
    held_out = np.concatenate([classes, np.full(len(unlabeled), UNLABELED)]).astype(np.int32)
    logits = np.concatenate([logits, unlabeled]).astype(np.float32)
    evidence = select.Evidence(np.full_like(held_out, UNLABELED), logits, held_out=held_out)  # type: ignore[arg-type]
    return max(float(_calibrate(select.Trusted(max_error), evidence)), 0)


@jax.jit
def _calibrate(selector: select.Trusted, evidence: select.Evidence) -> jax.Array:
    return selector.init(jax.random.key(0), evidence)
