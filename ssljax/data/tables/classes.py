"""A table's label column: which texts are classes, and which mark an unlabeled row."""

import collections
import dataclasses
import re
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ssljax.data import labels
from ssljax.data.tables import values
from ssljax.data.tables.cells import Cells
from ssljax.types import UNLABELED, InputError

_BLANK = ("", "nan", "NaN")
# R and databases write these for an empty cell. `None` and `-` are too often classes.
_GAP = re.compile(r"n/?a|<na>|#n/a|null|\\n|\?", re.IGNORECASE)


@dataclasses.dataclass(frozen=True)
class Classes:
    """The classes of a label column.

    Attributes:
        names: The classes, as they were typed.
        index: The class of each label, as `_codes` spells it. A marker of unlabeled rows has -1.
    """

    names: list[labels.Label]
    index: dict[str, int]

    @classmethod
    def of(cls, column: pl.Series) -> Self:
        distinct = values.text(column).unique().sort()
        typed = dict(zip(_codes(distinct), distinct, strict=True))
        markers = _markers(_codes(column), set(typed))
        codes = [code for code in typed if code not in markers]
        codes.sort(key=int if all(map(_is_whole, codes)) else str)
        names: list[labels.Label] = [typed[code] for code in codes]
        where = f"The column {column.name!r}"
        labels.require_enough(names, where, "Leave only unlabeled rows blank.")
        index = dict.fromkeys(markers, UNLABELED) | {code: i for i, code in enumerate(codes)}
        return cls(names, index)

    def encode(self, table: Cells, column: pl.Series) -> NDArray:
        y = _codes(column).replace_strict(self.index, default=None, return_dtype=pl.Int32)
        if y.has_nulls():
            raise InputError(
                f"{table.place(column, y.is_null().arg_true()[0])}, a class that no training row "
                "has. Label a training row with it, or drop its rows."
            )
        return y.to_numpy()

    def notes(self, column: pl.Series, y: NDArray) -> list[str]:
        """What the user might not expect of the reading of `column` as `y`."""
        lines, spellings = [], collections.defaultdict(list)
        for name in self.names:
            spellings[str(name).casefold()].append(repr(name))
        if alike := [" and ".join(group) for group in spellings.values() if len(group) > 1]:
            lines.append(f"Classes that differ only in letter case stay apart: {'; '.join(alike)}")
        names = pl.Series(self.names)
        if len(gaps := names.filter(values.missing(names))):
            lines.append(
                f"{gaps[0]!r} is read as a class. If it marks unlabeled rows, empty those cells"
            )
        if markers := sorted(set(values.text(column).filter(np.equal(y, UNLABELED))) - {""}):
            lines.append(
                f"Rows labeled {' or '.join(markers)} count as unlabeled, and are left out of any "
                "test set. If that is a class, rename it"
            )
        return lines


def _codes(column: pl.Series) -> pl.Series:
    """One spelling for labels that are the same: 1 and 1.0, or é as one character and as two."""
    return values.codes(column).str.normalize("NFC")


def _markers(column: pl.Series, codes: set[str]) -> set[str]:
    """The labels that mark an unlabeled row.

    Blanks always do. `NA`, and a -1 among numbers, do only in a column without blanks.
    """
    blanks, filled = not codes.isdisjoint(_BLANK), codes.difference(_BLANK)
    gaps = {code for code in filled if _GAP.fullmatch(code)}
    numbers = all(map(_is_whole, filled - gaps))
    if blanks or len(filled - gaps) < 2 or ("-1" in filled and not numbers):
        gaps = set()
    blanks, filled = blanks or bool(gaps), filled - gaps
    numbers = all(map(_is_whole, filled))
    if numbers and blanks and len(filled) > 2 and (column == "-1").sum() > len(column) / 2:
        raise InputError(
            f"The column {column.name!r} has gaps, and -1 in most rows. If -1 means unlabeled, "
            "use only one of the two. If it is a class, give it a name."
        )
    if numbers and (blanks or len(filled) == 2):  # Then -1 is a class, as in -1 and 1.
        return {*_BLANK, *gaps}
    return {*_BLANK, *gaps, "-1"}


def _is_whole(code: str) -> bool:
    return bool(re.fullmatch(r"[+-]?\d+", code))
