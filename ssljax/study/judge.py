"""The stage `judge`: what labels that the models did not see say of them."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ssljax.data import groups
from ssljax.data.problem import Problem
from ssljax.data.tasks import Classification
from ssljax.run.predictor import Predictor
from ssljax.study import shares, trust, warnings
from ssljax.study.comparison import Comparison, Questions
from ssljax.study.verdict import Verdict


@dataclasses.dataclass(frozen=True)
class Outputs:
    """What the run and its baseline give some rows, whose true labels are `y`, in `groups`.

    Held-out rows have `weights`, with a mean of 1, if the pool's classes have other shares.
    """

    y: NDArray
    run: NDArray
    baseline: NDArray | None
    groups: NDArray
    weights: NDArray | None = None


@dataclasses.dataclass(frozen=True)
class Findings:
    """The final models, and all that was found out about them.

    Attributes:
        predictor: The run's model, with its trust.
        outputs: Its outputs for every training row.
        unseen_outputs: The same, but for a held-out label those of the model that did not see it.
        test, hidden, held_out: The outputs for the test rows, for the rows whose labels were
            hidden, and for held-out labels. Each is None if there are no such rows.
        trust_basis: How the trust came about, for `result.json`.
    """

    problem: Problem
    predictor: Predictor
    baseline: Predictor | None
    outputs: NDArray
    unseen_outputs: NDArray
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
        alone = {} if rows.baseline is None else task.metrics(rows.baseline, rows.y, rows.weights)
        return task.metrics(rows.run, rows.y, rows.weights), alone


def judge(comparison: Comparison, problem: Problem, questions: Questions) -> Findings:
    """Compares the run with its baseline, and finds out which predictions to trust."""
    run, baseline, held = comparison.run, comparison.baseline, comparison.held_out
    outputs, test, hidden, held_out = run.outputs(problem.x), None, None, None
    unseen_outputs = outputs.copy()
    if problem.x_test is not None and problem.y_test is not None:
        alone = baseline.outputs(problem.x_test) if baseline else None
        copies = groups.find(problem.x_test, np.ones(len(problem.x_test), bool), run.units.scale)
        test = Outputs(problem.y_test, run.outputs(problem.x_test), alone, copies)
    if (rows := problem.hidden).any():
        alone = baseline.outputs(problem.x[rows]) if baseline else None
        hidden = Outputs(problem.truth[rows], outputs[rows], alone, problem.groups[rows])
    if held is not None and len(held.rows):
        alone = comparison.baseline_held_out.outputs if comparison.baseline_held_out else None
        y, weights = problem.y[held.rows], None
        unseen_outputs[held.rows] = held.outputs
        if held.shares is not None:
            ratios = held.shares / shares.of_labels(y, len(held.shares))
            weights = ratios[y] / ratios[y].mean()
            # A class that is rare in the pool is not rare among the given labels.
            unseen_outputs[held.rows] -= np.log(ratios)
        held_out = Outputs(y, held.outputs, alone, problem.groups[held.rows], weights)

    found, basis = trust.find(comparison, problem, outputs, questions)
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
        unseen_outputs=unseen_outputs,
        test=test,
        hidden=hidden,
        held_out=held_out,
        verdict=_verdict(run, evidence, questions),
        trust_basis=basis,
        warnings=warnings.find(problem, run.history, unseen_outputs, basis),
    )


def _verdict(run: Predictor, evidence: dict[str, Outputs | None], questions: Questions) -> Verdict:
    """From the first of the kinds of `evidence` that exists."""
    if questions.why_no_baseline:
        return Verdict.untested(questions.why_no_baseline)
    if run.history.pseudo_labels == 0:  # No pseudo-label explains a difference from the baseline.
        return Verdict.untested("no unlabeled row was ever selected, so it was purely supervised")
    for name, rows in evidence.items():
        if rows is not None and rows.baseline is not None:
            ours, alone = (run.task.losses(each, rows.y) for each in (rows.run, rows.baseline))
            if isinstance(run.task, Classification):
                gains = alone - ours if rows.weights is None else (alone - ours) * rows.weights
                return Verdict.of(gains, name, rows.groups)
            return Verdict.of_errors(ours, alone, name, rows.groups)
    return Verdict.untested("there is no test set, and there are too few labels to hold some out")
