"""Reads a CSV, TSV, xlsx or Parquet file as cells, and finds its header."""

import dataclasses
import itertools
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import polars as pl

from ssljax.data.limits import require_within
from ssljax.data.tables import delimited, frames, sheets
from ssljax.data.tables.cells import Cells, fold
from ssljax.data.tables.delimited import Row
from ssljax.types import InputError

_HEADER_ROWS = 50
_CHUNK_ROWS = 20_000
_TOTALS = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)


def read(path: Path, wanted: Collection[str], encoding: str | None = None) -> Cells:
    """The file's cells. Its header is the first rows' best match for the `wanted` names."""
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give a CSV, TSV, xlsx or Parquet file.")
    require_within(path.stat().st_size, "bytes in a table file", path)
    names = set(map(fold, wanted))
    if path.suffix.lower() == ".parquet":
        try:
            return frames.read_parquet(path)
        except pl.exceptions.PolarsError as error:
            cause = str(error).splitlines()[0]
            raise InputError(f"{path} cannot be read as {path.suffix} ({cause}).") from error
    if path.suffix.lower() == ".xlsx":
        rows, note = sheets.read(path, names, _HEADER_ROWS)
        separator = ","  # As between commas, a number has a decimal point.
    else:
        text, encoding = delimited.decode(path, encoding)
        separator = delimited.separator_of(text, names)
        rows, note = delimited.rows(text, separator, path), encoding
        if separator:
            note += f", separated by {delimited.SEPARATORS[separator]}"
    return dataclasses.replace(_under_header(path, names, rows, [note]), separator=separator)


def _under_header(path: Path, names: set[str], rows: Iterable[Row], notes: list[str]) -> Cells:
    skipped: list[str] = []
    rows = _filled(rows, skipped)
    top = list(itertools.islice(rows, _HEADER_ROWS))
    if len(top) < 2:
        raise InputError(f"{path} is empty, or holds only a header.")
    fits = [(len(names & set(map(fold, row))), sum(map(bool, row))) for _, row in top]
    named, fullest = max(fits)
    if not named and fullest > 2:
        fullest -= 1  # With no name to go by, allow for the nameless index of pandas and R.
    start = next(number for number, fit in enumerate(fits) if fit >= (named, fullest))
    header = top[start][1]
    require_within(sum(map(bool, header)), "columns", path)

    chunks: list[pl.DataFrame] = []
    lines: list[int] = []
    rows = itertools.chain(top[start + 1 :], rows)
    while chunk := list(itertools.islice(rows, _CHUNK_ROWS)):
        for number, row in chunk:
            # Rows that end in empty cells are often saved without them. A lone cell is a remark.
            if any(row[len(header) :]) or len(row) == 1 < len(header) - 1:
                raise InputError(
                    f"{path}, row {number} has {len(row)} cells, and the header {len(header)}. "
                    "Quote any cell that holds the separator, and remove any remark."
                )
        lines += [number for number, _ in chunk]
        require_within(len(lines), "rows", path)
        columns = itertools.zip_longest(header, *(row for _, row in chunk), fillvalue="")
        kept = itertools.islice(columns, len(header))
        chunks.append(pl.DataFrame({str(i): list(column[1:]) for i, column in enumerate(kept)}))
    if not chunks:
        raise InputError(f"{path} has no rows below its header, row {top[start][0]}.")
    if start:
        skipped.insert(0, f"{_count(start, 'row')} above the header")
    notes = notes + [f"without {what}" for what in skipped]
    return Cells(str(path), _named(pl.concat(chunks), header, path), lines, notes)


def _filled(rows: Iterable[Row], skipped: list[str]) -> Iterator[Row]:
    """Leaves out empty rows, ruled lines and a last row of totals, and lists them in `skipped`."""

    def is_total(row: list[str]) -> bool:
        return bool(_TOTALS.fullmatch(next(filter(None, row), "")))

    last, empty, totals = None, 0, 0
    for number, row in rows:
        if not "".join(row).strip("-=_` \t\xa0"):
            empty += 1
            continue
        if last:
            yield last
        last = number, [cell.strip() for cell in row]
        totals += is_total(last[1])
    # Where other rows begin with the same word, it is a category.
    if last and totals == 1 and is_total(last[1]) and "" in last[1]:
        skipped.append(f"the totals in row {last[0]}")
    elif last:
        yield last
    if empty:
        skipped.append(_count(empty, "empty row"))


def _named(frame: pl.DataFrame, header: list[str], path: Path) -> pl.DataFrame:
    columns: dict[str, pl.Series] = {}
    for number, (name, column) in enumerate(zip(header, frame, strict=True), start=1):
        if name or (column != "").any():
            name = name or f"unnamed {number}"
            if name in columns:
                raise InputError(f"{path} has two columns named {name!r}. Rename one.")
            columns[name] = column
    return pl.DataFrame(columns)


def _count(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"
