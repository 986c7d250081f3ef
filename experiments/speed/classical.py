"""Mixture EM and logistic self-training as timed work, in ssljax and in scikit-learn."""

import warnings

import jax
import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.semi_supervised import SelfTrainingClassifier

from experiments.speed.timing import Work
from ssljax import mixture, recipes
from ssljax.data.split import Split
from ssljax.run import devices, loop
from ssljax.run.predictor import Predictor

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


def our_self_training(problem: Split, accuracies: list[float]) -> Work:
    """A whole fit and its test accuracy, with every program compiled anew."""

    def work() -> int:
        jax.clear_caches()
        learner = recipes.build(problem.data, "self_training", "logistic", augmentation="none")
        state, _ = loop.train(learner, problem.data, seed=0)
        right = Predictor.of(learner, devices.to_host(state.variables), problem).right(problem)
        accuracies.append(float(np.mean(np.asarray(right))))
        return 1

    return work


def their_self_training(problem: Split, accuracies: list[float], like_ours: bool) -> Work:
    """On float32 pixels: with its defaults, or with our threshold and warm starts."""
    classifier = SelfTrainingClassifier(
        LogisticRegression(warm_start=like_ours), threshold=0.95 if like_ours else 0.75
    )
    x, x_test = (
        np.asarray(a, np.float32).reshape(len(a), -1) / 255
        for a in (np.asarray(problem.data.x), np.asarray(problem.x_test))
    )

    def work() -> int:
        with warnings.catch_warnings(action="ignore"):
            fitted = classifier.fit(x, problem.data.labels)
        accuracies.append(fitted.score(x_test, problem.y_test))
        return 1

    return work
