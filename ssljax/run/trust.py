"""What held-out labels have shown about a model's predictions. It is saved with the model."""

import dataclasses
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from ssljax.types import PyTree


@dataclasses.dataclass(frozen=True)
class Trust:
    """By default nothing is known, and no prediction is trusted.

    Attributes:
        threshold: The logit margin above which a class is trusted.
        half_width: How far a regression's interval reaches to each side, in the target's units.
        arrays: Nested dictionaries of arrays. They go into `arrays.npz`, and the rest into JSON.
    """

    threshold: float | None = None
    half_width: float | None = None
    arrays: Mapping[str, PyTree] = dataclasses.field(default_factory=dict)

    def is_sure(self, logits: NDArray) -> NDArray:
        """The rows whose margin is above the threshold, `bool[N]`."""
        if self.threshold is None:
            return np.zeros(len(logits), bool)
        second, first = np.sort(logits, axis=1)[:, -2:].T
        return first - second > self.threshold
