"""From held-out labels to a classifier's metric, its calibration and its decision rule."""

import dataclasses

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax, softmax

from ssljax.data.problem import Problem
from ssljax.data.tasks import Classification
from ssljax.run.history import HeldOut
from ssljax.study import shares

_SKEWED = 0.7  # The share of the commonest class above which accuracy says little.
_F1_STRENGTHS = np.linspace(0, 1, 21)


def class_shares(problem: Problem, pool_shares: NDArray | None = None) -> NDArray:
    """Of all the rows, `[C]`. The unlabeled ones have the `pool_shares`, or else the labels'."""
    given = shares.of_labels(problem.y[problem.sampled], problem.task.num_outputs)
    if pool_shares is None:
        return given
    return given + np.mean(~problem.labeled) * (pool_shares - given)


def metric_for(asked: str, class_shares: NDArray) -> str:
    """The metric that counts, where the classes have these shares of all the rows.

    Example:
        >>> metric_for("auto", np.array([0.7, 0.3])), metric_for("auto", np.array([0.71, 0.29]))
        ('accuracy', 'balanced_accuracy')
    """
    if asked != "auto":
        return asked
    return "balanced_accuracy" if is_skewed(class_shares) else "accuracy"


def settled_metric(task: Classification, class_shares: NDArray) -> Classification:
    """The task with that metric, and with the class whose F1 counts."""
    metric = metric_for(task.metric, class_shares)
    last_rarest = len(class_shares) - 1 - int(class_shares[::-1].argmin())
    return dataclasses.replace(task, metric=metric, rarest=last_rarest)


def reason(task: Classification, class_shares: NDArray) -> str | None:
    """Why `auto` picks its metric, as a clause. It is None if the user has named one."""
    if task.metric != "auto":
        return None
    if not is_skewed(class_shares):
        return f"no class is estimated to hold over {_SKEWED:.0%} of the rows"
    commonest, share = task.classes[class_shares.argmax()], class_shares.max()
    return f"the class {commonest!r} is estimated to hold {share:.1%} of the rows"


def needs_held_out(problem: Problem) -> bool:
    """Whether a model is likely to predict other classes once it is calibrated."""
    if not isinstance(problem.task, Classification):
        return False
    return problem.task.metric not in ("auto", "accuracy") or is_skewed(class_shares(problem))


def with_pool_shares(problem: Problem, held: HeldOut, outputs: NDArray) -> HeldOut:
    """Adds the pool's shares if they are shifted, and one class then holds most of the rows.

    Args:
        problem: Its labels.
        held: Outputs for some of them, from a trainer that has not estimated the shares itself.
        outputs: The final model's for every row.
    """
    y, pool = problem.y[held.rows], outputs[~problem.labeled]
    found = shares.estimate(softmax(held.outputs, axis=1), y, softmax(pool, axis=1))
    shifted = not np.array_equal(found, shares.of_labels(y, len(found)))
    if shifted and is_skewed(class_shares(problem, found)):
        return dataclasses.replace(held, shares=found)
    return held


def calibrated(task: Classification, problem: Problem, held: HeldOut) -> Classification:
    """Fits a temperature (Guo et al. 2017), and where one class is common a shift for each class.

    With classes of like size, a shift would mostly be noise, so the likeliest class stays so.
    """
    y, logs = problem.y[held.rows], log_softmax(held.outputs.astype(float), axis=1).clip(-1e6)
    unit, start = logs.std(axis=1).mean() or 1.0, shares.of_labels(y, task.num_outputs)
    skewed = is_skewed(class_shares(problem, held.shares))
    power, shift = shares.calibration(
        logs / unit, y, extra_labels=1, most_power=20, penalty=0.01 if skewed else None
    )
    if held.shares is not None:
        shift += np.log(held.shares / start)
    return dataclasses.replace(task, power=float(power / unit), shift=_stored(shift))


def with_rule(
    task: Classification, outputs: NDArray, weights: NDArray | None = None
) -> Classification:
    """Adds the rule that is best for the task's metric, if its probabilities are right.

    It is found from the `outputs` of some rows, whose `weights` make them stand for the pool. It is
    not fitted to their labels, of which a rare class has too few to place a threshold.
    """
    bias = np.zeros(task.num_outputs)
    weights = np.ones(len(outputs)) if weights is None else weights
    if task.metric != "accuracy":
        probs = task.probabilities(outputs.astype(float))
        # Dividing by the classes' shares gives each class the same say.
        bias = -np.log(np.average(probs, axis=0, weights=weights) + 1e-12)
        if task.metric == "f1":
            bias = _for_f1(task, probs, weights, bias)
    return dataclasses.replace(task, bias=_stored((np.array(task.shift or 0) + bias) / task.power))


def _for_f1(task: Classification, probs: NDArray, weights: NDArray, balancing: NDArray) -> NDArray:
    """The step toward the `balancing` bias that gives the highest expected F1."""
    counted, logs = task.counted_in_f1, np.log(probs + 1e-300)
    if task.num_outputs == 2:  # Even a class that is not rare gains from a threshold below a half.
        balancing = counted * max(np.ptp(balancing), 2)

    def expected(bias: NDArray) -> float:
        chosen = (logs + bias).argmax(axis=1)
        right = np.bincount(chosen, weights * probs[np.arange(len(probs)), chosen], len(bias))
        each = 2 * right / (np.bincount(chosen, weights, len(bias)) + weights @ probs + 1e-12)
        return each[counted].mean()

    return max((strength * balancing for strength in _F1_STRENGTHS), key=expected)


def is_skewed(class_shares: NDArray) -> bool:
    """Whether one class holds so many of the rows that all the others are rare."""
    return bool(class_shares.max() > _SKEWED + 1e-9)


def _stored(values: NDArray) -> tuple[float, ...]:
    """A value for each class, as the task keeps it. Equal ones have no effect, and are left out."""
    return tuple(values.tolist()) if np.ptp(values) else ()
