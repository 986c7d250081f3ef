"""Rows that are not independent: copies, near-copies and the user's own groups.

A group stays on one side of every split, and counts once. A held-out row whose copy was trained on
would otherwise make any model look right.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, spatial

from ssljax.data.labels import is_marker
from ssljax.data.mapped import Mapped, scan

_SKETCH_DIMS = 48  # Random projections keep distances to about a tenth.
_TREE_DIMS = 8  # A k-d tree is quick in few dimensions only.
_MOST_NEAR_COPIES = 24
_MOST_ROWS_SEARCHED = 20_000
_NEAR = 0.15  # Of the distance between two random rows.
_GAP = 3.0  # The next row is at least this many times further away than the near-copies.
_LARGEST_SHARE = 0.05  # So many rows in one spot are a tight class, and not copies.
_LONGEST_CHAIN = 0.2  # Of all the rows.
_FINE_VALUES = 30  # A column with this many different values is a measurement.
_FEWEST_SHARED, _MOST_COLUMNS = 3, 200
_SAMPLE_ROWS = 500
_SAMPLE_VALUES = 2**24  # The most that are taken from a large array.


def find(
    x: NDArray, labeled: NDArray, units: NDArray | float = 1.0, given: NDArray | None = None
) -> NDArray:
    """Joins copies, near-copies and the rows that share a given group.

    Args:
        x: The rows, `[N, ...]`.
        labeled: The rows that have a label, `bool[N]`.
        units: What to divide a row by, so that its values are comparable.
        given: The user's group of each row, `int[N]`.

    Returns:
        Each row's group, `int[N]`. Groups are numbered in the order of their first rows.

    Example:
        >>> x = np.random.default_rng(0).normal(size=(3, 5))[[0, 1, 0, 2]]
        >>> find(x, labeled=np.ones(4, bool)).tolist()
        [0, 1, 0, 2]
    """
    rows = np.arange(len(x))
    units = np.broadcast_to(units, x.shape[1:]).ravel()
    x = x.reshape(len(x), -1)
    factors, axes = _axes(units)
    hashes, coarse = _summaries(x, x[0], factors, axes[:, :_TREE_DIMS])
    _, firsts, value = np.unique(hashes, return_index=True, return_inverse=True)
    copied = ~_equal_by_chance(x, value, firsts, labeled)
    # In a large pool, near-copies that no label belongs to change no split and no bound.
    searched = np.unique(value[labeled]) if len(x) > _MOST_ROWS_SEARCHED else np.arange(len(firsts))

    def sketch(distinct: NDArray) -> NDArray:
        return _summaries(x[firsts[distinct]], x[0], factors, axes)[1]

    near = _near_copies(coarse[firsts], sketch, searched, _continuous_columns(x))
    links = [np.stack([rows, firsts[value]])[:, copied], firsts[near]]
    links += _sharing_measurements(x, np.flatnonzero(labeled))
    if given is None:
        return _components(links, len(x))
    _, leaders, group, sizes = np.unique(
        given, return_index=True, return_inverse=True, return_counts=True
    )
    own = np.stack([rows, leaders[group]])
    joined = _components([*links, own], len(x))
    # A few equal rows in each large group would chain them all into one.
    chained = np.bincount(joined).max() > max(_LONGEST_CHAIN * len(x), 2 * sizes.max())
    return _components([own], len(x)) if chained else joined


def copied_share(rows: NDArray, originals: NDArray, units: NDArray | float = 1.0) -> float:
    """The share of `rows` that `find` joins to one of the `originals`.

    It looks at a sample of both where they are many, and may then find too few.
    """
    rows = np.asarray(rows[:: max(len(rows) // _SAMPLE_ROWS, rows.size // _SAMPLE_VALUES) + 1])
    originals = np.asarray(originals[:: originals.size // _SAMPLE_VALUES + 1])
    is_row = np.arange(len(rows) + len(originals)) < len(rows)
    group = find(np.concatenate([rows, originals]), is_row, units)
    return float(np.isin(group[is_row], group[~is_row]).mean())


def numbered(values: Any) -> NDArray:
    """A number for each of the user's group values. A blank is a group of its own.

    Example:
        >>> numbered(["b", None, "a", "b", None]).tolist()
        [0, 1, 2, 0, 3]
    """
    numbers: dict[object, int] = {}
    keys = (object() if is_marker(v, None) else v for v in np.asarray(values, object).ravel())
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys])


def count(groups: NDArray) -> int:
    """How many groups these rows belong to."""
    return len(np.unique(groups))


def weights(groups: NDArray) -> NDArray:
    """One over the size of each row's group among these rows, so that a group counts once.

    Example:
        >>> weights(np.array([7, 3, 7])).tolist()
        [0.5, 1.0, 0.5]
    """
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    return 1 / sizes[group]


def _components(links: list[NDArray], size: int) -> NDArray:
    ends = np.concatenate(links, axis=1)
    graph = sparse.coo_array((np.ones(ends.shape[1], bool), tuple(ends)), shape=(size, size))
    return sparse.csgraph.connected_components(graph, directed=False)[1]


def _axes(units: NDArray) -> tuple[NDArray, NDArray]:
    """The factors of a row's hash, `[D]`, and a few random, orthogonal axes, `[D, K]`."""
    rng, width = np.random.default_rng(0), len(units)
    factors = rng.integers(2**64, size=width, dtype=np.uint64) | 1
    axes = np.linalg.qr(rng.normal(size=(width, min(width, _SKETCH_DIMS))))[0]
    return factors, axes / units[:, None]


