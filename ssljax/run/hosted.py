"""The trainer of a user's scikit-learn classifier, which self-trains it on the host."""

import dataclasses
import time
from pathlib import Path
from typing import Self

import numpy as np

from ssljax.data.problem import Problem
from ssljax.learners import estimator
from ssljax.models.hosted import Hosted
from ssljax.run.history import History
from ssljax.run.predictor import Predictor
from ssljax.select import Selector
from ssljax.types import traced


@dataclasses.dataclass(frozen=True)
class HostedSelfTraining:
    """The settings are those of `learners.SelfTraining`. The baseline is its first round."""

    model: Hosted
    selector: Selector
    seed: int
    rounds: int = traced(20, low=1)
    take_back: float = traced(0.0, high=1)

    @property
    def model_name(self) -> str:
        return self.model.name

    def baseline(self, problem: Problem, history: History) -> Self:
        return dataclasses.replace(self, rounds=1)

    def fit(
        self, problem: Problem, folder: Path | None = None, title: str | None = None
    ) -> Predictor:
        started = time.monotonic()
        fitted, selection = estimator.self_train(
            self.model.classifier,
            problem.x.reshape(len(problem.x), -1),
            problem.y,
            self.selector,
            rounds=self.rounds,
            take_back=self.take_back,
            seed=self.seed,
            classes=problem.task.as_written(np.arange(problem.task.num_outputs)),
        )
        added = np.asarray(selection.mask) & ~problem.labeled
        history = History(seconds=time.monotonic() - started, pseudo_labels=int(added.sum()))
        return Predictor.of(self.model, fitted, problem, history)
