"""The stage `judge`: what labels that the models did not see say of them."""

import dataclasses
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ssljax.data.problem import Problem
from ssljax.data.tasks import Classification
from ssljax.run.predictor import Predictor
from ssljax.run.trust import Trust
from ssljax.study import trust, warnings
from ssljax.study.comparison import Comparison, Questions
from ssljax.study.verdict import Verdict


@dataclasses.dataclass(frozen=True)
class Outputs:
    """What the run and its baseline give some rows, whose true labels are `y`."""

    y: NDArray
    run: NDArray
    baseline: NDArray | None


@dataclasses.dataclass(frozen=True)
class Findings:
    """The final models, and all that was found out about them.

    Attributes:
        predictor: The run's model, with its trust.
        outputs: Its outputs for every training row.
        test, hidden, held_out: The outputs for the test rows, for the rows whose labels were
            hidden, and for held-out labels. Each is None if there are no such rows.
        trust_basis: How the trust came about, for `result.json`.
    """

    problem: Problem
    predictor: Predictor
    baseline: Predictor | None
    outputs: NDArray
    test: Outputs | None
    hidden: Outputs | None
    held_out: Outputs | None
    verdict: Verdict
    trust_basis: dict[str, Any]
    warnings: list[str]

    def metrics(self, rows: Outputs | None) -> tuple[dict[str, float], dict[str, float]]:
        """The run's and the baseline's on `test`, `hidden` or `held_out`. Either may be empty."""
        if rows is None:
            return {}, {}
        task = self.problem.task
        alone = {} if rows.baseline is None else task.metrics(rows.baseline, rows.y)
        return task.metrics(rows.run, rows.y), alone


def judge(comparison: Comparison, problem: Problem, questions: Questions) -> Findings:
    """Compares the run with its baseline, and finds out which predictions to trust."""
    run, baseline, held = comparison.run, comparison.baseline, comparison.held_out
    outputs, test, hidden, held_out = run.outputs(problem.x), None, None, None
    if problem.x_test is not None and problem.y_test is not None:
        alone = baseline.outputs(problem.x_test) if baseline else None
        test = Outputs(problem.y_test, run.outputs(problem.x_test), alone)
    if (rows := problem.hidden).any():
        alone = baseline.outputs(problem.x[rows]) if baseline else None
        hidden = Outputs(problem.truth[rows], outputs[rows], alone)
    if held is not None and len(held.rows):
        alone = comparison.baseline_held_out.outputs if comparison.baseline_held_out else None
        held_out = Outputs(problem.y[held.rows], held.outputs, alone)

    found, basis = _trust(comparison, problem, outputs, questions)
    evidence = {
        "test rows": test,
        "rows whose labels were hidden": hidden,
        "held-out labels": held_out,
    }
    return Findings(
        problem=problem,
        predictor=dataclasses.replace(run, trust=found),
        baseline=baseline,
        outputs=outputs,
        test=test,
        hidden=hidden,
        held_out=held_out,
        verdict=_verdict(run, evidence, questions),
        trust_basis=basis,
        warnings=warnings.find(problem, run.history, outputs),
    )


def _verdict(run: Predictor, evidence: dict[str, Outputs | None], questions: Questions) -> Verdict:
    """From the first of the kinds of `evidence` that exists."""
    if questions.why_no_baseline:
        return Verdict.untested(questions.why_no_baseline)
    if run.history.pseudo_labels == 0:  # No pseudo-label explains a difference from the baseline.
        return Verdict.untested("no unlabeled row was ever selected, so it was purely supervised")
    for name, rows in evidence.items():
        if rows is not None and rows.baseline is not None:
            gains = run.task.losses(rows.baseline, rows.y) - run.task.losses(rows.run, rows.y)
            return Verdict.of(gains, name, accuracy=isinstance(run.task, Classification))
    return Verdict.untested("there is no test set, and there are too few labels to hold some out")


def _trust(
    comparison: Comparison, problem: Problem, outputs: NDArray, questions: Questions
) -> tuple[Trust, dict[str, Any]]:
    held = comparison.held_out if comparison.held_out and len(comparison.held_out.rows) else None
    max_error = questions.max_error
    if not isinstance(problem.task, Classification):
        errors = (
            np.sqrt(problem.task.losses(held.outputs, problem.y[held.rows]))
            if held
            else np.zeros(0)
        )
        rank = math.ceil((len(errors) + 1) * (1 - (max_error or 0)))
        half_width = float(np.sort(errors)[rank - 1]) if rank <= len(errors) else None
        basis = {"max_error": max_error, "held_out": len(errors), "half_width": half_width}
        return Trust(half_width=half_width), basis
    sample = held and trust.calibration_set(problem, held.rows, held.outputs, questions.seed)
    unlabeled = outputs[~problem.labeled]
    threshold, basis = trust.find(
        sample, unlabeled, max_error, questions.strict, comparison.available
    )
    found = Trust(threshold=threshold if math.isfinite(threshold) else None)
    counts = {"rows": int(found.is_sure(unlabeled).sum()), "predictions": len(unlabeled)}
    return found, basis | {"threshold": found.threshold} | counts
