"""Reads a CSV, TSV, xlsx or Parquet file as named columns of text."""

import csv
import dataclasses
import io
import itertools
import re
import zipfile
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import chardet
import clevercsv
import polars as pl
import python_calamine

from ssljax.data.limits import require_within
from ssljax.types import InputError

_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252"]
_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_HEADER_ROWS = 50
_CHUNK_ROWS = 20_000
_PIECES = re.compile(r'[,;\t|"]')
_STRAY_QUOTE = re.compile(r'(^|\t)"[^\t\n]*[^"\t\r\n](\t|\r?$)', re.MULTILINE)
_TOTALS = re.compile(r"((grand )?totals?|sum):?", re.IGNORECASE)

# A row's number as the user's editor or spreadsheet shows it, and its cells.
Row = tuple[int, list[str]]


@dataclasses.dataclass(frozen=True)
class Cells:
    """A table whose cells are text without surrounding spaces. An empty cell is "".

    Attributes:
        lines: The number of each row in the file.
        notes: How the file was read, and what was skipped.
        separator: That of a text file. Semicolons suggest decimal commas.
    """

    source: str
    frame: pl.DataFrame
    lines: pl.Series
    notes: list[str]
    separator: str = ","

    def find(self, name: str) -> pl.Series | None:
        """The column of this name, in any letter case."""
        exact = [column for column in self.frame if column.name == name]
        found = exact or [column for column in self.frame if fold(column.name) == fold(name)]
        if len(found) > 1:
            raise InputError(
                f"{self.source} has {found[0].name!r} and {found[1].name!r}. Rename one."
            )
        return found[0] if found else None

    def require(self, name: str, advice: str) -> pl.Series:
        if (column := self.find(name)) is None:
            names = ", ".join(map(repr, self.frame.columns[:60])) + ", …" * (self.frame.width > 60)
            raise InputError(f"{self.source} has no column {name!r}. It has {names}. {advice}")
        return column

    def place(self, column: pl.Series, row: int) -> str:
        return f"{self.source}, row {self.lines[row]}, column {column.name!r} holds {column[row]!r}"


def fold(name: str) -> str:
    """A column's name without what people vary: letter case, and spaces or underscores."""
    return " ".join(name.replace("_", " ").casefold().split())


def read(path: Path, wanted: Collection[str], encoding: str | None = None) -> Cells:
    """The header is the first rows' best match for the `wanted` names."""
    require_within(path.stat().st_size, "bytes in a table file", path)
    names = set(map(fold, wanted))
    try:
        if path.suffix.lower() == ".parquet":
            scan = pl.scan_parquet(path, glob=False)
            count = scan.select(pl.len()).collect().item()
            require_within(count, "rows", path)
            require_within(count * len(scan.collect_schema()), "values (rows times features)", path)
            return of_frame(scan.collect(), str(path))
        if path.suffix.lower() == ".xlsx":
            return _under_header(path, names, *_sheet_rows(path, names))
        rows, encoding, separator = _text_rows(path, names, encoding)
        table = _under_header(
            path, names, rows, [f"{encoding}, separated by {_SEPARATORS[separator]}"]
        )
        return dataclasses.replace(table, separator=separator)
    except (pl.exceptions.PolarsError, python_calamine.CalamineError, zipfile.BadZipFile) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path} cannot be read as {path.suffix} ({cause}).") from error


def of_frame(frame: pl.DataFrame, source: str) -> Cells:
    require_within(frame.width, "columns", source)
    if nested := [column.name for column in frame if column.dtype.is_nested()]:
        raise InputError(f"{source}: {nested[0]!r} holds lists. Give each value its own column.")
    frame = frame.with_columns(pl.col(pl.Duration).dt.total_milliseconds() / 1000)
    text = pl.DataFrame([c.cast(pl.String).fill_null("").str.strip_chars() for c in frame])
    return Cells(source, text, pl.int_range(1, frame.height + 1, eager=True), [])


