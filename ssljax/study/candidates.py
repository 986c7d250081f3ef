"""The classifiers that `auto` tries on a table.

Each takes scaled rows and their labels, with -1 for unlabeled. Most are scikit-learn's, since a
fit to a few labels takes less time than JAX would need to compile it.
"""

import dataclasses
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.special import softmax
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils.extmath import randomized_svd

from ssljax import learners, models, select
from ssljax.data.kinds import Kind
from ssljax.data.problem import Problem
from ssljax.data.tasks import Classification
from ssljax.data.units import Units
from ssljax.learners.estimator import self_train
from ssljax.models import tabular
from ssljax.numerics.embedding import Embedding
from ssljax.run.trainer import LearnerTrainer
from ssljax.types import UNLABELED, PyTree

_SHRINKAGE = 0.3
_MOST_CENTERS = 2000
_MOST_DIMS = 200
_FOREST_VALUES = 20_000_000  # A leaf holds a value for each class.


@dataclasses.dataclass(frozen=True)
class Member:
    """A fitted candidate. `export` gives the same classifier as a model and its variables."""

    probabilities: Callable[[NDArray], NDArray]
    export: Callable[[], tuple[models.Model, PyTree]]


Candidate = Callable[[NDArray, NDArray], Member]


def supervised(trees: int, seed: int) -> dict[str, Candidate]:
    def forest(kind: type) -> Candidate:
        def fit(x: NDArray, y: NDArray) -> Member:
            # Many labels need fewer trees.
            count = min(trees, max(300_000 // len(y), 20))
            leaves = _FOREST_VALUES // (count * (int(y.max()) + 1))
            fitted = kind(
                count, max_leaf_nodes=leaves if leaves < len(y) else None, random_state=seed
            )
            fitted.set_params(n_jobs=-1 if len(y) > 1000 else 1).fit(x, y)
            fitted.n_jobs = 1  # Threads would add up the trees in any order.
            return Member(fitted.predict_proba, lambda: (tabular.Forest(), _forest_arrays(fitted)))

        return fit

    candidates = {
        "logistic regression": lambda x, y: _linear(_quietly(LogisticRegression().fit, x, y)),
        "linear discriminant": _discriminant,
        "random forest": forest(RandomForestClassifier),
        "extra trees": forest(ExtraTreesClassifier),
        "kernel ridge": lambda x, y: _kernel_ridge(x, y, 4.0),
        "kernel ridge, whitened": _whitened(lambda x, y: _kernel_ridge(x, y, 3.0)),
    }
    return {name: _on_labeled(candidate) for name, candidate in candidates.items()}


def semi_supervised(seed: int) -> dict[str, Candidate]:
    def spreading(x: NDArray, y: NDArray) -> Member:
        model = models.NearestNeighbors(graph_embedding(x), by_distance=True)
        return _train(learners.LabelSpreading(model, graph_neighbors=7, alpha=0.9), x, y, seed)

    def em(x: NDArray, y: NDArray) -> Member:
        embedding = Embedding(_MOST_DIMS // 2 if x.shape[1] > _MOST_DIMS else 0)
        model = models.Gaussians(embedding, components=1, prior_rows=0.3 * len(x), tied=True)
        return _train(learners.EM(model, rounds=10), x, y, seed)

    def self_training(x: NDArray, y: NDArray) -> Member:
        logistic, selector = LogisticRegression(C=0.3, max_iter=40), select.Percentile(70.0, True)
        return _linear(_quietly(self_train, logistic, x, y, selector, 5)[0])

    return {
        "label spreading": spreading,
        "label spreading, whitened": _whitened(spreading),
        "EM": em,
        "self-trained logistic regression": self_training,
    }


def graph_embedding(x: Any) -> Embedding:
    """Narrow rows are searched as they are."""
    return Embedding(40 if x.shape[1] > 64 else 0)


def _on_labeled(candidate: Candidate) -> Candidate:
    return lambda x, y: candidate(x[y != UNLABELED], y[y != UNLABELED])


def _quietly(fit: Callable, *arguments: Any) -> Any:
    """An early stop is one more regularizer, and cross-validation judges the result."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return fit(*arguments)


def _linear(fitted: Any) -> Member:
    kernel, bias = fitted.coef_.T, fitted.intercept_
    if kernel.shape[1] == 1:
        kernel, bias = np.hstack([0 * kernel, kernel]), np.hstack([0, bias])
    return _affine(kernel, bias)


def _affine(kernel: NDArray, bias: NDArray) -> Member:
    variables = {"kernel": kernel.astype(np.float32), "bias": bias.astype(np.float32)}
    return Member(
        lambda x: softmax(x @ kernel + bias, axis=1), lambda: (tabular.Linear(), variables)
    )


def _class_means(x: NDArray, y: NDArray) -> NDArray:
    return np.stack([x[y == c].mean(axis=0) for c in range(y.max() + 1)])


def _whitening(x: NDArray, y: NDArray) -> tuple[NDArray, NDArray, float]:
    """The axes along which a class varies, the gains that undo that, and the variance left."""
    residuals = (x - _class_means(x, y)[y])[y != UNLABELED]
    _, singular, axes = randomized_svd(residuals, min(100, *residuals.shape), random_state=0)
    floor = _SHRINKAGE * (float(np.mean(residuals**2)) or 1.0)
    return axes, (1 + (1 - _SHRINKAGE) * singular**2 / len(residuals) / floor) ** -0.5, floor


def _discriminant(x: NDArray, y: NDArray) -> Member:
    """Gaussians that share a covariance: what EM finds without the unlabeled rows."""
    (axes, gain, floor), means = _whitening(x, y), _class_means(x, y)
    kernel = (means + (means @ axes.T * (gain**2 - 1)) @ axes) / floor
    return _affine(kernel.T, np.log(np.bincount(y)) - np.sum(kernel * means, axis=1) / 2)


def _whitened(candidate: Candidate) -> Candidate:
    """Measures distances in units of the spread within a class."""

    def fit(x: NDArray, y: NDArray) -> Member:
        axes, gain, _ = _whitening(x, y)

        def whiten(rows: NDArray) -> NDArray:
            return rows + (rows @ axes.T * (gain - 1)) @ axes

        def export() -> tuple[models.Model, PyTree]:
            model, variables = inner.export()
            return tabular.Whitened(model), {"axes": axes, "gain": gain, "model": variables}

        inner = candidate(whiten(x), y)
        return Member(lambda rows: inner.probabilities(whiten(rows)), export)

    return fit


def _kernel_ridge(x: NDArray, y: NDArray, sharpness: float) -> Member:
    """Least squares on one-hot targets. The rows are shuffled, so the first are a sample."""
    size = y.max() + 1
    centers, targets = x[:_MOST_CENTERS].astype(float), np.eye(size)[y[:_MOST_CENTERS]] - 1 / size
    gamma = sharpness / (2 * centers.var(axis=0).sum() or 1)

    def similarity(rows: NDArray) -> NDArray:
        return np.exp(-gamma * euclidean_distances(rows, centers, squared=True))

    gram = similarity(centers) + 0.03 * np.eye(len(centers))
    coefficients = 8 * linalg.solve(gram, targets, assume_a="pos")
    variables = {"centers": centers, "gamma": gamma, "coefficients": coefficients}
    return Member(
        lambda rows: softmax(similarity(rows) @ coefficients, axis=1),
        lambda: (tabular.Kernel(), {k: np.asarray(v, np.float32) for k, v in variables.items()}),
    )


def _forest_arrays(forest: Any) -> PyTree:
    trees = [tree.tree_ for tree in forest.estimators_]
    roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
    # Most leaves hold one class, and share a row of the table.
    shares, children, leaves = [np.eye(forest.n_classes_)], [], []
    for root, tree in zip(roots, trees, strict=True):
        leaf, value = tree.children_left < 0, tree.value[:, 0]
        pair = np.column_stack([tree.children_left, tree.children_right])
        children.append(root + np.where(leaf[:, None], np.arange(len(leaf))[:, None], pair))
        mixed = leaf & (value.max(axis=1) < 1)
        leaves.append(np.where(mixed, sum(map(len, shares)) + mixed.cumsum() - 1, value.argmax(1)))
        shares.append(value[mixed])
    exact = np.concatenate([tree.threshold for tree in trees])
    threshold = exact.astype(np.float32)
    feature = np.concatenate([tree.feature.clip(0) for tree in trees])
    depth = max(tree.max_depth for tree in trees)
    whole = {"roots": roots, "children": np.concatenate(children), "leaf": np.concatenate(leaves)}
    whole |= {"feature": feature, "depth": depth}
    return {name: np.asarray(array, np.int32) for name, array in whole.items()} | {
        "threshold": np.where(threshold > exact, np.nextafter(threshold, -np.inf), threshold),
        "shares": np.concatenate(shares).astype(np.float32),
    }


def _train(learner: learners.Learner, x: NDArray, y: NDArray, seed: int) -> Member:
    task, rows = Classification(tuple(range(y.max() + 1))), np.arange(len(y))
    problem = Problem(x, y, y, task, Units.identity(Kind.VECTORS), rows, rows)
    predictor = LearnerTrainer(learner, seed).fit(problem)
    return Member(predictor.probabilities, lambda: (learner.model, predictor.variables))
