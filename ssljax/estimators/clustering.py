"""`ConstrainedKMeans`."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.metrics import pairwise_distances_argmin
from sklearn.utils import check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted, validate_data

from ssljax.numerics import constrained


class ConstrainedKMeans(ClusterMixin, BaseEstimator):
    """k-means that keeps every must-link and cannot-link pair, or names those that it cannot.

    Args:
        n_clusters: How many clusters to find.
        n_init: How many starts to try. The one with the least inertia is kept.
        max_iter: The most iterations from each start.
        random_state: The seed.

    Attributes:
        labels_: Each training row's cluster, which keeps the pairs. `predict` knows no pairs.
        cluster_centers_, inertia_: As in scikit-learn's `KMeans`.

    Example:
        >>> ConstrainedKMeans(3).fit(x, must_link=[(0, 5)], cannot_link=[(0, 1)]).labels_
    """

    def __init__(
        self, n_clusters: int = 8, *, n_init: int = 4, max_iter: int = 100, random_state: Any = 0
    ) -> None:
        self.n_clusters, self.n_init = n_clusters, n_init
        self.max_iter, self.random_state = max_iter, random_state

    def fit(
        self, X: ArrayLike, y: None = None, must_link: ArrayLike = (), cannot_link: ArrayLike = ()
    ) -> Self:
        """Finds the clusters.

        Args:
            X: The rows, `[N, D]`.
            y: Not used.
            must_link, cannot_link: Pairs of row numbers that must, or must not, share a cluster.

        Returns:
            This estimator.
        """
        for name in ("n_clusters", "n_init", "max_iter"):
            check_scalar(getattr(self, name), name, (int, np.integer), min_val=1)
        floats = [np.float64, np.float32]
        x = validate_data(self, X, dtype=floats, ensure_min_samples=self.n_clusters)
        seed = check_random_state(self.random_state).randint(2**31)
        self.labels_, self.cluster_centers_, self.n_iter_ = constrained.cluster(
            x, self.n_clusters, must_link, cannot_link, seed, self.n_init, self.max_iter
        )
        self.inertia_ = float(np.sum((x - self.cluster_centers_[self.labels_]) ** 2))
        return self

    def predict(self, X: ArrayLike) -> NDArray:
        """The cluster whose center is nearest to each row of `X`, `int[N]`."""
        check_is_fitted(self)
        x = validate_data(self, X, dtype=np.float64, reset=False)
        return pairwise_distances_argmin(x, self.cluster_centers_)
