"""Which rows are most worth a person's time.

A fifth of them are drawn at random, since only such labels can show how good a model is. The others
are picked one by one, each to bring a label nearer to many rows that need one.
"""

import dataclasses

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics.pairwise import euclidean_distances

from ssljax.data.checks import Why
from ssljax.data.problem import Problem
from ssljax.data.tasks import Classification
from ssljax.study import folds, nearness

COUNT = 50
_RANDOM_SHARE = 0.2
_RARE_SHARE = 0.16
_LEAST_UNFAMILIAR, _MOST_UNFAMILIAR = 0.06, 0.6
_RARE = 0.5  # Of an equal share of the labels.
_MOST_ROWS = 100_000
_POOL = 1000
_MOST_LABELED = 2000


@dataclasses.dataclass(frozen=True)
class Suggestions:
    """Indices of a problem's `rows`, and why each was picked. Any first few are a good mixture."""

    rows: NDArray
    whys: list[Why]


def choose(
    problem: Problem, outputs: NDArray, seed: int, declined: NDArray | tuple[int, ...] = ()
) -> Suggestions:
    """Suggests up to `COUNT` unlabeled rows.

    Args:
        problem: With the task as it was judged.
        outputs: The model's, for each row.
        seed: With the number of labels, it draws the random rows.
        declined: Rows that a person has seen, and could not label.
    """
    rng = np.random.default_rng([seed, 3, int(problem.labeled.sum())])
    free = ~problem.labeled
    free[list(declined)] = False
    unlabeled = rng.choice(np.flatnonzero(free), min(int(free.sum()), _MOST_ROWS), replace=False)
    if len(unlabeled) <= COUNT:
        return Suggestions(unlabeled, [Why.RANDOM] * len(unlabeled))

    whys, wanted = _turns(problem)
    drawn, others = np.split(unlabeled, [whys.count(Why.RANDOM)])
    doubt = _doubt(problem, outputs, others)
    unsure = rng.permutation(np.argsort(-doubt)[: max(len(others) // 4, _POOL)])[:_POOL]
    probs = _probabilities(problem, outputs[others], wanted)
    likeliest = np.argsort(-probs, axis=0)[:COUNT].ravel()
    pool = np.union1d(np.append(unsure, likeliest), np.arange(min(_POOL, len(others))))
    known = np.append(rng.permutation(np.flatnonzero(problem.labeled))[:_MOST_LABELED], drawn)
    cover = _Cover(nearness.features(problem, np.append(others[pool], known)), len(pool))

    needs = {
        Why.UNSURE: doubt[pool] ** 2 * np.isin(pool, unsure),
        Why.UNFAMILIAR: (pool < _POOL) * 1.0,
    }
    rows, random, by_class = [], iter(drawn), iter(probs[pool].T)
    for why in whys:
        if why == Why.RANDOM:
            rows.append(next(random))
        elif why == Why.RARE:
            rows.append(others[pool[cover.take(next(by_class) * cover.gap**0.25)]])
        else:
            rows.append(others[pool[cover.take(cover.gains(needs[why], why == Why.UNSURE))]])
    return Suggestions(np.array(rows), whys)


class _Cover:
    """Tracks the squared distance from each of the first `size` rows to the nearest label."""

    def __init__(self, x: NDArray, size: int) -> None:
        distances = euclidean_distances(x, x[:size], squared=True)
        self.distances, self.gap = distances[:size], distances[size:].min(axis=0)
        self.first_gap, self.taken = self.gap + 1e-9, np.zeros(size, bool)

    def gains(self, need: NDArray, relative: bool) -> NDArray:
        """How much nearer a label on each row would be to the others, weighted by their `need`.

        A `relative` gain is a share of the gap. An absolute one favors clusters that are far off.
        """
        rows, gains = np.flatnonzero(need), np.zeros(len(need))
        weights = (need / self.first_gap if relative else need)[rows].astype(np.float32)
        nearer = np.maximum(self.gap[rows] - self.distances[rows][:, rows], 0)
        gains[rows] = need[rows] * (nearer @ weights)
        return gains

    def take(self, gains: NDArray) -> int:
        """Gives a label to the row with the largest gain."""
        best = int(np.where(self.taken, -1, gains).argmax())
        self.taken[best], self.gap = True, np.minimum(self.gap, self.distances[best])
        return best


def _turns(problem: Problem) -> tuple[list[Why], list[int]]:
    """The reason for each suggestion, evenly mixed, and the class that each rare one is to find."""
    shares = {Why.RANDOM: _RANDOM_SHARE, Why.UNFAMILIAR: 1 - _RANDOM_SHARE}
    wanted: list[int] = []
    if isinstance(problem.task, Classification):
        counts = np.bincount(problem.y[problem.labeled], minlength=problem.task.num_outputs)
        of_no_known_class = folds.lone_share(problem, problem.labeled)
        shares[Why.UNFAMILIAR] = min(_LEAST_UNFAMILIAR + 2 * of_no_known_class, _MOST_UNFAMILIAR)
        while len(wanted) < _RARE_SHARE * COUNT and counts.min() < _RARE * counts.mean():
            wanted.append(int(counts.argmin()))
            counts[wanted[-1]] += 1
    sizes = {why: round(share * COUNT) for why, share in shares.items()} | {Why.RARE: len(wanted)}
    sizes[Why.UNSURE] = COUNT - sum(sizes.values())
    places = [((turn + 0.5) / size, why) for why, size in sizes.items() for turn in range(size)]
    return [why for _, why in sorted(places)], wanted


def _doubt(problem: Problem, outputs: NDArray, rows: NDArray) -> NDArray:
    """From 0 to 1, which is on the boundary of the decision rule."""
    task = problem.task
    if not isinstance(task, Classification):
        return np.ones(len(rows))
    scores = task.power * task.scores(outputs[rows])
    odds = np.sort(np.exp(scores - scores.max(axis=1, keepdims=True)), axis=1)
    return 1 - (odds[:, -1] - odds[:, -2]) / odds.sum(axis=1)


def _probabilities(problem: Problem, outputs: NDArray, classes: list[int]) -> NDArray:
    if not isinstance(problem.task, Classification):
        return np.zeros((len(outputs), 0))
    return problem.task.probabilities(outputs)[:, classes]
