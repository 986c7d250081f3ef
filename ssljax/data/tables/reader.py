"""A table file as a data set."""

import collections
import dataclasses
import re
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ssljax.data import labels
from ssljax.data.dataset import Dataset, Layout
from ssljax.data.tables import cells, values
from ssljax.data.tables.schema import Schema
from ssljax.types import UNLABELED, InputError

_MOST_LISTED = 8
_BLANK = ("", "nan", "NaN")


def read(path: Path, layout: Layout) -> Dataset:
    """The table to train on, with the test table if `layout` names one."""
    table = cells.read(path, [layout.label_column], layout.encoding)
    label = table.require(layout.label_column, "Name the one with the classes in --label_column.")
    ids = table.find("id")
    if layout.id_column:
        ids = table.require(layout.id_column, "Check --id_column.")
    roles = {label.name: "the label"} | ({} if ids is None else {ids.name: "the id"})
    categories = [
        table.require(n, "Check --category_columns.").name for n in layout.category_columns
    ]
    schema = Schema.fit(table, roles, categories)
    names = _classes(label)
    labels.require_enough(names, f"The column {label.name!r}", "Leave only unlabeled rows blank.")
    reader = {
        "columns": [dataclasses.asdict(column) for column in schema.columns],
        "id_column": None if ids is None else ids.name,
    }
    y = _encode(table, label, names)
    notes = _notes(table, schema, roles) + _label_notes(label, names, y)
    dataset = Dataset(schema.transform(table), y, own=True, names=names, notes=notes, reader=reader)
    dataset = dataclasses.replace(dataset, ids=_ids(ids), unscaled=schema.words)
    if layout.test_data is None:
        return dataset
    test = cells.read(Path(layout.test_data).expanduser(), [label.name], layout.encoding)
    y_test = _encode(test, test.require(label.name, "A test table needs its classes."), names)
    return dataclasses.replace(dataset, x_test=schema.transform(test), y_test=y_test)


def read_features(path: Path, reader: dict[str, Any], encoding: str | None) -> Dataset:
    """New rows, for a model that was trained on a table with this `reader`."""
    schema = Schema.from_json(reader["columns"])
    table = cells.read(path, [column.name for column in schema.used], encoding)
    ids = table.find(reader["id_column"] or "id")
    return Dataset(schema.transform(table), None, ids=_ids(ids), notes=[_headline(table)])


def _ids(column: pl.Series | None) -> tuple[str, list[str]] | None:
    return None if column is None else (column.name, column.to_list())


def _key(label: str) -> str:
    """A column of whole numbers with gaps is often saved as 1.0, 2.0."""
    return re.sub(r"^(-?\d+)[.,]0$", r"\1", label)


def _classes(column: pl.Series) -> list[labels.Label]:
    """As they are typed. -1 is a class only among numbers, where blanks mark the unlabeled rows."""
    typed = {_key(label): label for label in column.unique().sort()}
    classes = [key for key in typed if key not in _BLANK]
    numbers = all(re.fullmatch(r"[+-]?\d+", key) for key in classes)
    if not (numbers and (len(classes) < len(typed) or len(classes) == 2)):
        classes = [key for key in classes if key != "-1"]
    return [
        typed[key] for key in sorted(classes, key=lambda key: (int(key) if numbers else 0, key))
    ]


def _encode(table: cells.Cells, column: pl.Series, names: list[labels.Label]) -> NDArray:
    index = dict.fromkeys((*_BLANK, "-1"), UNLABELED)
    index |= {_key(str(name)): number for number, name in enumerate(names)}
    known = {label: index[_key(label)] for label in column.unique() if _key(label) in index}
    y = column.replace_strict(known, default=None, return_dtype=pl.Int32)
    if y.has_nulls():
        raise InputError(
            f"{table.place(column, y.is_null().arg_true()[0])}, a class that no training row has. "
            "Label a training row with it, or drop its rows."
        )
    return y.to_numpy()


def _headline(table: cells.Cells) -> str:
    return ", ".join([f"Read {len(table.lines):,} rows of {table.source}", *table.notes])


def _notes(table: cells.Cells, schema: Schema, roles: dict[str, str]) -> list[str]:
    readings, groups = (
        roles | {c.name: str(c) for c in schema.columns},
        collections.defaultdict(list),
    )
    for name in table.frame.columns:
        groups[readings[name]].append(name)
    lines = [_headline(table)]
    for reading, names in groups.items():
        more = f" and {len(names) - _MOST_LISTED} more" * (len(names) > _MOST_LISTED)
        lines.append(f"  {', '.join(names[:_MOST_LISTED])}{more}: {reading}")
    return lines


def _label_notes(column: pl.Series, names: list[labels.Label], y: NDArray) -> list[str]:
    spellings = collections.defaultdict(list)
    for name in names:
        spellings[str(name).casefold()].append(repr(name))
    alike = [" and ".join(group) for group in spellings.values() if len(group) > 1]
    lines = [f"Classes that differ only in letter case stay apart: {'; '.join(alike)}"] * bool(
        alike
    )
    if gaps := [name for name in map(str, names) if values.missing(pl.Series([name])).item()]:
        lines.append(
            f"{gaps[0]!r} is read as a class. If it marks unlabeled rows, empty those cells"
        )
    if markers := sorted(set(column.filter(np.equal(y, UNLABELED))) - {""}):
        lines.append(f"Rows labeled {' or '.join(markers)} count as unlabeled")
    return lines
