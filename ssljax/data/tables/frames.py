"""Tables that have types already: DataFrames, lists of dictionaries and Parquet files."""

import collections
import datetime
import numbers
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from ssljax.data.limits import require_within
from ssljax.data.tables.cells import Cells, fold
from ssljax.types import InputError

_SOURCE = "X"


def read_parquet(path: Path) -> Cells:
    """The cells of a Parquet file."""
    scan = pl.scan_parquet(path, glob=False)
    count = scan.select(pl.len()).collect().item()
    require_within(count, "rows", path)
    require_within(count * len(scan.collect_schema()), "values (rows times features)", path)
    # By way of its digits, a float32 becomes the number that the same table has as CSV.
    widened = pl.col(pl.Float32).cast(pl.String).cast(pl.Float64)
    return _cells(list(map(_plain, scan.with_columns(widened).collect())), str(path))


def of_frame(frame: Any, wanted: Collection[str] | None = None) -> Cells:
    """The cells of a pandas or Polars DataFrame. Columns that are not `wanted` are left empty."""
    if isinstance(frame, pl.DataFrame):
        return _of_columns(frame.to_dict().items(), lambda _, column: _plain(column), wanted)
    return _of_columns(frame.items(), _of_pandas, wanted)


def of_records(
    records: Sequence[Mapping[Any, Any]], wanted: Collection[str] | None = None
) -> Cells:
    """The same for a list of dictionaries. A key that a row lacks is an empty cell."""
    keys = dict.fromkeys(key for record in records for key in record)
    columns = ((key, [record.get(key) for record in records]) for key in keys)
    return _of_columns(columns, _of_objects, wanted)


def categorical_columns(frame: Any) -> list[str]:
    """The columns that a pandas or Polars DataFrame declares to be categories."""
    return [
        str(name)
        for name, dtype in zip(frame.columns, frame.dtypes, strict=True)
        if str(dtype).lower().startswith(("cat", "enum"))
    ]


def _of_columns(
    columns: Iterable[tuple[Any, Any]],
    convert: Callable[[str, Any], pl.Series],
    wanted: Collection[str] | None,
) -> Cells:
    """A column that is not wanted may hold anything. It keeps its name, for messages."""
    folded, converted = set(map(fold, wanted or ())), []
    for key, column in columns:
        if wanted is None or fold(str(key)) in folded:
            converted.append(convert(str(key), column))
        else:
            converted.append(pl.Series(str(key), [""] * len(column)))
    return _cells(converted, _SOURCE)


def _of_pandas(name: str, column: Any) -> pl.Series:
    """Unlike `polars.from_pandas`, this takes mixed objects, and needs no PyArrow."""
    if getattr(column.dtype, "tz", None):
        column = column.dt.tz_localize(None)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        array = column.to_numpy()
        if array.dtype.kind in "mM":
            array = array.astype(f"{array.dtype.kind}8[us]")
        return _plain(pl.Series(name, array))
    return _of_objects(name, column.to_numpy(object, na_value=None).tolist())


def _of_objects(name: str, objects: Sequence[Any]) -> pl.Series:
    """A typed column if all its cells are alike, and otherwise one of text."""
    kinds = {type(cell) for cell in objects} - {type(None)}
    if any(issubclass(kind, list | tuple | dict | set | np.ndarray) for kind in kinds):
        raise InputError(f"The column {name!r} holds lists. Give each value its own column.")
    if kinds == {datetime.timedelta}:
        return _plain(pl.Series(name, objects))
    # Whole numbers may be ids, whose digits a float would lose.
    if all(issubclass(kind, numbers.Real) and kind is not bool for kind in kinds) and any(
        issubclass(kind, float | np.floating) for kind in kinds
    ):
        return pl.Series(name, np.array(objects, np.float64), nan_to_null=True)
    return pl.Series(
        name, ["" if cell is None else str(cell).strip() for cell in objects], pl.String
    )


def _cells(columns: Sequence[pl.Series], source: str) -> Cells:
    require_within(len(columns), "columns", source)
    if not columns or columns[0].is_empty():
        raise InputError(f"{source} is empty. Give it at least one row and one column.")
    require_within(len(columns[0]), "rows", source)
    name, count = collections.Counter(column.name for column in columns).most_common(1)[0]
    if count > 1:
        raise InputError(f"{source} has two columns named {name!r}. Rename one.")
    frame = pl.DataFrame(columns)
    return Cells(source, frame, range(1, frame.height + 1))


def _plain(column: pl.Series) -> pl.Series:
    """The column as numbers, as dates or as text."""
    dtype = column.dtype
    if dtype.is_nested():
        raise InputError(f"The column {column.name!r} holds lists. Give each value its own column.")
    if dtype == pl.Object:
        return _of_objects(column.name, column.to_list())
    if dtype == pl.Duration:
        return column.dt.total_milliseconds() / 1000
    if dtype.is_float():
        return column.fill_nan(None)
    if dtype.is_numeric() or dtype in (pl.Date, pl.Datetime):
        return column
    return column.cast(pl.String).fill_null("").str.strip_chars()
