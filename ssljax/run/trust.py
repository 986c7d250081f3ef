"""What held-out labels have shown about a model's predictions. It is saved with the model."""

import dataclasses
from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from ssljax import select
from ssljax.data.mapped import scan
from ssljax.data.units import Units
from ssljax.types import PyTree

# A column counts as shifted if a file has this many rows, and this share is outside its range.
_FEWEST_ROWS = 30
_SHIFTED_SHARE = 0.8


@dataclasses.dataclass(frozen=True)
class Trust:
    """By default nothing is known, and no prediction is trusted.

    Attributes:
        threshold: The least logit margin above which any class is trusted.
        half_width: How far a regression's interval reaches to each side, in the target's units.
        arrays: They go into `arrays.npz`, and the rest into JSON. There may be the `thresholds` of
            the classes `[C]`, the fields of the labels' `coverage`, and each feature's `usual`
            range `[2, D]`.
    """

    threshold: float | None = None
    half_width: float | None = None
    arrays: Mapping[str, PyTree] = dataclasses.field(default_factory=dict)

    def is_sure(self, logits: NDArray) -> NDArray:
        """The rows whose margin is above the threshold of their predicted class, `bool[N]`."""
        if self.threshold is None:
            return np.zeros(len(logits), bool)
        thresholds = self.arrays.get("thresholds", np.full(logits.shape[1], self.threshold))
        return margins(logits) > thresholds[logits.argmax(axis=1)]

    def doubts(self, x: NDArray, units: Units, columns: Sequence[str] = ()) -> dict[str, NDArray]:
        """The ways in which rows are unlike the labeled ones.

        Args:
            x: Encoded rows.
            units: Those of the model.
            columns: The name of each feature's column, if they have names.

        Returns:
            For each sentence that names such a way, the rows of which it is true, `bool[N]`.
        """
        if "coverage" not in self.arrays:
            return {}
        coverage, (low, high) = select.Coverage(**self.arrays["coverage"]), self.arrays["usual"]
        margin = (high - low) / 2

        def examine(rows: NDArray) -> list[NDArray]:
            scaled = units(rows).reshape(len(rows), -1)
            far, culprits = ~coverage.covers(scaled), np.full(len(rows), -1, np.int32)
            # Where one value is to blame, the sentence names its column.
            excess = np.maximum(low - scaled[far], scaled[far] - high) - margin
            culprits[far] = np.where(excess.max(axis=1) > 0, excess.argmax(axis=1), -1)
            return [far, culprits, np.sum((scaled < low) | (scaled > high), axis=0)[None]]

        def name(feature: int) -> str:
            return f"The column {columns[feature]!r}" if columns else f"Feature {feature}"

        far, culprits, counts = scan(examine, x)
        unusual, found = counts.sum(axis=0), dict[str, NDArray]()
        if len(x) >= _FEWEST_ROWS and unusual.max() > _SHIFTED_SHARE * len(x):
            fault = "is mostly outside its usual range in training, as if it had other units"
            return {f"{name(unusual.argmax())} {fault}": np.ones(len(x), bool)}
        for feature in np.unique(culprits[culprits >= 0]):
            sentence = f"{name(feature)} is far outside its usual range in training"
            found[sentence] = found.get(sentence, False) | (culprits == feature)
        if (rest := far & ~any_of(found, len(x))).any():
            found["No labeled row is like these rows"] = rest
        return found


def margins(logits: NDArray) -> NDArray:
    """Each row's largest logit less its second largest, `[N]`."""
    second, first = np.sort(logits, axis=1)[:, -2:].T
    return first - second


def any_of(doubts: Mapping[str, NDArray], count: int) -> NDArray:
    """Which of `count` rows are in doubt, `bool[N]`."""
    return np.any([np.zeros(count, bool), *doubts.values()], axis=0)
