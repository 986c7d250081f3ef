"""Reads a filled-in `label_next.csv` or `suspect_labels.csv`, and makes sure that it fits."""

import dataclasses
import re
from pathlib import Path

import polars as pl

from ssljax.data import originals, spelling
from ssljax.data.checks import CHECK, LABEL, ROW, Check, Why
from ssljax.data.dataset import Dataset, Files
from ssljax.data.tables import files, values
from ssljax.data.tables.cells import Cells, fold
from ssljax.data.tables.targets import Targets
from ssljax.types import InputError

# A spreadsheet may group the digits, or add decimals.
_ROW_NUMBER = re.compile(r"(\d{1,3}(?:\D\d{3}){1,4}|\d{1,15})(?:[.,]0+)?")
_UNCHECKED = (
    f"If you are sure that each {ROW!r} is still right, delete all columns but {ROW!r} and "
    f"{LABEL!r}, and nothing is checked."
)


@dataclasses.dataclass(frozen=True)
class Answer:
    """A line in which a person has filled in the label.

    Attributes:
        row: Its index in the data set.
        typed: The label as it stands there.
        value: Under regression, its number, or NaN.
        place: The file and the line, for messages.
        check: None for a line that the person has added.
    """

    row: int
    typed: str
    value: float | None
    place: str
    check: Check | None

    @property
    def why(self) -> Why | None:
        return self.check.why if self.check else None


def read(path: Path, dataset: Dataset, encoding: str | None) -> list[Answer]:
    """The filled lines of a file. `encoding` applies where the file is not Unicode."""
    if path.suffix.lower() in (".html", ".xls", ".ods", ".numbers"):
        raise InputError(f"{path} is not a kind of table that ssljax reads. Save it as CSV.")
    if not path.is_file():
        raise InputError(f"{path} is not a file. `more_labels` takes files, separated by commas.")
    raw = path.read_bytes()
    # Where nothing was suspect, the form ends with its header.
    if not raw or raw.rstrip().endswith(f",{CHECK}".encode()):
        return []
    table = files.read(path, [ROW, LABEL, CHECK], None if _is_unicode(raw) else encoding)
    advice = "`more_labels` takes filled-in copies of label_next.csv and suspect_labels.csv."
    numbers, labels = table.require(ROW, advice), table.require(LABEL, advice)
    typed, checks = values.text(labels).to_list(), _texts(table, CHECK)
    filled = [line for line, text in enumerate(typed) if text]
    amounts: list[float | None] = [None] * len(typed)
    if dataset.task == "regression" and not values.missing(labels).all():
        targets = Targets.of(table, labels, "", "regression")
        assert targets is not None
        amounts = targets.encode(table, labels).tolist()

    # A file's number changes when the folder gains another, and its name does not.
    named = dataset.ids if isinstance(dataset.original, Files) else None
    by_name = {name: row for row, name in enumerate(named[1])} if named else {}
    names = _texts(table, named[0]) if named else [""] * len(typed)
    found = []
    for line in filled:
        place = f"{path}, line {table.lines[line]}"
        row = by_name.get(spelling.without_apostrophe(names[line]))
        row = _row(table, numbers, line, len(dataset.x)) if row is None else row
        if checks[line]:
            check = _verified(checks[line], dataset, row, place)
        else:
            check = None
            _require_no_cells(table, line, dataset, place)
        found.append(Answer(row, typed[line], amounts[line], place, check))
    return found


def _is_unicode(raw: bytes) -> bool:
    return raw[:2] in (b"\xff\xfe", b"\xfe\xff") or raw.decode(errors="ignore").encode() == raw


def _texts(table: Cells, name: str) -> list[str]:
    column = table.find(name)
    return [""] * len(table.lines) if column is None else values.text(column).to_list()


def _row(table: Cells, numbers: pl.Series, line: int, count: int) -> int:
    match = _ROW_NUMBER.fullmatch(str(numbers[line]))
    if not match:
        raise InputError(f"{table.place(numbers, line)}, which is no row's number. Restore it.")
    if (row := int(re.sub(r"\D", "", match[1]))) >= count:
        raise InputError(
            f"{table.place(numbers, line)}, and the rows of `data` run from 0 to {count - 1:,}. "
            "The file was made for other data. Give the `data` that it was made for."
        )
    return row


def _verified(text: str, dataset: Dataset, row: int, place: str) -> Check:
    if (check := Check.parse(text.lower())) is None:
        raise InputError(f"{place}: its {CHECK!r} is damaged, and reads {text!r}. Restore it.")
    if check.text(originals.content(dataset, row)) != text.lower():
        raise InputError(
            f"{place} is not about row {row} of `data`. The file was made for other data, or the "
            "data has been reordered or edited since, or only some of the file's columns were "
            f"sorted. Give the `data` that it was made for. {_UNCHECKED}"
        )
    return check


def _require_no_cells(table: Cells, line: int, dataset: Dataset, place: str) -> None:
    """A line that a person adds has a number and a label. One with cells has lost its check."""
    cells = table.frame.row(line, named=True)
    shown = {fold(name) for name, cell in cells.items() if cell not in ("", None)} - {ROW, LABEL}
    if len(shown) > 1 or not shown.isdisjoint(map(fold, originals.cells(dataset, 0))):
        raise InputError(
            f"{place} has no {CHECK!r}, which shows that it was made for this data. Restore that "
            f"column. {_UNCHECKED}"
        )
