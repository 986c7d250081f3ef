"""A Gaussian for each class, with a covariance of its own. The boundaries are quadratic."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from ssljax.models import tabular
from ssljax.study.candidates import linear
from ssljax.study.candidates.member import Candidate, Member, one_hot

_MOST_AXES = 30
_LABELS_WEIGHT = 0.1  # The least, as a share of all the rows.
# A class's covariance is drawn toward the shared one, as if by this many rows.
_DIAGONAL_ROWS = 4
_FULL_ROWS = 10


def gaussians(x: NDArray, shares: NDArray | None, diagonal: bool, rounds: int) -> Candidate:
    """Naive Bayes if `diagonal`, and else a regularized discriminant (Friedman 1989).

    Args:
        x: The rows, labeled or not.
        shares: Of the classes among the unlabeled rows. Without `rounds`, they are not needed.
        diagonal: Whether the columns are independent within a class.
        rounds: Of EM on all the rows, after a first fit to the labeled ones.
    """
    variables = {}
    if not diagonal and x.shape[1] > _MOST_AXES:
        variables["axes"] = linear.principal_axes(x, _MOST_AXES)
    width = variables["axes"].shape[1] if variables else x.shape[1]
    pairs = np.diag_indices(width) if diagonal else np.triu_indices(width)
    variables["pairs"] = np.array(pairs, np.int32)
    features, estimate = tabular.Quadratic.features(variables, x), _diagonal if diagonal else _full

    def fitted(sums: NDArray, counts: NDArray, prior: NDArray) -> Member:
        means, products = np.split(sums / counts[:, None], [width], axis=1)
        kernel, bias = estimate(means, products - means[:, pairs[0]] * means[:, pairs[1]], counts)
        return linear.classifier(kernel.T, bias + np.log(prior))

    def candidate(y: NDArray) -> Member:
        given, rest = one_hot(y)[y >= 0], features[y < 0]
        labels, sums = given.sum(axis=0, dtype=float), given.T @ features[y >= 0]
        weight, totals, counts = max(_LABELS_WEIGHT * len(x) / len(given), 1), sums, labels
        for _ in range(rounds):
            probs = softmax(fitted(totals, counts, np.asarray(shares)).outputs(rest), axis=1)
            probs[probs < 1e-10] = 0  # Denormal numbers are slow.
            totals, counts = weight * sums + probs.T @ rest, weight * labels + probs.sum(axis=0)
        return Member(tabular.Quadratic(), variables | fitted(totals, counts, labels).variables)

    return candidate


def _diagonal(means: NDArray, variances: NDArray, counts: NDArray) -> tuple[NDArray, NDArray]:
    """The log densities' coefficients of the columns and their squares, and their constants."""
    variances, weights = variances.clip(0), counts / counts.sum()
    total = weights @ (variances + (means - weights @ means) ** 2)
    variances = 0.9 * _pooled(variances, counts, _DIAGONAL_ROWS) + 0.1 * total
    variances += 0.02 * total.mean() + 1e-6
    bias = -np.sum(means**2 / variances + np.log(variances), axis=1) / 2
    return np.hstack([means / variances, -0.5 / variances]), bias


def _full(means: NDArray, upper: NDArray, counts: NDArray) -> tuple[NDArray, NDArray]:
    """The same for the products of all pairs, from the covariances' `upper` triangles."""
    width = means.shape[1]
    first, second = np.triu_indices(width)
    covariances = np.zeros((len(means), width, width))
    covariances[:, first, second] = covariances[:, second, first] = _pooled(
        upper, counts, _FULL_ROWS
    )
    floors = np.trace(covariances, axis1=1, axis2=2) / width + 1e-3
    precisions = np.linalg.inv(0.7 * covariances + 0.3 * floors[:, None, None] * np.eye(width))
    slopes = np.einsum("cij,cj->ci", precisions, means)
    products = -precisions[:, first, second] * np.where(first == second, 0.5, 1)
    bias = (np.linalg.slogdet(precisions)[1] - np.sum(slopes * means, axis=1)) / 2
    return np.hstack([slopes, products]), bias


def _pooled(spreads: NDArray, counts: NDArray, rows: int) -> NDArray:
    shared = counts @ spreads / counts.sum()
    return (counts[:, None] * spreads + rows * shared) / (counts[:, None] + rows)
