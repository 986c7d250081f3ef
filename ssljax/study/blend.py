"""`auto` for vectors: cross-validates every candidate on the labeled rows, and blends them."""

import dataclasses
import time
import weakref
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ssljax.data import limits
from ssljax.data.problem import Problem
from ssljax.models import tabular
from ssljax.run import devices, display
from ssljax.run.history import HeldOut, History
from ssljax.run.predictor import Predictor
from ssljax.study import blending, candidates, folds
from ssljax.study.blending import Weighting
from ssljax.types import static


@dataclasses.dataclass(frozen=True)
class Blend:
    """The trainer of the blend. Its baseline is the same blend of the supervised candidates.

    Attributes:
        folds: Of the cross-validation.
        trees: The most in each forest.
        pool: The semi-supervised candidates see up to this many labeled and unlabeled rows each.
        results: Each candidate's, for each problem, so that the baseline fits none again.
    """

    seed: int
    folds: int = static(5, low=2)
    trees: int = static(300, low=1)
    pool: int = static(15_000, low=1)
    supervised_only: bool = False
    results: weakref.WeakKeyDictionary = dataclasses.field(
        default_factory=weakref.WeakKeyDictionary, compare=False, repr=False
    )

    model_name = "blend"

    def baseline(self, problem: Problem, history: History) -> Self:
        return dataclasses.replace(self, supervised_only=True)

    @devices.use()
    def fit(
        self, problem: Problem, folder: Path | None = None, title: str | None = None
    ) -> Predictor:
        started, y = time.monotonic(), problem.y
        limits.require_within(problem.x.shape[1], "columns", "For `method='auto'`, the data")
        supervised = candidates.supervised(self.trees, self.seed)
        alone = self.supervised_only or problem.labeled.all()
        field = supervised | ({} if alone else candidates.semi_supervised(self.seed))
        parts = folds.stratified_folds(problem.strata, problem.groups, self.folds, self.seed)
        parts = parts if sum(map(len, parts)) >= folds.FEWEST_HELD_OUT else []
        rows = np.concatenate([np.zeros(0, int), *parts])
        x, results = problem.scaled(np.arange(len(y))), self.results.setdefault(problem, {})
        for name in [name for name in field if name not in results]:
            each = [field[name](x, problem.without_labels(p).y).probabilities(x[p]) for p in parts]
            held = np.concatenate([np.zeros((0, problem.task.num_outputs)), *each])
            results[name] = held, field[name](x, y).export()
            if title and parts:
                display.show(f"  {np.mean(held.argmax(1) == y[rows]):6.1%} right: {name}")
        probs = np.stack([results[name][0] for name in field])
        weighting, logits = Weighting.equal(len(field)), probs[0]
        if parts:
            weighting, logits = (
                Weighting.fit(probs, y[rows]),
                blending.held_out_logits(probs, y[rows], parts),
            )
        records = [
            {
                "candidate": name,
                "uses_unlabeled": name not in supervised,
                "held_out_accuracy": np.mean(p.argmax(1) == y[rows]) if parts else None,
                "weight": float(weight),
            }
            for name, p, weight in zip(field, probs, weighting.weights, strict=True)
        ]
        kept: NDArray = np.flatnonzero(weighting.weights)
        members, own = zip(*(results[list(field)[k]][1] for k in kept), strict=True)
        variables = {str(i): arrays for i, arrays in enumerate(own)}
        variables |= {name: a[kept].astype(np.float32) for name, a in vars(weighting).items()}
        history = History(
            seconds=time.monotonic() - started, records=records, held_out=HeldOut(rows, logits)
        )
        return Predictor.of(tabular.Blend(members), variables, problem, history)
