"""Gaussian kernels about landmarks, which stand in for the rows that a kernel method would keep.

The rows are cut into cells of ten or more, and each landmark is drawn from the mean and covariance
of one cell. So a model holds no row, and its size does not grow with their number.
"""

import dataclasses

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from ssljax.models import tabular
from ssljax.study.candidates.member import Member

FEWEST_IN_CELL = 10
_MOST_LANDMARKS = 1000
_MOST_VALUES = 1_000_000  # Wide rows get fewer landmarks.
_MOST_ROWS = 10_000


@dataclasses.dataclass(frozen=True)
class Landmarks:
    """The `points` `[M, D]`, and the typical squared distance of a row from its cell's mean."""

    points: NDArray
    spread: float


def landmarks(x: NDArray, count: int, seed: int) -> Landmarks:
    """Draws about `count` points where the rows lie. Copies of a row count once."""
    rng = np.random.default_rng(seed)
    count = min(count, _MOST_LANDMARKS, max(_MOST_VALUES // x.shape[1], 100))
    x = x[list({row.tobytes(): i for i, row in enumerate(x + 0.0)}.values())]
    if len(x) < FEWEST_IN_CELL:  # Too few for a mean. Scaled rows lie about the origin.
        variance = float(np.mean(x**2)) or 1.0
        points = np.sqrt(variance) * rng.normal(size=(count, x.shape[1]))
        return Landmarks(points.astype(np.float32), variance * x.shape[1] / len(x))
    drawn, spreads = [], []
    for cell in _cells(x, max(FEWEST_IN_CELL, len(x) // count)):
        mean, draws = cell.mean(axis=0), round(count * len(cell) / len(x)) - 1
        drawn.append(mean[None])
        spreads.append(cell.var(axis=0).sum())
        if draws > 0:
            _, singular, axes = np.linalg.svd(cell - mean, full_matrices=False)
            noise = rng.normal(size=(draws, len(singular))) * singular / np.sqrt(len(cell))
            drawn.append(mean + noise @ axes)
    return Landmarks(np.concatenate(drawn, dtype=np.float32), float(np.median(spreads)) or 1.0)


def _cells(x: NDArray, size: int) -> list[NDArray]:
    """Cuts the rows across their longest axis, again and again, into cells of at least `size`."""
    cells, pending = [], [x]
    while pending:
        rows = pending.pop()
        if len(rows) < 2 * size:
            cells.append(rows)
            continue
        centered = rows - rows.mean(axis=0)
        along = centered @ centered[np.sum(centered**2, axis=1).argmax()]
        for _ in range(2):
            along = centered @ (along / (abs(along).max() or 1) @ centered)
        order, left = np.argsort(along), np.arange(size, len(rows) - size + 1)
        # The cut with the most variance between its sides, as in 2-means.
        between = np.cumsum(along[order], dtype=float)[left - 1] ** 2 / (left * (len(rows) - left))
        pending += np.split(rows[order], [left[between.argmax()]])
    return cells


def ridge(x: NDArray, targets: NDArray, sharpness: float, penalty: float, seed: int) -> Member:
    """Kernel ridge regression within the span of the landmarks (Williams and Seeger 2001).

    Args:
        x: `[N, D]`, shuffled, since the first 10,000 rows are used.
        targets: `[N, C]`, about 0.
        sharpness: The kernel is `exp(-sharpness)` at the typical distance between two rows.
        penalty: On the function's squared norm, beside the sum of the squared errors.
        seed: For the landmarks.
    """
    x, targets = x[:_MOST_ROWS], targets[:_MOST_ROWS]
    centers = landmarks(x, max(10 * len(x), 300), seed).points.astype(float)
    gamma = sharpness / (2 * float(x.var(axis=0).sum()) or 1)
    features = tabular.similarity(x.astype(float), centers, gamma)
    norm = tabular.similarity(centers, centers, gamma) + 1e-4 * np.eye(len(centers))
    factor = linalg.cho_factor(features.T @ features + penalty * norm)
    coefficients = linalg.cho_solve(factor, features.T @ targets)
    return Member.of(tabular.Kernel(), centers=centers, gamma=gamma, coefficients=coefficients)
