"""A table's label column: whether it holds classes or numbers to predict, and its values."""

import dataclasses
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ssljax.data import tasks
from ssljax.data.tables import inference, values
from ssljax.data.tables.cells import Cells
from ssljax.data.tables.column import Column, ColumnKind
from ssljax.types import InputError


@dataclasses.dataclass(frozen=True)
class Targets:
    """A label column of numbers. A gap marks an unlabeled row, and -1 is a value."""

    guess: Column
    table_mark: str

    @classmethod
    def of(cls, table: Cells, cells: pl.Series, table_mark: str, task: str) -> Self | None:
        """The targets, or None if the column holds classes."""
        if task == "classification":
            return None
        guess = inference.guess_number(cells.filter(~values.missing(cells)))
        if guess is None and task == "auto":
            return None
        guess = guess or Column(cells.name, ColumnKind.NUMBER)
        column, y = inference.settle_number(table, cells, guess, table_mark)
        if task == "auto" and not _are_measured(y[~np.isnan(y)], column):
            return None
        if values.missing(cells).all():
            raise InputError(f"The column {cells.name!r} has no labels. Fill in some of its cells.")
        if marked := tasks.count_markers(y):
            raise InputError(
                f"The column {cells.name!r} holds numbers to predict, and -1 in {marked:,} rows. "
                "For regression, leave an unlabeled row blank. If the numbers are classes, set "
                "`task='classification'`."
            )
        return cls(column, table_mark)

    def encode(self, table: Cells, cells: pl.Series) -> NDArray[np.float64]:
        """The number in each cell, and NaN for a gap."""
        y = inference.settle_number(table, cells, self.guess, self.table_mark)[1]
        if (stray := np.isnan(y) & ~values.missing(cells).to_numpy()).any():
            raise InputError(
                f"{table.place(cells, int(stray.argmax()))}, which is not a number to predict. "
                "Correct or empty the cell. If the labels are classes, set `task='classification'`."
            )
        return y


def _are_measured(known: NDArray, column: Column) -> bool:
    distinct = len(np.unique(known))
    if column.unit and distinct <= tasks.MOST_CODES:
        return False  # A few amounts such as "2.5 mg" are the names of classes.
    return tasks.is_regression(known)
