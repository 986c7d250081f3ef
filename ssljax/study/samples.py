"""Which rows the blend's candidates learn from, and on which they are judged."""

import dataclasses

import numpy as np
from numpy.typing import NDArray

from ssljax.data.mapped import Mapped
from ssljax.data.problem import Problem
from ssljax.study import folds

_MOST_HELD_OUT = 10_000
_MOST_STREAMED_VALUES = 2**25  # Of each sample of a large file, which is held in memory.
_MOST_PROBES = 5000
_MOST_OUTPUTS = 2_000_000  # Of one candidate: many classes leave room for fewer rows.
_NEAR = 0.15  # Of the typical distance between two rows.
_BLOCK = 4096


@dataclasses.dataclass(frozen=True)
class Samples:
    """Indices of a problem's rows. Of a row and its copies, only one is among them.

    Attributes:
        labeled: The labeled rows, shuffled.
        pool: What the semi-supervised candidates see. No fold holds all of its labels of a class.
        folds: The labeled rows of each fold that is run. Too few labels make no fold.
        probes: For each fold, unlabeled rows whose outputs tell the classes' shares.
    """

    labeled: NDArray
    pool: NDArray
    folds: list[NDArray]
    probes: list[NDArray]

    @property
    def held_out(self) -> NDArray:
        """The rows of all the folds, in order."""
        return np.concatenate([np.zeros(0, int), *self.folds])


def draw(problem: Problem, num_folds: int, most: int, seed: int) -> Samples:
    """The samples, with a pool of about `most` labeled and up to `most` unlabeled rows."""
    distinct, strata = ~_copies(problem), problem.strata
    order = np.random.default_rng([seed, 2]).permutation(np.flatnonzero(distinct))
    labeled, unlabeled = order[strata[order] >= 0], order[strata[order] < 0]
    parts = folds.stratified_folds(np.where(distinct, strata, -1), problem.groups, num_folds, seed)
    parts = folds.without_chosen(parts, problem.chosen)
    if sum(map(len, parts)) < folds.FEWEST_HELD_OUT or len(parts) < 2:
        parts = []

    # Whichever rows a candidate takes from the front, they hold each class in each of its folds.
    fold = np.zeros(len(strata), int)
    for number, part in enumerate(parts, start=1):
        fold[part] = number
    firsts = np.unique(strata[labeled] * (num_folds + 1) + fold[labeled], return_index=True)[1]
    labeled = np.concatenate([labeled[firsts], np.delete(labeled, firsts)])
    room = _MOST_OUTPUTS // problem.task.num_outputs
    if isinstance(problem.x, Mapped):
        in_memory = _MOST_STREAMED_VALUES // problem.x.shape[1]
        labeled, unlabeled = labeled[: max(in_memory, len(firsts))], unlabeled[:in_memory]
        room = min(room, in_memory)
    pool = np.concatenate([labeled[: max(most, len(firsts))], unlabeled[:most]])

    if not parts:
        return Samples(labeled, pool, [], [])
    # With many labels, as few as two folds are run, and a fold that is too large is thinned.
    size = min(_MOST_HELD_OUT, room)
    num_run = max(size // len(parts[0]), 2)
    parts = [part[:: len(part) // size + 1] for part in parts[:num_run]]
    probes = np.array_split(unlabeled[: min(most, _MOST_PROBES, room)], len(parts))
    return Samples(labeled, pool, parts, probes)


def _copies(problem: Problem) -> NDArray:
    """The rows that repeat the first one with their group and label, or nearly do, `bool[N]`."""
    label = np.unique(problem.y, return_inverse=True)[1]
    keys = problem.groups.astype(np.int64) * (label.max() + 1) + label
    _, firsts, key = np.unique(keys, return_index=True, return_inverse=True)
    later = np.flatnonzero(firsts[key] != np.arange(len(keys)))
    sample = problem.scaled(np.arange(0, len(keys), len(keys) // _BLOCK + 1))
    near = _NEAR**2 * 2 * sample.var(axis=0).sum()
    copies = np.zeros(len(keys), bool)
    for start in range(0, len(later), _BLOCK):
        rows = later[start : start + _BLOCK]
        gaps = problem.scaled(rows) - problem.scaled(firsts[key[rows]])
        copies[rows] = np.sum(gaps**2, axis=1) <= near
    return copies
