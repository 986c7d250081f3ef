"""k-means with must-link and cannot-link pairs (Wagstaff et al. 2001).

Rows that must be linked move as one group. Groups that cannot be linked are assigned together, by
an integer program (Baumann 2020): unlike a greedy pass, it finds an assignment whenever one exists.
"""

import time

import jax
import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import optimize, sparse
from scipy.sparse import csgraph

from ssljax.numerics import kmeans
from ssljax.types import InputError

_SOLVER_SECONDS = 300
_NAMED_ROWS = 12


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

    The pairs are row numbers, `[P, 2]`. It raises `InputError` if they cannot all be kept.
    """
    must, cannot = (
        _pairs(must_link, len(x), "must_link"),
        _pairs(cannot_link, len(x), "cannot_link"),
    )
    links = _adjacency(must, len(x))
    group = csgraph.connected_components(links, directed=False)[1]
    _require_consistent(links, group, cannot)
    center, deadline = x.mean(axis=0), time.monotonic() + _SOLVER_SECONDS
    x = x - center
    sizes = np.bincount(group)
    means = _sums(x, group, len(sizes)) / sizes[:, None]

    def run(key: jax.Array) -> tuple[NDArray, NDArray, int]:
        centers = np.array(_unconstrained(key, x.astype(np.float32), num_clusters), float)
        labels, done = np.full(len(x), -1), 0
        while done < max_iter:
            done += 1
            cost = sizes[:, None] * (np.sum(centers**2, axis=1) - 2 * means @ centers.T)
            labels, previous = _assign(cost, group, cannot, deadline)[group], labels
            if (labels == previous).all():
                break
            count = np.bincount(labels, minlength=num_clusters)[:, None]
            moved = _sums(x, labels, num_clusters) / np.maximum(count, 1)
            centers = np.where(count > 0, moved, centers)
        return labels, centers, done

    runs = map(run, jax.random.split(jax.random.key(seed), starts))
    labels, centers, done = min(runs, key=lambda found: np.sum((x - found[1][found[0]]) ** 2))
    return labels, centers + center, done


_unconstrained = jax.jit(kmeans.fit, static_argnums=2)


def _assign(cost: NDArray, group: NDArray, cannot: NDArray, deadline: float) -> NDArray:
    """The cheapest cluster for each group, given `cost` `[G, K]`, that parts every pair."""
    choice, apart = cost.argmin(axis=1), group[cannot]
    part = csgraph.connected_components(_adjacency(apart, len(cost)), directed=False)[1]
    # Of two groups that are linked to no other, the one that loses less takes its second choice.
    alone = (np.bincount(part)[part[apart[:, 0]]] == 2) & (cost.shape[1] > 1)
    couples = np.sort(apart[alone & (choice[apart[:, 0]] == choice[apart[:, 1]])], axis=1)
    others = np.where(np.arange(cost.shape[1]) == choice[couples, None], np.inf, cost[couples])
    mover = np.arange(len(couples)), (others.min(axis=2) - cost[couples].min(axis=2)).argmin(axis=1)
    choice[couples[mover]] = others[mover].argmin(axis=1)

    for troubled in np.unique(part[apart[choice[apart[:, 0]] == choice[apart[:, 1]], 0]]):
        inside = part[apart[:, 0]] == troubled
        members, pairs = np.unique(apart[inside], return_inverse=True)
        found = _color(cost[members], pairs.reshape(-1, 2), max(deadline - time.monotonic(), 0))
        if found.x is None:
            rows = np.unique(cannot[inside]).tolist()
            named = ", ".join(map(str, rows[:_NAMED_ROWS])) + ", …" * (len(rows) > _NAMED_ROWS)
            cause = "cannot all be kept" if found.status == 2 else "were not solved in time"
            raise InputError(
                f"The cannot-link pairs among rows {named} {cause} with {cost.shape[1]} clusters. "
                "Ask for more clusters, or drop some of these pairs."
            )
        choice[members] = found.x.reshape(len(members), -1).argmax(axis=1)
    return choice


def _color(cost: NDArray, pairs: NDArray, seconds: float) -> optimize.OptimizeResult:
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
    for first, last in cannot[group[cannot[:, 0]] == group[cannot[:, 1]]][:1].tolist():
        before = csgraph.breadth_first_order(links, last, directed=False)[1]
        chain = [first]
        while chain[-1] != last:
            chain.append(int(before[chain[-1]]))
        cause = (
            f"must_link joins rows {' - '.join(map(str, chain))}" if chain[1:] else "it is one row"
        )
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
