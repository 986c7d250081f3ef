"""The methods that scikit-learn has too, as timed work."""

import warnings

import jax
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.mixture import GaussianMixture
from sklearn.semi_supervised import LabelSpreading, SelfTrainingClassifier

import ssljax
from speed import inputs
from speed.timing import Case, Contenders, Work, once
from ssljax import mixture
from ssljax.numerics import pca

_COMPONENTS, _DIMS, _ITERATIONS = 60, 40, 10


def em(case: Case) -> Contenders:
    """The same iterations from the same start, in float32, on the images' principal components."""
    data = inputs.problem(case).data
    x = np.array(jax.jit(pca.embed, static_argnums=1)(data, _DIMS)[0])
    start = fitted = mixture.fit(jax.random.key(0), x, _COMPONENTS, max_iter=0)

    def ours() -> int:
        nonlocal fitted
        fitted = jax.block_until_ready(mixture.refit(start, x, _ITERATIONS, 0))
        return _ITERATIONS

    yield "ssljax", ours
    weights, means, covariances = (np.array(a, float) for a in jax.tree.leaves(start))
    # "random" skips the k-means run whose result the given start would replace.
    peer = GaussianMixture(
        _COMPONENTS,
        tol=0,
        max_iter=_ITERATIONS,
        init_params="random",
        weights_init=(weights / weights.sum()).astype(x.dtype),
        means_init=means.astype(x.dtype),
        precisions_init=np.linalg.inv(covariances).astype(x.dtype),
    )

    def theirs() -> int:
        with warnings.catch_warnings(action="ignore"):
            peer.fit(x)
        # Its fit ends with one more E step, which is about half an iteration. Count a whole one.
        return _ITERATIONS + 1

    yield "scikit-learn", theirs
    case.facts["log-likelihood of ssljax"] = float(mixture.log_prob(fitted, x).mean())
    case.facts["log-likelihood of scikit-learn"] = peer.score(x)


def self_training(case: Case) -> Contenders:
    problem = inputs.problem(case)
    x, y, x_test, y_test = map(np.asarray, (problem.x, problem.y, problem.x_test, problem.y_test))
    ours = _one_training("self_training", model="logistic")
    yield "ssljax", _fit_and_score(case, "ssljax", ours, x, y, x_test, y_test)
    x, x_test = (a.reshape(len(a), -1) / np.float32(255) for a in (x, x_test))
    # Warm starts and a high threshold end most of its fits after a few iterations.
    peer = SelfTrainingClassifier(LogisticRegression(warm_start=True), threshold=0.95)
    yield "scikit-learn", _fit_and_score(case, "scikit-learn", peer, x, y, x_test, y_test)


def spreading(case: Case) -> Contenders:
    x, y, truth = inputs.vectors(case.size + 1000)
    rows = x[:-1000], y[:-1000], x[-1000:], truth[-1000:]
    peer = LabelSpreading(kernel="knn", n_neighbors=10, alpha=0.99, max_iter=100, n_jobs=-1)
    for name, model in (("ssljax", _one_training("label_spreading")), ("scikit-learn", peer)):
        yield name, _fit_and_score(case, name, model, *rows)


def clustering(case: Case) -> Contenders:
    """The peer keeps no pairs."""
    x, _, truth = inputs.vectors(case.size)
    pairs = np.arange(inputs.LABELS).reshape(-1, 2)
    same = truth[pairs[:, 0]] == truth[pairs[:, 1]]
    yield "ssljax", once(ssljax.ConstrainedKMeans(10).fit, x, None, pairs[same], pairs[~same])
    yield "scikit-learn", once(KMeans(10, n_init=4, max_iter=100, random_state=0).fit, x)


def _one_training(method: str, model: str | None = None) -> BaseEstimator:
    """Like a peer, it trains no baseline and holds no labels out."""
    return ssljax.SemiSupervisedClassifier(
        method, model=model, baseline=False, max_error=None, random_state=0
    )


def _fit_and_score(case: Case, name: str, model: BaseEstimator, *rows: NDArray) -> Work:
    x, y, x_test, y_test = rows

    def work() -> int:
        with warnings.catch_warnings(action="ignore"):
            case.facts[f"accuracy of {name}"] = model.fit(x, y).score(x_test, y_test)
        return 1

    return work
