"""The rows of an xlsx workbook, as its user sees them."""

import collections
import datetime
import itertools
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from ssljax.data.limits import require_within
from ssljax.data.tables.cells import fold
from ssljax.data.tables.delimited import Row
from ssljax.types import InputError


def read(path: Path, names: set[str], header_rows: int) -> tuple[Iterator[Row], str]:
    """The rows of the first visible sheet with any of the `names` near its top, and a note."""
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        require_within(size, "bytes in an unpacked workbook", path)
        with CalamineWorkbook.from_path(path) as book:
            sheets = [
                book.get_sheet_by_name(sheet.name, load_merged_cells=True)
                for sheet in book.sheets_metadata
                if (sheet.typ, sheet.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
            ]
    except (CalamineError, zipfile.BadZipFile) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"{path} cannot be read as {path.suffix} ({cause}).") from error
    if not sheets:
        raise InputError(f"{path} has no visible sheet. Unhide the one with the table.")

    def has_names(sheet: CalamineSheet) -> bool:
        top = itertools.islice(_rows(sheet), header_rows)
        return any(fold(cell) in names for _, row in top for cell in row)

    sheet = max(sheets, key=has_names)
    return _rows(sheet), f"sheet {sheet.name!r} of {len(sheets)}"


def _rows(sheet: CalamineSheet) -> Iterator[Row]:
    """A cell that is merged over several rows has its value in each of them."""
    if sheet.start is None:
        return
    merges = collections.defaultdict(list)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        # The rows begin at the sheet's first, and the columns at the first that is used.
        merges[top].append((left - sheet.start[1], bottom))
    carried: dict[int, tuple[str, int]] = {}
    for number, cells in enumerate(sheet.iter_rows()):
        row = [_as_text(cell) for cell in cells]
        carried = {column: merge for column, merge in carried.items() if number <= merge[1]}
        # A row with no cell of its own only makes the one above it taller.
        if any(row):
            for column, (value, _) in carried.items():
                row[column] = value
        for column, bottom in merges.get(number, ()):
            if 0 <= column < len(row):
                carried[column] = row[column], bottom
        yield number + 1, row


def _as_text(value: Any) -> str:
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value).replace("\0", "")  # As in a text file, no cell may hold a null character.
