"""Which rows are most worth a person's time."""

import jax
import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.metrics.pairwise import euclidean_distances

from ssljax.data.problem import Problem
from ssljax.data.tasks import Regression
from ssljax.numerics.embedding import edge_histograms
from ssljax.types import UNLABELED

COUNT = 50
_POOL = 2000


def choose(problem: Problem, outputs: NDArray, seed: int) -> NDArray:
    """Picks uncertain rows that are far from each other and from the labeled rows, best first.

    It is a greedy cover of the most uncertain rows, weighted by their uncertainty. Under
    regression all rows count as equally uncertain.
    """
    labels, rng = problem.strata, np.random.default_rng([seed, 3])
    doubt = np.ones(len(outputs))
    if not isinstance(problem.task, Regression):
        top = np.sort(softmax(outputs, axis=1), axis=1)
        doubt = 1 - (top[:, -1] - top[:, -2])
    pool = rng.permutation(np.flatnonzero(labels == UNLABELED))
    pool = rng.permutation(pool[np.argsort(-doubt[pool])[: max(len(pool) // 4, _POOL)]])[:_POOL]
    if not len(pool):
        return pool
    known = rng.permutation(np.flatnonzero(labels != UNLABELED))[:_POOL]
    x = problem.scaled(np.concatenate([pool, known]))
    x = np.asarray(jax.jit(edge_histograms)(x)) if problem.kind.is_grid else x.astype(np.float32)
    distance = euclidean_distances(x, x[: len(pool)], squared=True)
    # How far each row is from a label, and how much nearer each choice would bring one.
    gap, distance, doubt = distance[len(pool) :].min(axis=0), distance[: len(pool)], doubt[pool]
    weight = doubt**2 / (gap + 1e-9)
    chosen: list[int] = []
    for _ in range(min(COUNT, len(pool))):
        gain = doubt**2 * (np.maximum(gap - distance, 0) @ weight.astype(distance.dtype))
        gain[chosen] = -1
        chosen.append(int(gain.argmax()))
        gap = np.minimum(gap, distance[chosen[-1]])
    return pool[chosen]
