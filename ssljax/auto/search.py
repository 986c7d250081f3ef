"""`auto` for tables: cross-validates every candidate on the labeled rows, and blends them."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ssljax.auto import blending, candidates, folds
from ssljax.auto.blending import Weighting
from ssljax.auto.study import FEWEST_HELD_OUT, Contest, HeldOut
from ssljax.data import limits
from ssljax.data.split import Split
from ssljax.models.tabular import Blend
from ssljax.run import display, loop, workdir
from ssljax.run.fitting import Fit
from ssljax.run.predictor import Predictor
from ssljax.types import UNLABELED, pytree, static

_MOST_HELD_OUT = 10_000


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

    def __call__(self, problem: Split, seed: int, folder: Path | None) -> Contest:
        started, data = time.monotonic(), problem.data
        limits.require_within(data.x.shape[1], "columns", "For --method=auto, the data")
        labels = np.asarray(data.labels)
        supervised = candidates.supervised(self.trees, seed)
        field = supervised | (candidates.semi_supervised(seed) if UNLABELED in labels else {})
        labeled, pool = _samples(labels, self.pool, seed)
        x = {True: problem.scaled(labeled), False: problem.scaled(pool)}

        def fit(name: str, y: NDArray) -> candidates.Member:
            rows = labeled if name in supervised else pool
            return field[name](x[name in supervised], y[rows])

        parts = folds.deal(labels, self.folds, seed)
        if parts:
            most = min(_MOST_HELD_OUT, 2_000_000 // data.num_classes)
            parts = [p[:: len(p) // most + 1] for p in parts[: max(most // len(parts[0]), 2)]]
        parts = parts if sum(map(len, parts)) >= FEWEST_HELD_OUT else []
        rows = np.concatenate([np.zeros(0, int), *parts])
        probs = np.zeros((len(field), len(rows), data.num_classes))
        fold = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        for k, name in enumerate(field):
            for number, part in enumerate(parts):
                member = fit(name, folds.hidden(labels, part))
                probs[k, fold == number] = member.probabilities(problem.scaled(part))
            if folder and parts:
                accuracy = np.mean(probs[k].argmax(axis=1) == labels[rows])
                display.say(f"  {accuracy:6.1%} of the held-out labels right: {name}")

        exported = [fit(name, labels).export() for name in field]
        fits, logits = [], []
        for count in (len(field), len(supervised)):
            weighting = (
                Weighting.fit(probs[:count], labels[rows]) if parts else Weighting.equal(count)
            )
            logits.append(blending.held_out_logits(probs[:count], labels[rows], fold))
            records = [
                {
                    "candidate": name,
                    "uses_unlabeled": name not in supervised,
                    "held_out_accuracy": np.mean(p.argmax(1) == labels[rows]) if parts else None,
                    "weight": float(weight),
                }
                for name, p, weight in zip(field, probs, weighting.weights, strict=False)
            ]
            predictor = _blend(exported, weighting, problem)
            progress = loop.Progress(seconds=time.monotonic() - started)
            fits.append(Fit.of(predictor, problem, progress, records))
        if folder:
            workdir.MetricsLog(folder / "metrics.jsonl").replace(fits[0].records)
        contest = Contest(fits[0], fits[1], HeldOut(rows, *logits))
        if len(field) > len(supervised):
            return contest
        return replace(contest, baseline=None, held_out=HeldOut(rows, logits[0], None))


def _samples(labels: NDArray, most: int, seed: int) -> tuple[NDArray, NDArray]:
    """All the labeled rows, and the pool. Both are shuffled, but begin with six of each class."""
    order = np.random.default_rng([seed, 2]).permutation(len(labels))
    labeled, unlabeled = order[labels[order] != UNLABELED], order[labels[order] == UNLABELED]
    firsts = np.concatenate([labeled[labels[labeled] == c][:6] for c in range(labels.max() + 1)])
    labeled = np.concatenate([firsts, labeled[~np.isin(labeled, firsts)]])
    return labeled, np.concatenate([labeled[: max(most, len(firsts))], unlabeled[:most]])


def _blend(exported: Sequence[tuple], weighting: Weighting, problem: Split) -> Predictor:
    kept = np.flatnonzero(weighting.weights).tolist()
    variables = {str(i): exported[k][1] for i, k in enumerate(kept)}
    variables |= {name: array[kept].astype(np.float32) for name, array in vars(weighting).items()}
    return Predictor.of(Blend(tuple(exported[k][0] for k in kept)), variables, problem)
