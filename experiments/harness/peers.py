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

from ssljax.job import Prepared
from ssljax.learners import Poisson
from ssljax.models import NearestNeighbors
from ssljax.numerics import graph
from ssljax.types import UNLABELED

Peer = Callable[[Prepared], dict[str, float]]


def label_spreading(prepared: Prepared) -> dict[str, float]:
    """scikit-learn, given our features."""
    model, problem = prepared.learner.model, prepared.problem
    assert isinstance(model, NearestNeighbors)
    embedding = model.embedding
    x, variables = jax.jit(embedding.fit)(problem.data)
    x_test = jax.jit(embedding)(variables, problem.units(np.asarray(problem.x_test)))
    peer = LabelSpreading(kernel="knn", n_neighbors=10, alpha=0.99, max_iter=100, n_jobs=-1)
    return _score(prepared, peer, np.asarray(x), np.asarray(x_test))


def poisson(prepared: Prepared) -> dict[str, float]:
    """graphlearning, given our graph."""
    import graphlearning

    learner, problem = prepared.learner, prepared.problem
    assert isinstance(learner, Poisson)
    x = jax.jit(learner.model.embedding.fit)(problem.data)[0]
    edges = jax.jit(graph.build, static_argnums=1)(x, learner.graph_neighbors, learner.sharpness)
    starts = np.repeat(np.arange(len(x)), edges.neighbors.shape[1])
    entries = np.ravel(edges.weights).astype(float), (starts, np.ravel(edges.neighbors))
    half, labels = sparse.csr_matrix(entries, shape=(len(x), len(x))), problem.y
    known, started = np.flatnonzero(labels != UNLABELED), time.process_time()
    predicted = graphlearning.ssl.poisson(half + half.T).fit_predict(known, labels[known])
    right = (predicted == problem.truth)[labels == UNLABELED]
    return {"transductive": right.mean(), "seconds": time.process_time() - started}


def self_training(prepared: Prepared) -> dict[str, float]:
    """scikit-learn, with warm starts."""
    model = SelfTrainingClassifier(LogisticRegression(warm_start=True), threshold=0.95)
    return _score(prepared, model, *_pixels(prepared))


def co_training(prepared: Prepared) -> dict[str, float]:
    """sslearn, on the same halves."""
    from sslearn.wrapper import CoTraining

    x, x_test = _pixels(prepared)
    halves = [half.tolist() for half in np.array_split(np.arange(x.shape[1]), 2)]
    model = CoTraining(LogisticRegression(), random_state=prepared.trainer.seed)
    return _score(prepared, model, x, x_test, features=halves)


def _pixels(prepared: Prepared) -> list[NDArray]:
    problem = prepared.problem
    both = problem.x, np.asarray(problem.x_test)
    return [problem.units(x).reshape(len(x), -1) for x in both]


def _score(
    prepared: Prepared, model: Any, x: NDArray, x_test: NDArray, **fit: Any
) -> dict[str, float]:
    problem, labels = prepared.problem, prepared.problem.y
    with warnings.catch_warnings(action="ignore"):
        started = time.process_time()
        model.fit(x, labels.copy(), **fit)
        seconds = time.process_time() - started
        accuracy = np.mean(model.predict(x_test) == problem.y_test)
        predicted = model.transduction_ if isinstance(model, LabelSpreading) else model.predict(x)
        return {
            "accuracy": accuracy,
            "transductive": np.mean((predicted == problem.truth)[labels == UNLABELED]),
            "seconds": seconds,
        }
