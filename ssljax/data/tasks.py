"""What is to be predicted: a class or a number. Each task has its targets and its metrics."""

import dataclasses
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from ssljax.data import metrics
from ssljax.data.labels import Label
from ssljax.data.limits import LIMITS
from ssljax.data.metrics import Measure
from ssljax.types import UNLABELED, InputError

MOST_CODES = 20  # So few different numbers may be the codes of classes or categories.


@dataclasses.dataclass(frozen=True)
class Classification:
    """A row's `y` is an index into `classes`, or -1. A model's outputs are logits.

    The stage `judge` sets the fields other than `classes`. All are saved with the model.

    Attributes:
        metric: One of `metrics.OF_CLASSES`, or until then `auto`.
        power, shift: The calibrated logits are `power * outputs + shift`.
        bias: The decision rule. The prediction is the class with the largest `outputs + bias`.
        rarest: Of two classes, the one whose F1 counts.
    """

    classes: tuple[Label, ...]
    metric: str = "accuracy"
    power: float = 1.0
    shift: tuple[float, ...] = ()
    bias: tuple[float, ...] = ()
    rarest: int = 1

    name: ClassVar[str] = "classification"
    unknown: ClassVar[float] = UNLABELED

    @property
    def num_outputs(self) -> int:
        return len(self.classes)

    def strata(self, y: NDArray) -> NDArray:
        """What splits keep in proportion: here the class. It is -1 for an unlabeled row."""
        return y

    def targets(self, y: NDArray) -> NDArray | None:
        """The `values` of `Data`. Classes need none."""
        return None

    def judged_by(self, metric: str) -> Self:
        """The same task, with the metric that the user asked for."""
        return dataclasses.replace(self, metric=metric)

    def probabilities(self, outputs: NDArray) -> NDArray:
        """The calibrated probabilities, `[N, C]`. The decision rule has no part in them."""
        logits = self.power * outputs + np.asarray(self.shift or 0, outputs.dtype)
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def scores(self, outputs: NDArray) -> NDArray:
        """The logits that the decision rule compares, `[N, C]`."""
        return outputs + np.asarray(self.bias or 0, outputs.dtype)

    def decide(self, outputs: NDArray) -> NDArray:
        """The `y` that these outputs predict."""
        return self.scores(outputs).argmax(axis=1)

    def as_written(self, y: NDArray) -> NDArray:
        """The user's own labels for `y`."""
        return np.array(self.classes)[y]

    def metrics(
        self, outputs: NDArray, y: NDArray, weights: NDArray | None = None
    ) -> dict[str, float]:
        """The value of each metric that applies to these rows."""
        names = [name for name in metrics.OF_CLASSES if name != "roc_auc" or np.ptp(y) > 0]
        return {name: self.measure(name, outputs, y, weights).value for name in names}

    def measure(
        self, metric: str, outputs: NDArray, y: NDArray, weights: NDArray | None = None
    ) -> Measure:
        """One metric. `weights`, with a mean of 1, give the rows' classes other shares."""
        if metric == "roc_auc":
            return metrics.roc_auc(self.probabilities(outputs.astype(float)), y)
        predicted, weights = self.decide(outputs), np.ones(len(y)) if weights is None else weights
        if metric == "balanced_accuracy":
            return metrics.balanced_accuracy(predicted, y)
        if metric == "f1":
            return metrics.f1(predicted, y, weights, self.counted_in_f1)
        return metrics.accuracy(predicted, y, weights)

    @property
    def counted_in_f1(self) -> NDArray:
        """The rarer of two classes, or all of more than two, `bool[C]`."""
        return (np.arange(self.num_outputs) == self.rarest) | (self.num_outputs > 2)


@dataclasses.dataclass(frozen=True)
class Regression:
    """A row's `y` is a number, or NaN. A model's one output is `(y - center) / spread`."""

    center: float
    spread: float

    name: ClassVar[str] = "regression"
    metric: ClassVar[str] = "r2"
    unknown: ClassVar[float] = np.nan
    num_outputs: ClassVar[int] = 1

    @classmethod
    def of(cls, y: NDArray) -> Self:
        """Standardizes by the labeled rows of `y`."""
        return cls(float(np.nanmean(y)), float(np.nanstd(y)) or 1.0)

    def judged_by(self, metric: str) -> Self:
        """Refuses every metric but `auto`."""
        if metric != "auto":
            raise InputError(
                f"`metric='{metric}'` is for classes, and these labels are numbers to predict. "
                "Leave it out, or give `task='classification'`."
            )
        return self

    def strata(self, y: NDArray) -> NDArray:
        """The labeled rows form one stratum, 0. It is -1 for an unlabeled row."""
        return np.where(np.isnan(y), UNLABELED, 0).astype(np.int32)

    def targets(self, y: NDArray) -> NDArray | None:
        """The `values` of `Data`, `[N, 1]`. They are 0 for an unlabeled row."""
        return np.nan_to_num((y - self.center) / self.spread).astype(np.float32)[:, None]

    def decide(self, outputs: NDArray) -> NDArray:
        """The `y` that these outputs predict."""
        return self.center + self.spread * outputs[:, 0].astype(float)

    def as_written(self, y: NDArray) -> NDArray:
        return y

    def losses(self, outputs: NDArray, y: NDArray) -> NDArray:
        """Each row's loss, by which two models are compared: its squared error."""
        return (self.decide(outputs) - y) ** 2

    def metrics(
        self, outputs: NDArray, y: NDArray, weights: NDArray | None = None
    ) -> dict[str, float]:
        error = float(np.average(self.losses(outputs, y), weights=weights))
        r2 = 1 - error / float(y.var()) if y.var() else float(error == 0)
        return {"r2": r2, "rmse": error**0.5}


Task = Classification | Regression
TASKS = (Classification.name, Regression.name)


def is_regression(values: NDArray) -> bool:
    """Whether numeric labels are measurements rather than the codes of classes.

    They are if they have fractions, take over 20 values of which most occur once, or take more
    values than there can be classes.

    Args:
        values: The labels of the labeled rows.
    """
    distinct, counts = np.unique(values, return_counts=True)
    if (distinct % 1 != 0).any() or len(distinct) > LIMITS["classes"]:
        return True
    return len(distinct) > MOST_CODES and bool(np.mean(counts == 1) > 0.5)


def count_markers(y: NDArray) -> int:
    """Counts the -1s in a regression's `y`, if they are so many that they must mean unlabeled."""
    marked, others = int(np.sum(y == UNLABELED)), y[y != UNLABELED]
    commonest = np.unique(others, return_counts=True)[1].max(initial=0)
    stands_out = not np.isnan(y).any() and marked > max(3 * commonest, len(y) / 10)
    return marked if stands_out else 0
