"""The rows of a table, as typed columns."""

import dataclasses
from collections.abc import Mapping

import polars as pl

from ssljax.data.tables import values
from ssljax.data.tables.column import Column, ColumnKind


@dataclasses.dataclass(frozen=True)
class Table:
    """What a table's reader gives, and an encoder takes.

    Attributes:
        source: The file's name, for messages.
        columns: The columns to learn from, in the order of their names.
        values: Each one's values, as `Column.parse` gives them.
        written: Each one's cells as they were written, under its name in the training table.
        cells: Every column as it was written, the label and the id included.
    """

    source: str
    columns: tuple[Column, ...]
    values: Mapping[str, pl.Series]
    written: Mapping[str, pl.Series]
    cells: pl.DataFrame

    def __len__(self) -> int:
        return self.cells.height

    @property
    def text_columns(self) -> list[str]:
        """The names of the columns of free text."""
        return [column.name for column in self.columns if column.kind == ColumnKind.TEXT]

    def texts(self, name: str) -> list[str]:
        """The cells of a column as they were written, with "" for a gap."""
        return values.text(self.written[name]).set(self.values[name] == "", "").to_list()
