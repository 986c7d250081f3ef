"""A table file as a data set."""

import collections
import dataclasses
from pathlib import Path
from typing import Any

import polars as pl

from ssljax.data.dataset import Dataset, Layout
from ssljax.data.tables import cells
from ssljax.data.tables.classes import Classes
from ssljax.data.tables.schema import Schema

_MOST_LISTED = 8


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
    classes = Classes.of(label)
    reader = {
        "columns": [dataclasses.asdict(column) for column in schema.columns],
        "id_column": None if ids is None else ids.name,
    }
    x, y = schema.transform(table), classes.encode(table, label)
    notes = _notes(table, schema, roles) + classes.notes(label, y)
    dataset = Dataset(
        x,
        y,
        own=True,
        names=classes.names,
        words=schema.words,
        ids=_ids(ids),
        notes=notes,
        reader=reader,
    )
    if layout.test_data is None:
        return dataset
    test = cells.read(Path(layout.test_data).expanduser(), [label.name], layout.encoding)
    y_test = classes.encode(test, test.require(label.name, "A test table needs its classes."))
    return dataclasses.replace(dataset, x_test=schema.transform(test), y_test=y_test)


def read_features(path: Path, reader: dict[str, Any], encoding: str | None) -> Dataset:
    """New rows, for a model that was trained on a table with this `reader`."""
    schema = Schema.from_json(reader["columns"])
    table = cells.read(path, [column.name for column in schema.used], encoding)
    ids = table.find(reader["id_column"] or "id")
    return Dataset(schema.transform(table), None, ids=_ids(ids), notes=[_headline(table)])


def _ids(column: pl.Series | None) -> tuple[str, list[str]] | None:
    return None if column is None else (column.name, column.to_list())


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
