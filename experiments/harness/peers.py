"""Other libraries' versions of the classical methods. A docstring is the row's title."""

import time
import warnings
from collections.abc import Callable
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier

from ssljax.learners import Poisson
from ssljax.numerics import graph
from ssljax.run.fitting import Training
from ssljax.types import UNLABELED

Peer = Callable[[Training], dict[str, float]]


def label_spreading(training: Training) -> dict[str, float]:
    """scikit-learn, given our features."""
    embedding, problem = training.learner.model.embedding, training.problem  # type: ignore[attr-defined]
    x, variables = jax.jit(embedding.fit)(problem.data)
    x_test = jax.jit(embedding)(variables, problem.data.scaling(np.asarray(problem.x_test)))
    model = LabelSpreading(kernel="knn", n_neighbors=10, alpha=0.99, max_iter=100, n_jobs=-1)
    return _score(training, model, np.asarray(x), np.asarray(x_test))


def poisson(training: Training) -> dict[str, float]:
    """graphlearning, given our graph."""
    import graphlearning

    learner, problem = training.learner, training.problem
    assert isinstance(learner, Poisson)
    x = jax.jit(learner.model.embedding.fit)(problem.data)[0]
    edges = jax.jit(graph.build, static_argnums=1)(x, learner.graph_neighbors, learner.sharpness)
    starts = np.repeat(np.arange(len(x)), edges.neighbors.shape[1])
    entries = np.ravel(edges.weights).astype(float), (starts, np.ravel(edges.neighbors))
    half, labels = (
        sparse.csr_matrix(entries, shape=(len(x), len(x))),
        problem.labels,
    )
    known, started = np.flatnonzero(labels != UNLABELED), time.process_time()
    predicted = graphlearning.ssl.poisson(half + half.T).fit_predict(known, labels[known])
    right = (predicted == problem.truth)[labels == UNLABELED]
    return {"transductive": right.mean(), "seconds": time.process_time() - started}


def self_training(training: Training) -> dict[str, float]:
    """scikit-learn, with warm starts."""
    model = SelfTrainingClassifier(LogisticRegression(warm_start=True), threshold=0.95)
    return _score(training, model, *_pixels(training))


def co_training(training: Training) -> dict[str, float]:
    """sslearn, on the same halves."""
    from sslearn.wrapper import CoTraining

    x, x_test = _pixels(training)
    halves = [half.tolist() for half in np.array_split(np.arange(x.shape[1]), 2)]
    model = CoTraining(LogisticRegression(), random_state=training.seed)
    return _score(training, model, x, x_test, features=halves)


def _pixels(training: Training) -> list[NDArray]:
    data, arrays = training.problem.data, (training.problem.data.x, training.problem.x_test)
    return [np.asarray(data.scaling(np.asarray(x))).reshape(len(np.asarray(x)), -1) for x in arrays]


def _score(
    training: Training, model: Any, x: NDArray, x_test: NDArray, **fit: Any
) -> dict[str, float]:
    problem, labels = training.problem, np.array(training.problem.data.labels)
    with warnings.catch_warnings(action="ignore"):
        started = time.process_time()
        model.fit(x, labels.copy(), **fit)
        accuracy = np.mean(model.predict(x_test) == problem.y_test)
        seconds = time.process_time() - started
        predicted = model.transduction_ if isinstance(model, LabelSpreading) else model.predict(x)
        return {
            "accuracy": accuracy,
            "transductive": np.mean((predicted == problem.truth)[labels == UNLABELED]),
            "seconds": seconds,
        }
