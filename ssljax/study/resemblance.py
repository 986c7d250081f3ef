"""Do the labeled rows resemble the unlabeled ones? Two tests, at a coarse and a fine scale."""

import enum

import numpy as np
from numpy.typing import NDArray
from scipy import stats
from sklearn.metrics.pairwise import euclidean_distances

_LEVEL = 0.004  # A false alarm costs trusted rows, and the simulated world is only an estimate.
_DRAWS = 1000
_ITERATIONS = 30
_FEWEST_UNLABELED = 20
_LEAST_CLUMPING = 0.05  # With many labels, a harmless difference is significant too.


class Resemblance(enum.StrEnum):
    """What the test found."""

    ALIKE = "alike"  # The labeled rows could be a random sample.
    SHARES_DIFFER = "shares_differ"  # They could be a random sample of each class.
    UNLIKE = "unlike"  # Some kinds of rows have too few labels, or none.
    CLUMPED = "clumped"  # Labeled rows have closer labeled neighbors than the other rows do.


def compare(labeled: NDArray, unlabeled: NDArray, seed: int) -> Resemblance | None:
    """Tests by simulation whether chance explains the difference between two sets of counts.

    Args:
        labeled: The independent labeled rows of each class in each cell, `[C, K]`.
        unlabeled: The independent unlabeled rows in each cell, `[K]`.
        seed: For the simulation.

    Returns:
        The finding, or None if there are too few unlabeled rows to tell.

    Example:
        >>> compare(np.array([[50, 0], [0, 50]]), np.array([950, 50]), seed=0)
        <Resemblance.SHARES_DIFFER: 'shares_differ'>
    """
    if unlabeled.sum() < _FEWEST_UNLABELED:
        return None
    rng = np.random.default_rng([seed, 4])
    if _is_mixture(labeled.sum(axis=0, keepdims=True), unlabeled, rng):
        return Resemblance.ALIKE
    if _is_mixture(labeled[labeled.any(axis=1)], unlabeled, rng):
        return Resemblance.SHARES_DIFFER
    return Resemblance.UNLIKE


def is_clumped(
    x: NDArray, labeled: NDArray, groups: NDArray, cell: NDArray, weights: NDArray
) -> bool:
    """Whether labeled rows lie nearer to other labels than the unlabeled rows of their cells do.

    They do if they come in runs, such as adjacent pixels or the visits of one patient. A held-out
    label is then easier to predict than an unlabeled row. This is a stratified rank test.

    Args:
        x: The rows, `[N, D]`.
        labeled: `bool[N]`.
        groups: Rows of one group are not each other's neighbors, `int[N]`.
        cell: `int[N]`.
        weights: How much each labeled row counts, `[M]`.
    """
    distances = euclidean_distances(x, x[labeled], squared=True)
    distances[groups[:, None] == groups[labeled]] = np.inf
    gaps = distances.min(axis=1).round(3)  # Equal rows must tie, whatever the rounding errors.
    ranks, unlabeled_share = np.zeros(len(x)), np.zeros(len(x))
    for number in np.unique(cell):
        rows = cell == number
        ranks[rows] = (stats.rankdata(gaps[rows]) - 0.5) / rows.sum() - 0.5
        unlabeled_share[rows] = np.mean(~labeled[rows])
    nearer, room = -weights @ ranks[labeled], unlabeled_share[labeled]
    # Ranks are uniform, and neighbors come in pairs, which doubles the variance.
    variance = np.sum(np.bincount(groups[labeled], weights * np.sqrt(room)) ** 2) / 6
    chance = stats.norm.isf(_LEVEL / 4) * np.sqrt(variance)
    return bool(nearer > max(chance, _LEAST_CLUMPING * weights @ room))


def _is_mixture(labeled: NDArray, unlabeled: NDArray, rng: np.random.Generator) -> bool:
    """Whether the unlabeled rows could be some mixture of the classes of the labeled rows."""
    sizes = labeled.sum(axis=1, keepdims=True)
    observed, shares = _distance(labeled[None], unlabeled[None])
    # A world in which they are: each cell's rows are divided among the classes as its labels are.
    joint = shares[0, :, None] * (labeled + 1e-6) / sizes
    classes = joint / joint.sum(axis=0) * (unlabeled + 1e-9) + labeled
    classes /= classes.sum(axis=1, keepdims=True)
    pool = shares[0] @ classes

    draws = min(_DRAWS, max(5_000_000 // labeled.size, 100))
    simulated, _ = _distance(
        rng.multinomial(np.ceil(sizes[:, 0]).astype(int), classes, (draws, len(classes))),
        rng.multinomial(round(unlabeled.sum()), pool / pool.sum(), draws),
    )
    return bool(observed[0] <= np.quantile(simulated, 1 - _LEVEL) + 1e-9)


def _distance(labeled: NDArray, unlabeled: NDArray) -> tuple[NDArray, NDArray]:
    """The Hellinger distance of the nearest mixture, `[B]`, and its class shares, `[B, C]`.

    Args:
        labeled: `[B, C, K]`, for B sets of counts.
        unlabeled: `[B, K]`.
    """
    classes = labeled / labeled.sum(axis=2, keepdims=True)
    pool = (unlabeled / unlabeled.sum(axis=1, keepdims=True))[:, None]
    shares = np.full((len(classes), 1, classes.shape[1]), 1 / classes.shape[1])
    for _ in range(_ITERATIONS):
        shares *= np.sqrt(pool / (shares @ classes + 1e-12)) @ classes.transpose(0, 2, 1) + 1e-12
        shares /= shares.sum(axis=2, keepdims=True)
    return np.sum((np.sqrt(shares @ classes) - np.sqrt(pool)) ** 2, axis=(1, 2)), shares[:, 0]
