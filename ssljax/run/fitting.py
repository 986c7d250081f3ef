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
from ssljax.run import devices, display, loop, programs, workdir
from ssljax.run.checkpoints import Checkpoints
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
        plan = replace(learner.plan, round_steps=steps)
        return replace(self, problem=labeled, learner=learner, plan=plan)


@dataclasses.dataclass(frozen=True)
class Fit:
    """A finished training.

    Attributes:
        num_selected: The rows that have a label at the end, given or not.
        predicted: The class of each test row, if there are any.
        right: Whether that is its true class.
        records: The lines of `metrics.jsonl`. Only the first process has them.
    """

    predictor: Predictor
    progress: loop.Progress
    resumed_from_step: int
    num_selected: int
    predicted: NDArray | None
    right: NDArray | None
    records: list[loop.Record]

    @property
    def accuracy(self) -> float | None:
        return None if self.right is None else float(self.right.mean())


def fit(training: Training, folder: Path, title: str | None = None) -> Fit:
    """Trains or resumes in `folder`, silently if there is no `title`. Call it in `devices.use`."""
    problem, learner, plan = training.problem, training.learner, training.plan
    log = workdir.MetricsLog(folder / "metrics.jsonl")
    first_step, predicted = 0, None

    def on_start(step: int) -> None:
        nonlocal first_step
        first_step = step
        log.rewind(step)
        if step and title:
            display.say(f"{title}: resuming from step {step:,}")

    def diagnose(variables: PyTree, added: NDArray) -> loop.Record:
        nonlocal predicted
        predicted = Predictor.of(learner, variables, problem).test_classes(problem)
        checked = (added != UNLABELED) & (problem.truth != UNLABELED)
        return {
            "checked": int(checked.sum()),
            "correct": int(np.sum(added[checked] == problem.truth[checked])),
            "test_accuracy": None if predicted is None else np.mean(predicted == problem.y_test),
        }

    with display.progress_bar(title, plan.rounds * plan.round_steps, plan.rounds > 1) as show:

        def on_record(record: loop.Record) -> None:
            log.append(record)
            show(record)

        hooks = loop.Hooks(on_start, on_record, diagnose)
        checkpoints = Checkpoints(folder / "checkpoints")
        state, progress = loop.train(learner, problem.data, training.seed, plan, checkpoints, hooks)

    predictor = Predictor.of(learner, devices.to_host(state.variables), problem)
    if first_step == progress.step:  # The checkpoint was the final one, so no round has ended.
        predicted = predictor.test_classes(problem)
    right = None if predicted is None else predicted == problem.y_test
    num_selected = int(np.sum(np.asarray(programs.selected_labels(state)) != UNLABELED))
    return Fit(predictor, progress, first_step, num_selected, predicted, right, log.read())
