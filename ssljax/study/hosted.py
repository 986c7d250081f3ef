"""A user's scikit-learn classifier, self-trained, in the form that a study takes."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ssljax.data.split import Split
from ssljax.learners import Learner, SelfTraining, estimator
from ssljax.run import loop
from ssljax.run.fitting import Fit
from ssljax.run.predictor import Predictor
from ssljax.study.study import Contest
from ssljax.types import UNLABELED, InputError


@dataclasses.dataclass(frozen=True)
class _Hosted(Predictor):
    """Its variables are the fitted classifier, which takes the rows unscaled."""

    def outputs(self, x: ArrayLike) -> NDArray:
        return estimator.logits(self.variables, _flat(x))


def contest(classifier: Any, rules: Learner, problem: Split, seed: int, baseline: bool) -> Contest:
    """Trains with the selector and the rounds of `rules`. The baseline is its first round."""
    if type(rules) is not SelfTraining or rules.feature_dims:
        raise InputError(
            "A scikit-learn classifier needs method='self_training' or 'percentile_self_training'."
        )
    x, labels = _flat(problem.data.x), problem.labels

    def fit(rounds: int) -> Fit:
        options = rules.selector, rounds, rules.take_back, seed, np.array(problem.classes)
        fitted, selection = estimator.self_train(classifier, x, labels, *options)
        done = Fit.of(_Hosted.of(rules.model, fitted, problem), problem, loop.Progress(), [])
        added = np.asarray(selection.mask) & (labels == UNLABELED)
        return dataclasses.replace(done, pseudo_labels=int(added.sum()))

    return Contest(fit(rules.rounds), fit(1) if baseline else None)


def _flat(x: ArrayLike) -> NDArray:
    rows = np.asarray(x)
    return rows.reshape(len(rows), -1)
