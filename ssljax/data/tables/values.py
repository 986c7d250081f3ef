"""Gaps, numbers and categories, as people write them. A cell that is no number becomes NaN."""

import re
import unicodedata
from collections.abc import Callable, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

# Words for a gap, dashes, and the errors of a spreadsheet.
_MISSING = (
    r"(?i)^(n\.?/?a\.?|nan|nat|<na>|null|none|missing|\\n|[-\u2013\u2014?.]?|#(n/a|[a-z/0]+[!?]))$"
)
_ENDS_IN_ZERO = r"^(-?\d+)[.,]0$"
_LARGEST = 1e30
_YES = ("yes", "true", "y", "t", "1")
_NO = ("no", "false", "n", "f", "0")
_MOST_OTHER_ANSWERS = 3
# Letters before a number are more often a code than a unit, so only currencies count there.
_CURRENCIES = (
    "AUD|BRL|CAD|CHF|CNY|CZK|DKK|EUR|GBP|HKD|HUF|INR|JPY|KRW|MXN|NOK|NZD|PLN|RUB|SEK|SGD|TRY|USD|"
    r"ZAR|Rs\.?|kr\.?|[A-Z]{1,2}\$"
)
_UNIT_NAME = r"(?:(?:sq|cu|fl)\.? )?[\p{L}°][\p{L}°/²³.]{0,15}|(?:[\p{L}/]{0,8}m|ft)[23]"
_UNIT = rf"^[-(]?({_CURRENCIES})\s*[-\d]|\d\s*({_UNIT_NAME})$"
_MULTIPLIER = r"\d(k|K|M|B|bn)$"

# For each decimal mark, the thousands separator that goes with it.
OTHER_MARK = {".": ",", ",": "."}
# A number such as 1,234, which reads with either decimal mark.
EITHER_MARK = r"^\D*[1-9]\d{0,2}[.,]\d{3}\D*$"


def text(cells: pl.Series) -> pl.Series:
    """The cells as text, in which an empty one is ""."""
    return cells if cells.dtype == pl.String else cells.cast(pl.String).fill_null("")


def missing(cells: pl.Series) -> pl.Series:
    """Marks the cells that are empty, or hold a word for a gap."""
    return cells.str.contains(_MISSING) if cells.dtype == pl.String else cells.is_null()


def codes(cells: pl.Series) -> pl.Series:
    """The cells without the `.0` that whole numbers gain when a column with gaps is saved."""
    return text(cells).str.replace(_ENDS_IN_ZERO, "$1")


def folded(cells: pl.Series, answers: Sequence[str] = ()) -> pl.Series:
    """The cells in lowercase, with single spaces, and with "" for every gap but `none`.

    With `answers`, every no and yes is spelled as there.
    """

    def fold(cell: str) -> str:
        plain = unicodedata.normalize("NFKC", re.sub(_ENDS_IN_ZERO, r"\1", cell).lower())
        plain = re.sub(r"\s+", " ", plain)
        return "" if plain != "none" and re.match(_MISSING, plain) else _respell(plain, answers)

    return _map_distinct(fold, cells)


def answers_among(terms: Sequence[str]) -> tuple[str, ...]:
    """The first spellings of no and of yes among `terms`, if those answer a question.

    Single letters are often codes of another kind, such as N and S, or F and M.
    """
    no, yes = ([term for term in terms if term in words] for words in (_NO, _YES))
    others = set(terms) - {"", *no, *yes}
    letters = {term for term in terms if len(term) == 1}
    if not (letters <= set("yn10") or letters == set("tf")) or not (no or yes):
        return ()
    if others and not (no and yes and len(others) <= _MOST_OTHER_ANSWERS):
        return ()
    return (no or _NO)[0], (yes or _YES)[0]


def are_answers(terms: Sequence[str]) -> bool:
    """Whether every term spells yes or no."""
    return {term.lower() for term in terms} <= {*_YES, *_NO}


