"""The region that the labels cover. Held-out labels say nothing of the rows outside it."""

import dataclasses
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpy.typing import NDArray
from scipy import stats

from ssljax import select
from ssljax.data import groups as grouping
from ssljax.run import devices
from ssljax.study import resemblance
from ssljax.study.resemblance import Resemblance
from ssljax.types import UNLABELED

_LABELS_PER_CELL = 8
_MOST_CELLS = 128
_MOST_CENTER_VALUES = 100_000  # They are saved with the model.
_MOST_LABELED = 2000
_MOST_UNLABELED = 6000
_MOST_VALUES = 2_000_000
_USUAL_QUANTILES = (0.02, 0.98)
_USUAL_STEP = 1 / 64  # Of a standard deviation. Rounding hides the rows that set the range.


@dataclasses.dataclass(frozen=True)
class Survey:
    """Where the labels lie among the rows.

    Attributes:
        coverage: The region in which the labeled rows pass for a random sample, as NumPy arrays.
        usual: The range in which most values of each feature lie, `[2, D]`.
        resemblance: Of all the labeled rows to the unlabeled ones, or None if those are too few.
    """

    coverage: select.Coverage
    usual: NDArray
    resemblance: Resemblance | None


def survey(
    scaled: Callable[[NDArray], NDArray],
    labels: NDArray,
    groups: NDArray,
    class_weights: NDArray,
    measured: bool,
    seed: int,
) -> Survey:
    """Divides a sample of the rows into cells, and keeps those in which the labels are a fair draw.

    Args:
        scaled: Gives the rows at some indices, as a model sees them.
        labels: Each row's class, or -1, `int[N]`.
        groups: `int[N]`.
        class_weights: Each class's share of the unlabeled rows over its share of the labels, `[C]`.
        measured: Whether each feature has a range worth checking. A pixel has none.
        seed: For the sample, the cells and the tests.
    """
    width = scaled(np.arange(1)).size
    rows = _sample(labels, max(_MOST_VALUES // width, 1000), seed)
    x = scaled(rows).reshape(len(rows), -1).astype(np.float32)
    labels, groups = labels[rows], groups[rows]
    labeled = labels != UNLABELED
    weights = grouping.weights(groups[labeled])
    most = min(_MOST_CELLS, max(_MOST_CENTER_VALUES // width, 16))
    selector = select.Familiar(cells=int(np.clip(weights.sum() / _LABELS_PER_CELL, 1, most)))
    with devices.use(jax.local_devices()[:1]):  # The sample is small, and every host has it.
        key, one_class = jax.random.key(seed), np.where(labeled, 0, UNLABELED)
        coverage = jax.device_get(_fit(selector, key, one_class, x))

    cell, size = coverage.nearest(x)[0], len(coverage.centers)
    known = np.zeros((len(class_weights), size))
    np.add.at(known, (labels[labeled], cell[labeled]), weights)
    unknown = np.bincount(cell[~labeled], minlength=size) * independent_share(groups[~labeled])
    found, kept = resemblance.compare(known, unknown, seed), np.ones(size, bool)
    if found == Resemblance.UNLIKE:
        kept = _fair_cells(known, unknown, seed)

    inside = known.sum(axis=0)[cell] > 0
    if found and kept.any():
        weights = (weights * class_weights[labels[labeled]])[inside[labeled]]
        if resemblance.is_clumped(
            x[inside], labeled[inside], groups[inside], cell[inside], weights
        ):
            kept[:] = False
            found = found if found == Resemblance.UNLIKE else Resemblance.CLUMPED

    low, high = np.quantile(x, _USUAL_QUANTILES, axis=0) / _USUAL_STEP
    # A feature that is nearly always the same, such as a rare word's weight, has no usual range.
    checked, unbounded = measured & (high > low), np.array([[-np.inf], [np.inf]], np.float32)
    usual = _USUAL_STEP * np.stack([np.floor(low) - 1, np.ceil(high) + 1])
    limits = np.where(checked, [coverage.low, coverage.high], unbounded)
    coverage = select.Coverage(coverage.centers, np.where(kept, coverage.reach, -1), *limits)
    return Survey(coverage, np.where(checked, usual, unbounded), found)


def independent_share(groups: NDArray) -> float:
    """The effective number of independent rows (Kish 1965), as a share of all these rows.

    Example:
        >>> independent_share(np.array([0, 0, 1, 1]))
        0.5
    """
    return len(groups) / float(np.sum(np.bincount(groups) ** 2)) if len(groups) else 1.0


@jax.jit
def _fit(selector: select.Familiar, key: Array, labels: Array, x: Array) -> select.Coverage:
    evidence = select.Evidence(labels, logits=jnp.zeros((len(x), 1)), features=x)
    return selector.init(key, evidence)


def _sample(labels: NDArray, most: int, seed: int) -> NDArray:
    """Up to `most` labeled rows, and up to twice as many unlabeled ones."""
    order = np.random.default_rng([seed, 5]).permutation(len(labels))
    labeled, unlabeled = order[labels[order] != UNLABELED], order[labels[order] == UNLABELED]
    return np.append(
        labeled[: min(most, _MOST_LABELED)], unlabeled[: min(2 * most, _MOST_UNLABELED)]
    )


def _fair_cells(known: NDArray, unknown: NDArray, seed: int) -> NDArray:
    """Cells over which the labels do resemble the unlabeled rows, if there are any, `bool[K]`.

    It tries the cells that have a label, and then those that are not short of labels.
    """
    labels = known.sum(axis=0)
    some = enough = labels > 0
    for _ in range(5):  # The rate of labels rises as cells drop out.
        expected = unknown * labels[enough].sum() / max(unknown[enough].sum(), 1)
        enough = enough & (stats.poisson.cdf(labels, expected) > 0.05)
    for kept in (some, enough):
        if resemblance.compare(known[:, kept], unknown[kept], seed) != Resemblance.UNLIKE:
            return kept
    return np.zeros_like(some)
