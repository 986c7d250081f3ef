"""Labels and values that flow along a graph of nearest neighbors."""

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse
from scipy.sparse import csgraph
from scipy.sparse.linalg import cg
from sklearn.neighbors import NearestNeighbors

from ssljax.models import tabular
from ssljax.study.candidates import kernels, linear
from ssljax.study.candidates.member import Member, Settings

_MOST_COLUMNS = 64
_KERNEL_SHARPNESS = 0.25


class Manifold:
    """The graph of some rows, and a way to turn its scores into a model that holds no row.

    Wide rows are first projected onto their principal axes.

    Attributes:
        graph: The weights of the edges, `[N, N]`.
    """

    def __init__(self, x: NDArray, settings: Settings, seed: int) -> None:
        self._variables = {}
        if settings.dims and x.shape[1] > _MOST_COLUMNS:
            self._variables["axes"] = linear.principal_axes(x, settings.dims)
            x = x @ self._variables["axes"]
        self.graph = build(x, settings.graph_neighbors, settings.sharpness)
        landmarks = kernels.landmarks(x, max(len(x), 100), seed)
        gamma = _KERNEL_SHARPNESS / landmarks.spread
        self._variables |= {"centers": landmarks.points, "gamma": np.array(gamma)}
        self._features = tabular.similarity(x, landmarks.points, gamma)
        gram = (self._features.T @ self._features).astype(float)
        self._factor = linalg.cho_factor(gram + 1e-3 * gram.diagonal().mean() * np.eye(len(gram)))

    def distill(self, scores: NDArray) -> Member:
        """The least-squares fit of kernels to `scores` `[N, C]`. Far from every row, it gives 0."""
        coefficients = linalg.cho_solve(self._factor, self._features.T @ scores.astype(np.float32))
        return Member.of(tabular.Kernel(), **self._variables, coefficients=coefficients)


def build(x: NDArray, neighbors: int, sharpness: float) -> sparse.csr_array:
    """The weights of `numerics.graph.build`, as a sparse matrix and with nothing to compile."""
    search = NearestNeighbors(n_neighbors=min(neighbors, len(x) - 1))
    search.set_params(algorithm="brute" if x.shape[1] > 8 else "kd_tree")
    distance, index = search.fit(x).kneighbors()
    reach = (distance[:, -1:] ** 2 + distance[index, -1] ** 2) / 2
    weights = np.exp(-sharpness * distance**2 / np.where(reach > 0, reach, 1))
    starts = np.arange(0, index.size + 1, index.shape[1])
    edges = sparse.csr_array((weights.ravel(), index.ravel(), starts), shape=(len(x), len(x)))
    return edges.maximum(edges.T)


def diffuse(graph: sparse.csr_array, source: NDArray, alpha: float, steps: int = 40) -> NDArray:
    """`(I - αS)⁻¹ source`, with `S = D^-½ W D^-½`, as far as `steps` edges carry it."""
    scale = sparse.diags_array(graph.sum(axis=1) ** -0.5)
    step, mass = (alpha * scale @ graph @ scale).astype(source.dtype), source
    for _ in range(steps):
        mass = source + step @ mass
    return mass


def spread(graph: sparse.csr_array, given: NDArray, alpha: float = 0.9) -> NDArray:
    """Label spreading (Zhou et al. 2004): probabilities `[N, C]`, from the one-hot `given`."""
    mass, labeled = diffuse(graph, given.astype(np.float32), alpha), given.any(axis=1)
    mass[labeled] = given[labeled]
    reached = mass.any(axis=1)
    if not reached.all():
        # The others follow the nearest row that was reached, if any path leads to one.
        nearest = csgraph.dijkstra(
            graph,
            indices=np.flatnonzero(reached),
            unweighted=True,
            min_only=True,
            return_predecessors=True,
        )[2]
        mass = np.where(nearest[:, None] >= 0, mass[nearest.clip(0)], given.sum(axis=0))
    return mass / mass.sum(axis=1, keepdims=True)


def laplacian(graph: sparse.csr_array, values: NDArray, smoothness: float) -> NDArray:
    """Minimizes `Σ_labeled (f - y)² + smoothness · fᵀ(D - W)f` (Belkin et al. 2004).

    Where no path leads to a label, `f` is 0.
    """
    diagonal = ~np.isnan(values) + smoothness * graph.sum(axis=1)
    system = sparse.diags_array(diagonal) - smoothness * graph
    return cg(system, np.nan_to_num(values), rtol=1e-6, M=sparse.diags_array(1 / diagonal))[0]