def respelled(cells: pl.Series, answers: Sequence[str]) -> pl.Series:
    """The cells in lowercase, with every no and yes spelled as in `answers`."""
    return _map_distinct(lambda cell: _respell(cell.lower(), answers), cells)


def _respell(cell: str, answers: Sequence[str]) -> str:
    return answers[cell in _YES] if answers and (cell in _YES or cell in _NO) else cell


def _map_distinct(change: Callable[[str], str], cells: pl.Series) -> pl.Series:
    """Changes each distinct cell once. For a few rows, that is 20 times as fast as Polars."""
    written = text(cells).to_list()
    changed = {cell: change(cell) for cell in set(written)}
    return pl.Series(cells.name, [changed[cell] for cell in written], pl.String)


def unit_of(cells: pl.Series) -> str:
    """The unit or currency that most cells have beside a number, such as `kg`, or else ""."""
    groups = cells.filter(~cells.str.contains(_MULTIPLIER)).str.extract_groups(_UNIT)
    found = groups.struct.unnest().select(pl.coalesce(pl.all())).to_series().drop_nulls()
    units = found.str.to_lowercase().str.replace(r"(\w\w)s$", "$1")
    if units.is_empty():
        return ""
    unit = units.mode().sort()[0]
    return unit if (units == unit).sum() > len(cells) / 2 else ""


def without_unit(cells: pl.Series, unit: str) -> pl.Series:
    """The cells without the unit, which may be in the plural and in any letter case."""
    if not unit:
        return cells
    word = pl.escape_regex(unit)
    return cells.str.replace(rf"(?i)^([-(]?){word}s?\s*([-\d])|(\d)\s*{word}s?$", "$1$2$3")


def shown_mark(cells: pl.Series) -> str:
    """The decimal mark that cells such as 0,5 or 1.25 show, or else "". 1,234 shows none."""
    votes = {}
    for mark, other in OTHER_MARK.items():
        point, group = re.escape(mark), re.escape(other)
        shows = (
            rf"{point}(\d\d?|\d{{4,}}|\d+[eE][+-]?\d+)\D*$"
            rf"|(^\D*0?|\d{{4}}|{group}\d+){point}\d{{3}}\D*$"
            rf"|{group}\d+{group}\d{{3}}\D*$"
        )
        votes[mark] = cells.str.contains(shows).sum()
    return max(votes, key=votes.__getitem__) if any(votes.values()) else ""


def numbers(cells: pl.Series, mark: str) -> NDArray[np.float64]:
    """Takes currency signs, percentages, thousands separators and negatives in brackets."""
    is_text = cells.dtype == pl.String
    pointed = cells.str.replace_many([".", ","], [",", "."]) if is_text and mark == "," else cells
    x = pointed.cast(pl.Float64, strict=False).to_numpy(writable=True)
    # The cast reads plain numbers, and is many times faster than the patterns.
    if is_text and (rest := np.isnan(x) & (cells != "").to_numpy()).any():
        x[rest] = _adorned_numbers(cells.filter(rest), mark).to_numpy()
    return np.where(np.abs(x) < _LARGEST, x, np.nan)


def _adorned_numbers(cells: pl.Series, mark: str) -> pl.Series:
    bare = cells.str.normalize("NFKC").str.replace_all(r"[\p{Sc}\s'\u2019]", "")
    bare = bare.str.replace("[\u2212\u2013]", "-").str.replace(r"^\((.*)\)$|^(.*\d)-$", "-$1$2")
    percent, bare = bare.str.ends_with("%"), bare.str.strip_suffix("%")
    point, group = re.escape(mark), re.escape(OTHER_MARK[mark])
    whole = rf"([1-9][0-9]{{0,2}}({group}[0-9]{{2,3}})*{group}[0-9]{{3}}|[0-9]*)"
    valid = bare.str.contains(rf"^[+-]?{whole}({point}[0-9]*)?([eE][+-]?[0-9]+)?$")
    plain = bare.str.replace_many([OTHER_MARK[mark], mark], ["", "."])
    x = plain.cast(pl.Float64, strict=False)
    return (x / 100).zip_with(percent, x).set(~valid, None)
