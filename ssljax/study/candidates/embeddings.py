"""The classifiers for a pretrained network's embeddings, whose directions carry their meaning.

In them a class is close to one Gaussian cloud. So the strongest learner is EM with a shared
covariance, if its start is good. Two starts are tried, since each fails on other data.
"""

import functools

import numpy as np
from numpy.typing import NDArray
from scipy import linalg
from scipy.special import softmax

from ssljax.models import tabular
from ssljax.study.candidates import graphs, kernels, linear
from ssljax.study.candidates.member import (
    LOGIT_RANGE,
    Candidate,
    Fit,
    Member,
    Settings,
    as_logits,
    one_hot,
)

_AXES = 256
_EM_ROUNDS = 15
# A few labels cannot tell good candidates apart, and these two are usually the best.
PRIOR_WEIGHTS = {"EM from the graph": 3.0, "EM from ridge regression": 8.0}


def supervised(embedded: NDArray, seed: int) -> dict[str, Fit]:
    """The classifiers that see the `embedded` columns of the labeled rows alone."""

    def kernel_ridge(x: NDArray, y: NDArray) -> Member:
        return kernels.ridge(x, as_logits(one_hot(y)), sharpness=1.0, penalty=0.1, seed=seed)

    def on_directions(fit: Fit) -> Fit:
        return lambda x, y: _normalized(fit(_directions(x, embedded), y), embedded)

    fits: dict[str, Fit] = {
        "logistic regression": lambda x, y: linear.logistic(x, one_hot(y), penalty=0.05),
        "kernel ridge": kernel_ridge,
    }
    return {name: on_directions(fit) for name, fit in fits.items()}


def semi_supervised(
    x: NDArray, embedded: NDArray, shares: NDArray, settings: Settings, seed: int
) -> dict[str, Candidate]:
    """The classifiers that see the `embedded` columns of all the rows `x`."""
    x = _directions(x, embedded)
    manifold, axes = graphs.Manifold(x, settings, seed), linear.principal_axes(x, _AXES)
    z = x @ axes

    def graph_logits(y: NDArray) -> NDArray:
        # Labels are sources and sinks, as in Poisson learning (Calder et al. 2020).
        mass = graphs.diffuse(manifold.graph, _centered(y), alpha=0.95)
        return LOGIT_RANGE * mass / np.linalg.norm(mass, axis=1, keepdims=True).clip(1e-20)

    def ridge_logits(y: NDArray) -> NDArray:
        gram = z[y >= 0].T @ z[y >= 0] + 0.5 * np.eye(z.shape[1], dtype=z.dtype)
        scores = z @ linalg.cho_solve(linalg.cho_factor(gram), z.T @ _centered(y))
        smooth = graphs.diffuse(manifold.graph, scores, alpha=0.8, steps=10)
        return 4 * smooth / (smooth.std() or 1)

    def em(y: NDArray, start: NDArray, rounds: int) -> Member:
        probs = softmax(start + np.log(shares), axis=1)
        return linear.projected(linear.em(z, y, probs, shares, rounds, labels_weight=0.3), axes)

    found: dict[str, Candidate] = {
        "graph": lambda y: manifold.distill(graph_logits(y)),
        "discriminant of the graph": lambda y: em(y, graph_logits(y), rounds=1),
        "EM from the graph": lambda y: em(y, graph_logits(y), _EM_ROUNDS),
        "EM from ridge regression": lambda y: em(y, ridge_logits(y), _EM_ROUNDS),
    }

    def fit(candidate: Candidate, y: NDArray) -> Member:
        return _normalized(candidate(y), embedded)

    return {name: functools.partial(fit, candidate) for name, candidate in found.items()}


def _centered(y: NDArray) -> NDArray:
    """One-hot labels less their mean, with each class weighing alike, and 0 for the other rows."""
    given = one_hot(y)
    given *= given.sum() / given.shape[1] / given.sum(axis=0)
    return given - given.mean(axis=1, keepdims=True)


def _directions(x: NDArray, embedded: NDArray) -> NDArray:
    return tabular.Normalized.transform({"mask": embedded.astype(np.float32)}, x)


def _normalized(member: Member, embedded: NDArray) -> Member:
    variables = {"mask": embedded.astype(np.float32), "model": member.variables}
    return Member(tabular.Normalized(member.model), variables)
