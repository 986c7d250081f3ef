"""A run, its baseline, and what labels that they did not see say of them."""

import dataclasses
import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from ssljax import select
from ssljax.data.split import Split
from ssljax.run.fitting import Fit
from ssljax.study import folds, trust
from ssljax.study.verdict import Verdict
from ssljax.types import UNLABELED, InputError

_COLLAPSE = 0.95


@dataclasses.dataclass(frozen=True)
class HeldOut:
    """Logits for labeled `rows`, from models that were trained without their labels."""

    rows: NDArray
    run: NDArray
    baseline: NDArray | None


@dataclasses.dataclass(frozen=True)
class Contest:
    """A run and its baseline. `held_out` is there if the training made it along the way."""

    run: Fit
    baseline: Fit | None
    held_out: HeldOut | None = None


# Trains on a problem, in a folder if there is one, and with a baseline if that is asked for.
Trainer = Callable[[Split, Path | None, bool], Contest]


@dataclasses.dataclass(frozen=True)
class Questions:
    """What to find out.

    Attributes:
        no_baseline: Why there is to be no baseline, or None if there is one.
        max_error: The most error among the trusted rows. None trusts no row.
        strict: Keep the labels that find the threshold from the final model.
    """

    no_baseline: str | None
    max_error: float | None
    strict: bool
    seed: int


@dataclasses.dataclass(frozen=True)
class Study:
    """The final models, whose predictor has its trust threshold, and the findings.

    Attributes:
        logits: The run's, for every training row.
        transductive: The run's and the baseline's accuracy on the rows whose labels were hidden.
    """

    run: Fit
    baseline: Fit | None
    verdict: Verdict
    trust: dict[str, Any]
    logits: NDArray
    transductive: tuple[float | None, float | None]
    warnings: list[str]


def conduct(problem: Split, train: Trainer, ask: Questions, folder: Path | None) -> Study:
    """The verdict is on the test set, or else on hidden labels, or else on held-out ones."""
    labels, x = problem.labels, problem.x
    hidden = (labels == UNLABELED) & (problem.truth != UNLABELED)
    compare, answered = ask.no_baseline is None, problem.x_test is not None or hidden.any()
    needed = select.labels_needed(ask.max_error) if ask.max_error else math.inf
    # A third is enough once it is twice what the bound needs.
    parts = folds.deal(labels, 3 if np.sum(labels != UNLABELED) >= 6 * needed else 2, ask.seed)

    def without(rows: NDArray, place: Path | None, baseline: bool) -> Contest:
        data = replace(problem.data, labels=folds.hidden(labels, rows))  # type: ignore[arg-type]
        contest = train(replace(problem, data=data), place, baseline)
        alone = contest.baseline.predictor.outputs(x[rows]) if contest.baseline else None
        return replace(
            contest, held_out=HeldOut(rows, contest.run.predictor.outputs(x[rows]), alone)
        )

    if ask.strict:
        if not parts or len(parts[0]) < needed:
            raise InputError(
                f"--strict_trust sets half of the labels aside, and needs {2 * needed} in all. "
                "Label more rows, or leave it out."
            )
        contest = without(parts[0], folder, compare)
    else:
        contest = train(problem, folder, compare and answered)
    held, available = contest.held_out, sum(map(len, parts))
    for_verdict = compare and not answered and available >= 2 * folds.FEWEST_HELD_OUT
    if held is None and (for_verdict or available >= needed):
        trials = enumerate(parts if len(parts[0]) < needed <= available else parts[:1], start=1)
        held = _join(
            [without(p, folder and folder / f"held_out_{n}", for_verdict) for n, p in trials]
        )

    run, baseline = contest.run, contest.baseline if compare else None
    logits = run.predictor.outputs(x)
    right = [logits[hidden].argmax(axis=1) == problem.truth[hidden], None]
    if baseline and hidden.any():
        right[1] = baseline.predictor.outputs(x[hidden]).argmax(axis=1) == problem.truth[hidden]
    held = held if held and len(held.rows) else None
    verdict = _verdict(ask, run, baseline, right, held, labels)
    sample = trust.calibration_set(problem, held.rows, held.run, ask.seed) if held else None
    threshold, basis = trust.find(
        sample, logits[labels == UNLABELED], ask.max_error, ask.strict, available
    )
    run = replace(run, predictor=replace(run.predictor, trust_threshold=threshold))
    ours, alone = (None if r is None or not len(r) else float(r.mean()) for r in right)
    return Study(
        run, baseline, verdict, basis, logits, (ours, alone), _warnings(problem, run, logits)
    )


def _warnings(problem: Split, run: Fit, logits: NDArray) -> list[str]:
    lines, labels = [], problem.labels
    unlabeled = logits[labels == UNLABELED]
    if run.selected_nothing and len(unlabeled):
        lines.append("No unlabeled row ever passed the threshold. Lower it, or train for longer.")
    if unreached := sum(record.get("unreached", 0) for record in run.records):
        lines.append(
            f"No label reaches {unreached:,} rows through the graph, so every class is equally "
            "likely for them, and none is trusted. Label one of them, or raise graph_neighbors."
        )
    counts = np.bincount(unlabeled.argmax(axis=1), minlength=1)
    share, top = counts.max() / max(len(unlabeled), 1), int(counts.argmax())
    if len(unlabeled) >= 20 and share >= _COLLAPSE and np.mean(labels[labels >= 0] == top) < 0.75:
        lines.append(
            f"The model has collapsed onto one class: it gives {share:.0%} of the unlabeled rows "
            f"the class {problem.classes[top]!r}. Unless that is their class, try another method."
        )
    return lines


def _join(contests: list[Contest]) -> HeldOut:
    arrays = [vars(contest.held_out) for contest in contests]
    return HeldOut(**jax.tree.map(lambda *parts: np.concatenate(parts), *arrays))


def _verdict(
    ask: Questions, run: Fit, baseline: Fit | None, hidden: list, held: HeldOut | None, y: NDArray
) -> Verdict:
    if ask.no_baseline:
        return Verdict.untested(ask.no_baseline)
    if run.pseudo_labels == 0:  # Whatever differs from the baseline, no pseudo-label explains it.
        return Verdict.untested("no unlabeled row was ever selected, so it was purely supervised")
    if baseline and run.right is not None and baseline.right is not None:
        return Verdict.of(run.right.astype(int) - baseline.right, "test rows")
    if hidden[1] is not None:
        return Verdict.of(hidden[0].astype(int) - hidden[1], "rows whose labels were hidden")
    if held and held.baseline is not None:
        ours, alone = (
            logits.argmax(axis=1) == y[held.rows] for logits in (held.run, held.baseline)
        )
        return Verdict.of(ours.astype(int) - alone, "held-out labels")
    return Verdict.untested("there is no test set, and there are too few labels to hold some out")
