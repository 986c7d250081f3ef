"""One training in its folder, with a log, checkpoints and the figures on the test set."""

import dataclasses
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ssljax.data import split
from ssljax.data.split import Split
from ssljax.learners import Learner, Plan
from ssljax.run import devices, display, loop, programs
from ssljax.run.checkpoints import Checkpoints
from ssljax.run.metrics import MetricsLog
from ssljax.run.predictor import Predictor
from ssljax.types import UNLABELED, PyTree


@dataclasses.dataclass(frozen=True)
class Training:
    """All that decides a trained model."""

    problem: Split
    learner: Learner
    plan: Plan
    seed: int

    def baseline(self, steps: int) -> Self:
        """The same training without the unlabeled rows, for as many `steps` as this one took."""
        labeled = split.labeled_only(self.problem)
        learner = self.learner.baseline(len(labeled.truth) / len(self.problem.truth))
        plan = replace(learner.plan, round_steps=max(steps // learner.plan.rounds, 1))
        problem = self.problem if self.plan.shares_features else labeled
        return replace(self, problem=problem, learner=learner, plan=plan)


@dataclasses.dataclass(frozen=True)
class Fit:
    """A finished training.

    Attributes:
        records: The lines of `metrics.jsonl`. Only the first process has them.
        predicted: The class of each test row, if there are any.
        right: Whether that is its true class.
        pseudo_labels: How many rows its rounds have labeled, if it has such rounds.
        samples: The rows that the method generated last, if it generates any.
    """

    predictor: Predictor
    progress: loop.Progress
    records: list[loop.Record]
    predicted: NDArray | None
    right: NDArray | None
    resumed_from_step: int = 0
    pseudo_labels: int | None = None
    samples: NDArray | None = None

    @classmethod
    def of(
        cls,
        predictor: Predictor,
        problem: Split,
        progress: loop.Progress,
        records: list[loop.Record],
    ) -> Self:
        predicted = predictor.test_classes(problem)
        right = None if predicted is None else predicted == problem.y_test
        return cls(predictor, progress, records, predicted, right)

    @property
    def accuracy(self) -> float | None:
        return None if self.right is None else float(self.right.mean())

    @property
    def selected_nothing(self) -> bool:
        """Whether it has a threshold that no unlabeled row ever passed."""
        shares = [record["selected"] for record in self.records if "selected" in record]
        return self.pseudo_labels == 0 or (bool(shares) and not any(shares))


def fit(training: Training, folder: Path | None = None, title: str | None = None) -> Fit:
    """Trains, or resumes in `folder`, silently if there is no `title`. Call it in `devices.use`."""
    problem, learner, plan = training.problem, training.learner, training.plan
    log, first_step = MetricsLog(folder and folder / "metrics.jsonl"), 0

    def on_start(step: int) -> None:
        nonlocal first_step
        first_step = step
        log.rewind(step)
        if step and title:
            display.say(f"{title}: resuming from step {step:,}")

    def diagnose(variables: PyTree, added: NDArray) -> loop.Record:
        predictor = Predictor.of(learner.model, variables, problem)
        by_round = plan.rounds > 1 and problem.x_test is not None
        checked = (added != UNLABELED) & (problem.truth != UNLABELED)
        return {
            "checked": int(checked.sum()),
            "correct": int(np.sum(added[checked] == problem.truth[checked])),
            "test_accuracy": predictor.accuracy(problem) if by_round else None,
        }

    with display.progress_bar(title, plan.rounds * plan.round_steps, plan.selects) as show:

        def on_record(record: loop.Record) -> None:
            log.append(record)
            show(record)

        hooks = loop.Hooks(on_start, on_record, diagnose)
        checkpoints = Checkpoints(folder / "checkpoints") if folder else None
        state, progress = loop.train(learner, problem.data, training.seed, plan, checkpoints, hooks)

    predictor = Predictor.of(learner.model, devices.to_host(state.variables), problem)
    added = np.asarray(programs.selected_labels(state)) != problem.data.labels
    generates = isinstance(state.method, dict) and "samples" in state.method
    return replace(
        Fit.of(predictor, problem, progress, log.records),
        resumed_from_step=first_step,
        pseudo_labels=int(added.sum()) if plan.selects else None,
        samples=devices.to_host(state.method["samples"]) if generates else None,
    )
