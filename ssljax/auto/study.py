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
from ssljax.auto import folds
from ssljax.auto.verdict import Verdict
from ssljax.data.split import Split
from ssljax.run.fitting import Fit
from ssljax.types import UNLABELED, InputError

_FEWEST_FOR_A_VERDICT = 10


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


def conduct(problem: Split, train: Trainer, ask: Questions, folder: Path | None) -> Study:
    """The verdict is on the test set, or else on hidden labels, or else on held-out ones."""
    labels, x = np.asarray(problem.data.labels), np.asarray(problem.data.x)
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
    for_verdict = compare and not answered and available >= 2 * _FEWEST_FOR_A_VERDICT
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
    verdict = _verdict(ask, run, baseline, right, held, labels)
    threshold, trust = _trust(ask, logits[labels == UNLABELED], held, labels, available)
    run = replace(run, predictor=replace(run.predictor, trust_threshold=threshold))
    ours, alone = (None if r is None or not len(r) else float(r.mean()) for r in right)
    return Study(run, baseline, verdict, trust, logits, (ours, alone))


def _join(contests: list[Contest]) -> HeldOut:
    arrays = [vars(contest.held_out) for contest in contests]
    return HeldOut(**jax.tree.map(lambda *parts: np.concatenate(parts), *arrays))


def _verdict(
    ask: Questions, run: Fit, baseline: Fit | None, hidden: list, held: HeldOut | None, y: NDArray
) -> Verdict:
    if ask.no_baseline:
        return Verdict.untested(ask.no_baseline)
    if run.selected_nothing:  # Whatever differs from the baseline, no pseudo-label explains it.
        return Verdict.untested("no unlabeled row was ever selected, so it was purely supervised")
    if baseline and run.right is not None and baseline.right is not None:
        return Verdict.of(run.right.astype(int) - baseline.right, "test rows")
    if hidden[1] is not None:
        return Verdict.of(hidden[0].astype(int) - hidden[1], "rows whose labels were hidden")
    if held and held.baseline is not None and len(held.rows):
        ours, alone = (
            logits.argmax(axis=1) == y[held.rows] for logits in (held.run, held.baseline)
        )
        return Verdict.of(ours.astype(int) - alone, "held-out labels")
    return Verdict.untested("there is no test set, and there are too few labels to hold some out")


def _trust(
    ask: Questions, unlabeled: NDArray, held: HeldOut | None, y: NDArray, available: int
) -> tuple[float, dict[str, Any]]:
    """The bound on the logit margin, and how it came about."""
    found = {"max_error": ask.max_error, "guarantee": None, "held_out": 0, "labels_missing": 0}
    if not ask.max_error:
        return math.inf, found
    if held is None or len(held.rows) < select.labels_needed(ask.max_error):
        return math.inf, found | {"labels_missing": select.labels_needed(ask.max_error) - available}
    logits = np.concatenate([held.run, unlabeled]).astype(np.float32)
    known = np.concatenate([y[held.rows], np.full(len(unlabeled), UNLABELED)]).astype(np.int32)
    evidence = select.Evidence(np.full_like(known, UNLABELED), logits, held_out=known)  # type: ignore[arg-type]
    threshold = _threshold(select.Trusted(ask.max_error), evidence)
    guarantee = "strict" if ask.strict else "approximate"
    return max(float(threshold), 0), found | {"guarantee": guarantee, "held_out": len(held.rows)}


@jax.jit
def _threshold(selector: select.Trusted, evidence: select.Evidence) -> jax.Array:
    return selector.init(jax.random.key(0), evidence)
