"""Mixture EM and logistic self-training as timed work, in ssljax and in scikit-learn."""

import warnings

import jax
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.semi_supervised import SelfTrainingClassifier

from ssljax import mixture, recipes
from ssljax.data.problem import Problem
from ssljax.run.history import History
from ssljax.run.trainer import LearnerTrainer

COMPONENTS = 60


class Mixtures:
    """The same EM iterations from the same start."""

    def __init__(self, x: NDArray, iterations: int) -> None:
        self._x, self._iterations = x, iterations
        self._start = self._ours = mixture.fit(jax.random.key(0), x, COMPONENTS, max_iter=0)
        weights, means, covariances = (np.array(a, float) for a in jax.tree.leaves(self._start))
        # "random" skips the k-means run whose result the given start would replace.
        self._theirs = GaussianMixture(
            COMPONENTS,
            tol=0,
            max_iter=iterations,
            init_params="random",
            weights_init=(weights / weights.sum()).astype(x.dtype),
            means_init=means.astype(x.dtype),
            precisions_init=np.linalg.inv(covariances).astype(x.dtype),
        )

    def ours(self) -> int:
        self._ours = jax.block_until_ready(mixture.refit(self._start, self._x, self._iterations, 0))
        return self._iterations

    def theirs(self) -> int:
        with warnings.catch_warnings(action="ignore"):
            self._theirs.fit(self._x)
        # Its fit ends with one more E step, which is about half an iteration. Count a whole one.
        return self._iterations + 1

    def log_likelihoods(self) -> tuple[float, float]:
        return float(mixture.log_prob(self._ours, self._x).mean()), self._theirs.score(self._x)


class SelfTraining:
    """Whole fits of logistic self-training, each with its predictions on the test set."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._x, self._x_test = (
            np.asarray(a, np.float32).reshape(len(a), -1) / 255
            for a in (problem.x, np.asarray(problem.x_test))
        )
        learner = recipes.build(problem, recipes.Choices("self_training", "logistic"))
        self._trainer = LearnerTrainer(learner, seed=0)
        self.accuracies: dict[str, float] = {}

    def ours(self) -> int:
        self.accuracies["ssljax"] = self._accuracy(self._trainer)
        return 1

    def ours_cold(self) -> int:
        """With every program traced and compiled anew."""
        jax.clear_caches()
        return self.ours()

    def theirs_warm(self) -> int:
        """Warm starts and a high threshold end most of its fits after a few iterations."""
        classifier = SelfTrainingClassifier(LogisticRegression(warm_start=True), threshold=0.95)
        return self._theirs("scikit-learn warm", classifier, slice(None))

    def theirs_default(self) -> int:
        classifier = SelfTrainingClassifier(LogisticRegression())
        return self._theirs("scikit-learn default", classifier, slice(None))

    def score_baselines(self) -> None:
        plan = self._trainer.plan
        history = History(steps=plan.rounds * plan.round_steps)
        alone = self._trainer.baseline(self._problem, history)
        self.accuracies["ssljax, labels alone"] = self._accuracy(alone)
        self._theirs("scikit-learn, labels alone", LogisticRegression(), self._problem.labeled)

    def _accuracy(self, trainer: LearnerTrainer) -> float:
        return trainer.fit(self._problem).test_metrics(self._problem)["accuracy"]

    def _theirs(self, name: str, classifier: BaseEstimator, rows: slice | NDArray) -> int:
        with warnings.catch_warnings(action="ignore"):
            classifier.fit(self._x[rows], self._problem.y[rows])
        self.accuracies[name] = classifier.score(self._x_test, self._problem.y_test)
        return 1
