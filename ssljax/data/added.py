"""The labels that a person added in rounds, and how each came about."""

import dataclasses
from collections.abc import Mapping
from typing import Self

import numpy as np
from numpy.typing import NDArray


@dataclasses.dataclass(frozen=True)
class Round:
    """One training of the labeling loop.

    Attributes:
        round: Its number, from 1.
        labels: How many labels it had.
        score: Its `metric`, or None if there were too few labels to hold some out.
        scored_on: `test`, `transductive` or `held_out`.
    """

    round: int
    labels: int
    metric: str
    score: float | None
    scored_on: str


def _no_rows() -> NDArray:
    return np.zeros(0, int)


@dataclasses.dataclass(frozen=True, eq=False)
class Added:
    """What the files of `more_labels` have added to a data set's labels.

    Attributes:
        files: How many answers each file holds.
        rows: The indices of the rows that got a label.
        chosen: Those among them that were not drawn at random.
        reviewed: The rows not to ask about again: suspect labels that a person has confirmed or
            corrected, and rows of which they could not tell.
        rounds: The trainings that wrote the files, in order.
        forgotten: The numbers of earlier rounds whose labels seem to have been left out.
    """

    files: Mapping[str, int] = dataclasses.field(default_factory=dict)
    rows: NDArray = dataclasses.field(default_factory=_no_rows)
    chosen: NDArray = dataclasses.field(default_factory=_no_rows)
    reviewed: NDArray = dataclasses.field(default_factory=_no_rows)
    rounds: tuple[Round, ...] = ()
    forgotten: tuple[int, ...] = ()

    def among(self, kept: NDArray) -> Self:
        """The same for a data set of only the rows `kept`."""
        rows, chosen, reviewed = (
            np.flatnonzero(np.isin(kept, each)) for each in (self.rows, self.chosen, self.reviewed)
        )
        return dataclasses.replace(self, rows=rows, chosen=chosen, reviewed=reviewed)
