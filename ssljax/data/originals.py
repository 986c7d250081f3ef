"""A user's rows as they were read: what a person is shown, and how a row is recognized again."""

import contextlib
import dataclasses
from pathlib import Path
from typing import Any

import numpy as np

from ssljax.data.dataset import Dataset, Files

_MOST_VALUES = 200  # Of a vector. Nobody reads more.


def keep(dataset: Dataset, label_column: str) -> Dataset:
    """Sets the rows aside as `original`, which encoding leaves alone. Nothing is copied."""
    rows = dataset.x
    if _is_table(rows):
        from ssljax.data.tables.cells import Cells  # Only tables need Polars.

        label = Cells(rows.source, rows.cells, ()).require(label_column, "")
        rows = dataclasses.replace(rows, cells=rows.cells.drop(label.name))
    return dataclasses.replace(dataset, original=rows)


def rows_of(dataset: Dataset) -> Any:
    """A table, files or an array. Where none were kept, the encoded rows stand in."""
    return dataset.x if dataset.original is None else dataset.original


def cells(dataset: Dataset, row: int) -> dict[str, str]:
    """A table's cells without the label, a file's name, or a vector's first values."""
    rows = rows_of(dataset)
    if isinstance(rows, Files):
        return {dataset.ids[0]: dataset.ids[1][row]} if dataset.ids else {}
    if not _is_table(rows):
        values = rows[row][:_MOST_VALUES] if len(rows.shape) == 2 else ()
        return {f"x{number}": str(value) for number, value in enumerate(values)}
    named = rows.cells.row(row, named=True)
    return {name: "" if cell is None else str(cell) for name, cell in named.items()}


def content(dataset: Dataset, row: int) -> bytes:
    """All that the row holds, apart from its label, its place and the order of its columns."""
    rows = rows_of(dataset)
    if not _is_table(rows):
        item = rows.items[row] if isinstance(rows, Files) else rows[row]
        return item.read_bytes() if isinstance(item, Path) else np.asarray(item, "<f4").tobytes()
    plain = sorted(map(_as_resaved, cells(dataset, row).items()))
    return ascii(plain).encode()


def _is_table(rows: Any) -> bool:
    return hasattr(rows, "cells")


def _as_resaved(cell: tuple[str, str]) -> tuple[str, str]:
    """A spreadsheet turns 1.50 into 1.5 and true into TRUE, and the row stays the same."""
    name, text = cell
    with contextlib.suppress(ValueError):
        text = f"{float(text.replace(',', '.')):.9g}"
    return name.casefold(), " ".join(text.casefold().split())