def _text_rows(path: Path, names: set[str], encoding: str | None) -> tuple[Iterator[Row], str, str]:
    raw = path.read_bytes()
    detect = partial(chardet.detect, max_bytes=len(raw) or 1, include_encodings=_ENCODINGS)
    encoding = encoding or detect(raw)["encoding"] or "utf-8"
    try:
        text = raw.decode(encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{path} is not text in {encoding}. Name its --encoding.") from error
    if "\0" in text:
        raise InputError(
            f"{path} is not text in {encoding}. Save it as CSV, or name its --encoding."
        )
    # A separator is one that the header has: a column of tags may hold more bars than commas.
    top = text[:20_000]
    headers = [line for line in top.splitlines() if names & set(map(fold, _PIECES.split(line)))]
    possible = [mark for mark in _SEPARATORS if any(mark in line for line in headers)]
    dialect = clevercsv.Sniffer().sniff(top, delimiters="".join(possible or _SEPARATORS))
    separator = (dialect and dialect.delimiter) or (possible or [","])[0]
    # Many programs write tabs without quoting, and a cell of text may then begin with a quote.
    tabs = (line.count("\t") for line in io.StringIO(text) if line.strip())
    plain = separator == "\t" and _STRAY_QUOTE.search(text) and len(set(tabs)) == 1
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=separator,
        quoting=csv.QUOTE_NONE if plain else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=True,
    )

    def rows() -> Iterator[Row]:
        try:
            yield from ((reader.line_num, row) for row in reader)
        except csv.Error as error:
            raise InputError(
                f"{path}, line {reader.line_num}: {error}. Check the quotes up to that line, and "
                "the length of its cells."
            ) from error

    return rows(), encoding, separator


def _sheet_rows(path: Path, names: set[str]) -> tuple[Iterator[Row], list[str]]:
    """The first sheet that has any of the names."""
    with zipfile.ZipFile(path) as archive:
        size = sum(member.file_size for member in archive.infolist())
    require_within(size, "bytes in an unpacked workbook", path)
    with python_calamine.CalamineWorkbook.from_path(path) as book:
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        ]

    def rows(sheet: python_calamine.CalamineSheet) -> Iterator[Row]:
        cells = sheet.iter_rows() if sheet.height else ()
        return enumerate(([_as_text(value) for value in row] for row in cells), start=1)

    def has_names(sheet: python_calamine.CalamineSheet) -> bool:
        top = itertools.islice(rows(sheet), _HEADER_ROWS)
        return any(fold(cell) in names for _, row in top for cell in row)

    sheet = max(sheets, key=has_names)
    return rows(sheet), [f"sheet {sheet.name!r} of {len(sheets)}"]


def _as_text(value: Any) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _under_header(path: Path, names: set[str], rows: Iterable[Row], notes: list[str]) -> Cells:
    skipped: list[str] = []
    rows = _filled(rows, skipped)
    top = list(itertools.islice(rows, _HEADER_ROWS))
    if len(top) < 2:
        raise InputError(f"{path} is empty, or holds only a header.")
    fits = [(len(names & set(map(fold, row))), sum(map(bool, row))) for _, row in top]
    named, fullest = max(fits)
    # With no name to go by, allow for the nameless index column of pandas and R.
    start = next(
        i for i, fit in enumerate(fits) if fit >= (named, fullest - (not named and fullest > 2))
    )
    header = top[start][1]
    require_within(sum(map(bool, header)), "columns", path)

    chunks, lines, rows = [], [], itertools.chain(top[start + 1 :], rows)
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
        skipped.insert(0, f"{start} row{'s' * (start > 1)} above the header")
    notes = notes + [f"without {what}" for what in skipped]
    return Cells(str(path), _named(pl.concat(chunks), header, path), pl.Series(lines), notes)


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
        skipped.append(f"{empty:,} empty row{'s' * (empty > 1)}")


def _named(frame: pl.DataFrame, header: list[str], path: Path) -> pl.DataFrame:
    columns: dict[str, pl.Series] = {}
    for number, (name, column) in enumerate(zip(header, frame, strict=True), start=1):
        if name or (column != "").any():
            name = name or f"unnamed {number}"
            if name in columns:
                raise InputError(f"{path} has two columns named {name!r}. Rename one.")
            columns[name] = column
    return pl.DataFrame(columns)