def _summaries(x: NDArray, origin: NDArray, factors: NDArray, axes: NDArray) -> list[NDArray]:
    """A hash of each row, and its coordinates along the axes."""

    def summarize(rows: NDArray) -> list[NDArray]:
        values = np.add(rows, 0.0, dtype=np.float64)  # Adding zero turns -0.0 into 0.0.
        bits = values.view(np.uint64)
        hashes = (bits ^ (bits >> 32)) @ factors
        values -= origin
        return [hashes, values @ axes]

    return scan(summarize, x)


def _equal_by_chance(x: NDArray, value: NDArray, firsts: NDArray, labeled: NDArray) -> NDArray:
    """The rows that equal others because the columns have few values, as three yes-or-no ones do.

    Args:
        x: `[N, D]`.
        value: Which of the distinct rows each row is, `int[N]`.
        firsts: Where each distinct row first stands.
        labeled: `bool[N]`.
    """
    sizes = np.bincount(value)
    repeated = np.flatnonzero(sizes > 1)
    # How often independent columns would give each repeated row, judging by the other rows.
    stride = x.size // _SAMPLE_VALUES + 1 if isinstance(x, Mapped) else 1
    copies = np.bincount(value[::stride], minlength=len(sizes))
    expected = np.full(len(repeated), float(len(x)))
    enough = 0.02 * (sizes[repeated] - 1)  # Correlated columns repeat rows far more often.
    sample = np.asarray(x[::stride])
    for start in range(0, len(repeated), len(sample)):
        part = slice(start, start + len(sample))
        own = copies[repeated[part]]
        for column, cells in zip(sample.T, np.asarray(x[firsts[repeated[part]]]).T, strict=True):
            if np.all(expected[part] < enough[part]):
                break
            ordered = np.sort(column)
            equal = ordered.searchsorted(cells, "right") - ordered.searchsorted(cells, "left")
            expected[part] *= (equal - own) / np.maximum(len(sample) - own, 1)
    common = sizes[repeated] > max(_LARGEST_SHARE * len(x), _MOST_NEAR_COPIES)
    by_chance = np.isin(value, repeated[(expected >= enough) | common])

    # Chance gives a labeled twin to unlabeled rows as often as to labeled ones.
    has_twin = by_chance & (np.bincount(value, labeled)[value] - labeled > 0)
    if labeled.any() and not labeled.all():
        excess = has_twin[labeled].mean() - has_twin[~labeled].mean()
        if excess > 2 * np.sqrt(1 / labeled.sum() + 1 / np.sum(~labeled)):
            return np.zeros(len(x), bool)
    return by_chance


