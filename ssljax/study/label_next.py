"""Which rows are most worth a person's time."""

import jax
import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.metrics.pairwise import euclidean_distances

from ssljax.data.split import Split
from ssljax.numerics.embedding import edge_histograms
from ssljax.types import UNLABELED

COUNT = 50
_POOL = 2000


def choose(problem: Split, logits: NDArray, seed: int) -> NDArray:
    """Unlabeled rows, best first: each is uncertain, and near uncertain rows that none before is.

    It is a greedy cover of the most uncertain rows, weighted by their uncertainty.
    """
    labels, rng = problem.labels, np.random.default_rng([seed, 3])
    top = np.sort(softmax(logits, axis=1), axis=1)
    doubt = 1 - (top[:, -1] - top[:, -2])
    pool = rng.permutation(np.flatnonzero(labels == UNLABELED))
    pool = rng.permutation(pool[np.argsort(-doubt[pool])[: max(len(pool) // 4, _POOL)]])[:_POOL]
    if not len(pool):
        return pool
    known = rng.permutation(np.flatnonzero(labels != UNLABELED))[:_POOL]
    x = problem.scaled(np.concatenate([pool, known]))
    x = np.asarray(jax.jit(edge_histograms)(x)) if x.ndim == 4 else x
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
