"""Lloyd's algorithm on the host, where an iteration can skip the points that cannot move.

A point keeps its cluster until the centers have moved as far as its margin over the second nearest
one (Hamerly 2010). The number of other points changes from step to step, which `jit` forbids.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

_BLOCK_VALUES = 2**17  # A block's distances stay in the cache.
_NO_POINTS = np.zeros(0, int)

# Takes the cost of each cluster for some points, `[P, K]`, and returns a cluster for each.
Assign = Callable[[NDArray], NDArray]


class Clustering:
    """Clusters of weighted points, which `improve` changes in place.

    Args:
        points: `[N, D]`. Center them, for precision. Distances are computed in their type.
        weights: Whole numbers, `[N]`.
        centers: The start, `[K, D]`.

    Attributes:
        labels: Each point's cluster, `[N]`.
        centers: Each cluster's mean, `[K, D]`. An empty cluster's stays where it was.
        iterations: Those of the last call of `improve`.
    """

    def __init__(self, points: NDArray, weights: NDArray, centers: NDArray) -> None:
        self._points, self._weights = points, weights.astype(float)
        self._squares = np.einsum("nd,nd->n", points, points)
        self.centers, self.iterations = centers.astype(float), 0
        # All the points begin in the first cluster, with no margin.
        self.labels, self._margins = np.zeros(len(points), int), np.zeros_like(self._squares)
        self._sums, self._sizes = np.zeros_like(self.centers), np.zeros(len(centers))
        self._sums[0], self._sizes[0] = self._weights @ points, weights.sum()

    def improve(
        self,
        max_iter: int,
        tolerance: float,
        special: NDArray = _NO_POINTS,
        assign: Assign | None = None,
    ) -> None:
        """Iterates until the squares of the centers' moves add up to at most `tolerance`.

        `assign` decides the clusters of the `special` points. The others take the nearest.
        """
        for iteration in range(1, max_iter + 1):
            self.iterations = iteration
            self._margins[special] = np.inf
            unsure = np.flatnonzero(self._margins <= 0)
            size = max(_BLOCK_VALUES // max(self.centers.shape), 256)
            for start in range(0, len(unsure), size):
                block = unsure[start : start + size]
                nearest, self._margins[block] = _nearest_and_margin(self._distances(block))
                self._move(block, nearest)
            if assign is not None and len(special):
                self._move(special, assign((self._distances(special) * self._weights[special]).T))

            sizes = self._sizes[:, None]
            centers = np.where(sizes > 0, self._sums / np.maximum(sizes, 1), self.centers)
            moves, self.centers = np.linalg.norm(centers - self.centers, axis=1), centers
            self._margins -= (moves + moves.max()).astype(self._margins.dtype).take(self.labels)
            if moves @ moves <= tolerance:
                return

    def inertia(self) -> float:
        """The weighted sum of the points' squared distances from their centers."""
        return float(self._weights @ self._squares - self._sizes @ np.sum(self.centers**2, axis=1))

    def _distances(self, index: NDArray) -> NDArray:
        """The squared distance from each center to each of these points, `[K, P]`."""
        centers = self.centers.astype(self._points.dtype)
        distances = (-2 * centers) @ self._points.take(index, axis=0).T
        distances += np.einsum("kd,kd->k", centers, centers)[:, None]
        distances += self._squares.take(index)
        return distances

    def _move(self, index: NDArray, labels: NDArray) -> None:
        """Gives these points these clusters, and updates the sums by the points that changed."""
        changed = np.flatnonzero(self.labels.take(index) != labels)
        index, labels, clusters = index[changed], labels[changed], np.arange(len(self.centers))
        change = np.subtract(
            labels == clusters[:, None], self.labels[index] == clusters[:, None], dtype=float
        )
        change *= self._weights[index]
        self._sums += change @ self._points.take(index, axis=0)
        self._sizes += change.sum(axis=1)
        self.labels[index] = labels


def spread_centers(
    points: NDArray, weights: NDArray, count: int, rng: np.random.Generator
) -> NDArray:
    """k-means++ (Arthur and Vassilvitskii 2007), which favors points far from earlier centers."""
    squares = np.einsum("nd,nd->n", points, points)
    centers, odds, distances = [], weights, np.full_like(squares, np.inf)
    for share in rng.random(count):
        totals = np.cumsum(odds, dtype=float)
        center = points[np.searchsorted(totals, share * totals[-1])]
        centers.append(center)
        distances = np.minimum(distances, squares - points @ (2 * center) + center @ center)
        odds = weights * np.maximum(distances, 0)
    return np.array(centers)


def _nearest_and_margin(squared: NDArray) -> tuple[NDArray, NDArray]:
    """For distances `[K, P]`: each point's nearest center, and how much farther the next is."""
    least, count = squared.min(axis=0), len(squared)
    # This is `argmin`, which is several times slower along the first axis.
    priority = np.arange(count, 0, -1, dtype=np.min_scalar_type(count))[:, None]
    nearest = count - ((squared == least) * priority).max(axis=0).astype(int)
    squared[nearest, np.arange(len(nearest))] = np.inf
    return nearest, np.sqrt(abs(squared.min(axis=0))) - np.sqrt(abs(least))
