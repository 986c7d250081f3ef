"""`auto` for tables: cross-validates every candidate on the labeled rows, and blends them."""

import functools
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ssljax.data import limits
from ssljax.data.split import Split
from ssljax.models.tabular import Blend
from ssljax.run import display, loop
from ssljax.run.fitting import Fit
from ssljax.run.metrics import MetricsLog
from ssljax.run.predictor import Predictor
from ssljax.study import blending, candidates, folds
from ssljax.study.blending import Weighting
from ssljax.study.candidates import Candidate
from ssljax.study.study import Contest, HeldOut
from ssljax.types import UNLABELED, pytree, static

_MOST_HELD_OUT = 10_000

# A candidate with its rows. It takes the labels of all the rows.
Fitter = Callable[[NDArray], candidates.Member]


@pytree
class Search:
    """The baseline is the same search over the supervised candidates.

    Attributes:
        folds: Of the cross-validation. With many labels, only enough of them for 10,000 rows run.
        trees: The most in each forest.
        pool: The semi-supervised candidates see up to this many labeled and unlabeled rows each.
    """

    folds: int = static(5, low=2)
    trees: int = static(300, low=1)
    pool: int = static(15_000, low=1)

    def __call__(self, problem: Split, seed: int, folder: Path | None, baseline: bool) -> Contest:
        started, labels = time.monotonic(), problem.labels
        limits.require_within(problem.x.shape[1], "columns", "For --method=auto, the data")
        supervised = candidates.supervised(self.trees, seed)
        semi = candidates.semi_supervised(seed) if UNLABELED in labels else {}
        names = [*supervised, *semi]
        labeled, pool = _samples(labels, self.pool, seed)
        field = _on_rows(supervised, problem, labeled) | _on_rows(semi, problem, pool)
        parts = self._parts(problem, seed)
        rows = np.concatenate([np.zeros(0, int), *parts])
        probs = np.stack([_held_out(n, field[n], problem, parts, bool(folder)) for n in names])
        export = functools.cache(lambda name: field[name](labels).export())

        def blend(count: int) -> tuple[Fit, NDArray]:
            """Of the first `count` candidates, with its logits for the held-out rows."""
            weighting, logits = Weighting.equal(count), probs[0]
            if parts:
                weighting = Weighting.fit(probs[:count], labels[rows])
                logits = blending.held_out_logits(probs[:count], labels[rows], parts)
            records = [
                {
                    "candidate": name,
                    "uses_unlabeled": name not in supervised,
                    "held_out_accuracy": np.mean(p.argmax(1) == labels[rows]) if parts else None,
                    "weight": float(weight),
                }
                for name, p, weight in zip(names, probs, weighting.weights, strict=False)
            ]
            predictor = _predictor(lambda k: export(names[k]), weighting, problem)
            progress = loop.Progress(seconds=time.monotonic() - started)
            return Fit.of(predictor, problem, progress, records), logits

        run, ours = blend(len(names))
        alone, theirs = blend(len(supervised)) if baseline and semi else (None, None)
        if folder:
            MetricsLog(folder / "metrics.jsonl").replace(run.records)
        return Contest(run, alone, HeldOut(rows, ours, theirs))

    def _parts(self, problem: Split, seed: int) -> list[NDArray]:
        """The folds to run: none if there are too few labels, and some if there are many."""
        parts = folds.deal(problem.labels, self.folds, seed)
        if sum(map(len, parts)) < folds.FEWEST_HELD_OUT:
            return []
        most = min(_MOST_HELD_OUT, 2_000_000 // problem.data.num_classes)
        return [p[:: len(p) // most + 1] for p in parts[: max(most // len(parts[0]), 2)]]


def _on_rows(field: dict[str, Candidate], problem: Split, rows: NDArray) -> dict[str, Fitter]:
    x = problem.scaled(rows) if field else rows

    def fit(candidate: Candidate, labels: NDArray) -> candidates.Member:
        return candidate(x, labels[rows])

    return {name: functools.partial(fit, candidate) for name, candidate in field.items()}


def _held_out(name: str, fit: Fitter, problem: Split, parts: list[NDArray], say: bool) -> NDArray:
    """Each fold's probabilities, from a fit without its labels."""
    if not parts:
        return np.zeros((0, problem.data.num_classes))
    labels = problem.labels
    each = [fit(folds.hidden(labels, part)).probabilities(problem.scaled(part)) for part in parts]
    probs = np.concatenate(each, dtype=float)
    if say:
        accuracy = np.mean(probs.argmax(axis=1) == labels[np.concatenate(parts)])
        display.say(f"  {accuracy:6.1%} of the held-out labels right: {name}")
    return probs


def _samples(labels: NDArray, most: int, seed: int) -> tuple[NDArray, NDArray]:
    """All the labeled rows, and the pool. Both are shuffled, but begin with six of each class."""
    order = np.random.default_rng([seed, 2]).permutation(len(labels))
    labeled, unlabeled = order[labels[order] != UNLABELED], order[labels[order] == UNLABELED]
    firsts = np.concatenate([labeled[labels[labeled] == c][:6] for c in range(labels.max() + 1)])
    labeled = np.concatenate([firsts, labeled[~np.isin(labeled, firsts)]])
    return labeled, np.concatenate([labeled[: max(most, len(firsts))], unlabeled[:most]])


def _predictor(export: Callable[[int], tuple], weighting: Weighting, problem: Split) -> Predictor:
    kept = np.flatnonzero(weighting.weights).tolist()
    members, own = zip(*map(export, kept), strict=True)
    variables = {str(i): arrays for i, arrays in enumerate(own)}
    variables |= {name: array[kept].astype(np.float32) for name, array in vars(weighting).items()}
    return Predictor.of(Blend(members), variables, problem)
