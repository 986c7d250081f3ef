"""The classifiers for tables and vectors."""

import functools

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from ssljax.study.candidates import forests, graphs, kernels, linear, quadratic
from ssljax.study.candidates.member import Candidate, Fit, Member, Settings, as_logits, one_hot

_AXES = 100
# Above these sizes, the candidates with the most parameters are slow and have too few labels.
_FEW_CLASSES = 50
_MOST_ADDITIVE_WEIGHTS = 10_000
# A few labels cannot tell good candidates apart, and forests are seldom far from the best.
PRIOR_WEIGHTS = {
    "random forest": 6.0,
    "random forest, greedy": 6.0,
    "extra trees": 3.0,
    "extra trees, greedy": 3.0,
}


def supervised(columns: int, classes: int, settings: Settings, seed: int) -> dict[str, Fit]:
    """The classifiers that see the labeled rows alone."""

    def kernel_ridge(x: NDArray, y: NDArray, sharpness: float) -> Member:
        return kernels.ridge(x, as_logits(one_hot(y)), sharpness, penalty=0.03, seed=seed)

    forest = functools.partial(forests.classifier, trees=(settings.trees + 2) // 3, seed=seed)
    found: dict[str, Fit] = {
        "logistic regression": lambda x, y: linear.logistic(x, one_hot(y)),
        "linear discriminant": linear.discriminant,
        "naive Bayes": lambda x, y: quadratic.gaussians(x, None, diagonal=True, rounds=0)(y),
        "random forest": functools.partial(forest, extra=False),
        "extra trees": functools.partial(forest, extra=True),
        "kernel ridge": functools.partial(kernel_ridge, sharpness=4.0),
        "kernel ridge, whitened": functools.partial(
            linear.whitened, functools.partial(kernel_ridge, sharpness=3.0)
        ),
    }
    if classes <= _FEW_CLASSES:
        found["random forest, greedy"] = functools.partial(forest, extra=False, breadth=3)
        found["extra trees, greedy"] = functools.partial(forest, extra=True, breadth=3)
    if columns * classes <= _MOST_ADDITIVE_WEIGHTS:
        found["additive logistic regression"] = linear.additive
    return found


def semi_supervised(
    x: NDArray, shares: NDArray, settings: Settings, seed: int
) -> dict[str, Candidate]:
    """The classifiers that see all the rows `x`."""

    def spreading(rows: NDArray) -> Candidate:
        manifold = graphs.Manifold(rows, settings, seed)
        return lambda y: manifold.distill(as_logits(graphs.spread(manifold.graph, one_hot(y))))

    main_axes = linear.principal_axes(x, _AXES)
    axes = main_axes if x.shape[1] > 2 * _AXES else np.eye(x.shape[1], dtype=np.float32)
    z = x @ axes

    def em(y: NDArray) -> Member:
        start = linear.discriminant(z[y >= 0], y[y >= 0]).outputs(z)
        start = softmax(start + np.log(shares / np.bincount(y[y >= 0])), axis=1)
        # A table's few labels are noisy, and must not outweigh what the other rows show.
        fitted = linear.em(z, y, start, shares, rounds=10, labels_weight=0.05)
        return linear.projected(fitted, axes)

    found: dict[str, Candidate] = {
        "label spreading": spreading(x),
        "label spreading, whitened": lambda y: linear.whitened(lambda r, y: spreading(r)(y), x, y),
        "EM": em,
        "self-trained logistic regression": lambda y: linear.self_trained(x, y, shares),
        "logistic regression along the main axes": linear.along_main_axes(x, main_axes),
    }
    if len(shares) <= _FEW_CLASSES:
        found["EM, naive Bayes"] = quadratic.gaussians(x, shares, diagonal=True, rounds=8)
        found["EM, quadratic"] = quadratic.gaussians(x, shares, diagonal=False, rounds=6)
    return found
