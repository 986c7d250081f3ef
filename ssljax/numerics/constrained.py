"""k-means with must-link and cannot-link pairs (Wagstaff et al. 2001).

Rows that must be linked move as one group. Groups that cannot be linked are assigned together, by
an integer program (Baumann 2020): unlike a greedy pass, it finds an assignment whenever one exists.
"""

import time

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import optimize, sparse
from scipy.sparse import csgraph

from ssljax.numerics import lloyd
from ssljax.types import InputError

_SOLVER_SECONDS = 300
_NAMED_ROWS = 12
_SAMPLE = 1000  # Groups for each cluster.
_TOLERANCE = 1e-4  # As in scikit-learn: the centers' squared moves over a feature's variance.


def cluster(
    x: NDArray,
    num_clusters: int,
    must_link: ArrayLike = (),
    cannot_link: ArrayLike = (),
    seed: int = 0,
    starts: int = 4,
    max_iter: int = 100,
) -> tuple[NDArray, NDArray, int]:
    """Each row's cluster, the centers and the iterations taken, from the best of several starts.

    `x` is float32 or float64, and the pairs are row numbers, `[P, 2]`. It raises `InputError` if
    they cannot all be kept.
    """
    must = _pairs(must_link, len(x), "must_link")
    cannot = _pairs(cannot_link, len(x), "cannot_link")
    links = _adjacency(must, len(x))
    group = csgraph.connected_components(links, directed=False)[1]
    _require_consistent(links, group, cannot)
    origin, sizes = x.mean(axis=0, dtype=float), np.bincount(group)
    centered = x - origin
    means = (_sums(centered, group, len(sizes)) / sizes[:, None]).astype(x.dtype)
    tolerance = _TOLERANCE * np.vdot(centered, centered) / x.size
    paired, assign = _keeping_apart(group, cannot)
    rng = np.random.default_rng(seed)

    def run() -> lloyd.Clustering:
        # Iterations on a sample and without the pairs are cheap, and do most of the work.
        sample = rng.choice(len(means), min(len(means), _SAMPLE * num_clusters), replace=False)
        centers = lloyd.spread_centers(means, sizes, num_clusters, rng)
        rough = lloyd.Clustering(means[sample], sizes[sample], centers)
        rough.improve(max_iter, tolerance)
        found = lloyd.Clustering(means, sizes, rough.centers)
        found.improve(max_iter, tolerance, paired, assign)
        return found

    best = min((run() for _ in range(starts)), key=lloyd.Clustering.inertia)
    return best.labels[group], best.centers + origin, best.iterations


def _keeping_apart(group: NDArray, cannot: NDArray) -> tuple[NDArray, lloyd.Assign]:
    """The groups in cannot-link pairs, and the function that finds their cheapest clusters."""
    paired, apart = np.unique(group[cannot], return_inverse=True)
    apart = apart.reshape(-1, 2)
    first, second = apart.T
    part = csgraph.connected_components(_adjacency(apart, len(paired)), directed=False)[1]
    is_couple = np.bincount(part)[part[first]] == 2
    deadline = time.monotonic() + _SOLVER_SECONDS

    def assign(cost: NDArray) -> NDArray:
        choice, num_clusters = cost.argmin(axis=1), cost.shape[1]
        if num_clusters > 1:
            # Of two groups that are paired with no other, the one that loses less moves.
            couples = np.sort(apart[is_couple & (choice[first] == choice[second])], axis=1)
            regret = cost - cost.min(axis=1, keepdims=True)
            regret[np.arange(len(cost)), choice] = np.inf
            movers = couples[np.arange(len(couples)), regret[couples].min(axis=2).argmin(axis=1)]
            choice[movers] = regret[movers].argmin(axis=1)

        for troubled in np.unique(part[first[choice[first] == choice[second]]]):
            inside = part[first] == troubled
            members, pairs = np.unique(apart[inside], return_inverse=True)
            found = _color(cost[members], pairs.reshape(-1, 2), max(deadline - time.monotonic(), 0))
            if found.x is None:
                raise _unsolved(cannot[inside], num_clusters, infeasible=found.status == 2)
            choice[members] = found.x.reshape(len(members), -1).argmax(axis=1)
        return choice

    return paired, assign


def _unsolved(pairs: NDArray, num_clusters: int, infeasible: bool) -> InputError:
    rows = [str(row) for row in np.unique(pairs)]
    if len(rows) > _NAMED_ROWS:
        rows = [*rows[:_NAMED_ROWS], "…"]
    cause = "cannot all be kept" if infeasible else "were not solved in time"
    return InputError(
        f"The cannot-link pairs among rows {', '.join(rows)} {cause} with {num_clusters} clusters. "
        "Ask for more clusters, or drop some of these pairs."
    )


def _color(cost: NDArray, pairs: NDArray, seconds: float) -> optimize.OptimizeResult:
    """The cheapest coloring of a graph whose edges are the `pairs`, given `cost` `[G, K]`."""
    count, colors = cost.shape
    ends = _adjacency(
        np.column_stack([np.arange(pairs.size) // 2, pairs.ravel()]), (len(pairs), count)
    )
    regret = cost - cost.min(axis=1, keepdims=True)
    return optimize.milp(
        (regret / (regret.max() or 1)).ravel(),
        integrality=1,
        bounds=(0, 1),
        constraints=[
            (sparse.kron(sparse.eye_array(count), np.ones((1, colors))), 1, 1),
            (sparse.kron(ends, sparse.eye_array(colors)), 0, 1),
        ],
        options={"time_limit": seconds},
    )


def _require_consistent(links: sparse.csr_array, group: NDArray, cannot: NDArray) -> None:
    """Refuses a cannot-link pair within a group, and names the chain of rows that joins it."""
    joined = cannot[group[cannot[:, 0]] == group[cannot[:, 1]]]
    if not len(joined):
        return
    first, last = joined[0].tolist()
    before = csgraph.breadth_first_order(links, last, directed=False)[1]
    chain = [first]
    while chain[-1] != last:
        chain.append(int(before[chain[-1]]))
    cause = f"must_link joins rows {' - '.join(map(str, chain))}" if chain[1:] else "it is one row"
    raise InputError(
        f"cannot_link has the pair ({first}, {last}), but {cause}. Drop one of these pairs."
    )


def _pairs(given: ArrayLike, num_rows: int, name: str) -> NDArray:
    pairs = np.asarray(given) if np.size(given) else np.zeros((0, 2), int)
    if pairs.ndim != 2 or pairs.shape[1] != 2 or pairs.dtype.kind not in "iu":
        raise InputError(f"{name} must list pairs of row numbers, as in [(0, 5), (2, 3)].")
    if len(outside := pairs[(pairs < 0) | (pairs >= num_rows)]):
        raise InputError(f"{name} names row {outside[0]}, and the rows are 0 to {num_rows - 1}.")
    return pairs


def _adjacency(pairs: NDArray, size: int | tuple[int, int]) -> sparse.csr_array:
    shape = (size, size) if isinstance(size, int) else size
    return sparse.csr_array((np.ones(len(pairs)), pairs.T.astype(np.int32)), shape=shape)


def _sums(x: NDArray, labels: NDArray, count: int) -> NDArray:
    return _adjacency(np.column_stack([labels, np.arange(len(x))]), (count, len(x))) @ x