def _sharing_measurements(x: NDArray, rows: NDArray) -> list[NDArray]:
    """Pairs of `rows` that agree in most measured columns, as the visits of one patient do.

    The columns in which no value repeats are left out, and so is any one other.
    """
    if x.shape[1] > _MOST_COLUMNS or x.dtype == np.uint8 or isinstance(x[rows], Mapped):
        return []
    levels = [np.unique(column, return_inverse=True)[1] for column in x[rows].T]
    fine = [level for level in levels if level.max(initial=0) >= _FINE_VALUES]
    repeating = [level for level in fine if level.max() + 1 < len(rows)]
    if len(repeating) < max(_FEWEST_SHARED, len(fine) / 2):
        return []
    shared = np.stack(repeating, axis=1).astype(np.uint64)
    terms = shared * np.random.default_rng(0).integers(2**64, size=len(repeating), dtype=np.uint64)
    hashes, links = terms.sum(axis=1), []
    left_out = range(len(repeating)) if len(repeating) > _FEWEST_SHARED else ()
    for column in (None, *left_out):
        key = hashes if column is None else hashes - terms[:, column]
        _, firsts, value = np.unique(key, return_index=True, return_inverse=True)
        if len(firsts) < len(rows):
            others = shared if column is None else np.delete(shared, column, axis=1)
            alike = ~_equal_by_chance(others, value, firsts, np.ones(len(rows), bool))
            links.append(np.stack([rows, rows[firsts[value]]])[:, alike])
    return links


def _continuous_columns(x: NDArray) -> int:
    """The number of columns in which two random rows seldom agree, or 1 if there is none."""
    some, others = np.random.default_rng(0).integers(len(x), size=(2, 200))
    return max(int(np.sum(np.mean(np.not_equal(x[some], x[others]), axis=0) > 0.75)), 1)


def _near_copies(
    coarse: NDArray, sketch: Callable[[NDArray], NDArray], searched: NDArray, dims: int
) -> NDArray:
    """Pairs of distinct rows, `int[2, P]`, that are close, and far from all the others.

    Args:
        coarse: The first few coordinates of each distinct row.
        sketch: Gives all the coordinates of those at some indices.
        searched: Those whose near-copies are wanted, as indices.
        dims: The number of directions in which chance can bring two rows close.
    """
    most = min(_MOST_NEAR_COPIES, int(_LARGEST_SHARE * len(coarse))) - 1
    if most < 1 or not len(searched):
        return np.zeros((2, 0), int)
    pairs = np.random.default_rng(0).integers(len(coarse), size=(2, 1000))
    tree, blocks = spatial.KDTree(coarse), np.array_split(searched, len(searched) // 2000 + 1)
    candidates = [tree.query(coarse[b], k=most + 2, eps=2)[1].astype(np.int32) for b in blocks]
    # Only the rows that are compared need all their coordinates.
    needed = np.zeros(len(coarse), bool)
    for rows in (pairs, searched, *candidates):
        needed[rows] = True
    points, place = sketch(np.flatnonzero(needed)), np.cumsum(needed) - 1
    near = _NEAR * np.median(np.linalg.norm(np.subtract(*points[place[pairs]]), axis=1))

    def with_a_gap(block: NDArray, found: NDArray) -> list[NDArray]:
        """The rows of `block` that have one, their neighbors in order, and the gap after each."""
        distance = np.linalg.norm(points[place[found]] - points[place[block], None], axis=2)
        order = distance.argsort(axis=1)[:, 1:]  # The nearest is the point itself.
        found, distance = (np.take_along_axis(each, order, axis=1) for each in (found, distance))
        gap = distance[:, 1:] / (distance[:, :-1] + 1e-9 * near + 1e-300)
        gap = np.where(distance[:, :-1] < near, gap, 0)
        return [each[gap.max(axis=1) > _GAP] for each in (block, found, gap)]

    rows, neighbors, gap = map(
        np.concatenate, zip(*map(with_a_gap, blocks, candidates), strict=True)
    )
    # In D dimensions, chance leaves a gap of r beside one row in r^D. So in few dimensions a gap
    # must be wider, unless more rows have one than chance could explain.
    widespread = len(rows) > 0.6 * len(searched)
    wide = gap > (_GAP if widespread else max(_GAP, 1e4 ** (1 / dims)))
    row, rank = np.nonzero(np.cumsum(wide[:, ::-1], axis=1)[:, ::-1])
    return np.stack([rows[row], neighbors[row, rank]])
