"""What kind each column is, and how it becomes features."""

import dataclasses
import re
from collections.abc import Callable, Collection, Sequence
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.preprocessing import normalize

from ssljax.data.limits import require_within
from ssljax.data.tables import values
from ssljax.data.tables.cells import Cells
from ssljax.types import InputError

_MOST_CATEGORIES = 200
_MOST_WORDS = 1000
_MOST_CODES = 20
_SAMPLE = 300
_LARGE = 1e6  # Beyond this, float32 would blur the differences between a column's numbers.
_INDEX = re.compile(r"unnamed:? \d+|__index_level_\d+__", re.IGNORECASE)
_STRAY_SHARE = 0.1
_WORD = r"(?u)\b\w+\b"
_PARSERS: dict[str, tuple[Callable[[pl.Series, str], pl.Series], Sequence[str]]] = {
    "number": (values.numbers, values.DECIMAL_MARKS),
    "date": (values.dates, values.DATE_ORDERS),
}


@dataclasses.dataclass(frozen=True)
class Column:
    """One column's part of the features.

    Attributes:
        kind: `number`, `date`, `category`, `text` or `unused`.
        style: A number's decimal mark, a date's order, or why the column is unused.
        center: The median of a number or date. It fills gaps, and is subtracted if it is large.
        gaps: Whether a feature marks the empty cells of a number or date.
        terms: The categories or the words, with a feature each.
        weights: Each word's inverse document frequency.
    """

    name: str
    kind: str
    style: str = ""
    center: float = 0.0
    gaps: bool = False
    terms: Sequence[str] = ()
    weights: Sequence[float] = ()

    @property
    def width(self) -> int:
        return {"number": 1, "date": 5}.get(self.kind, len(self.terms)) + self.gaps

    def __str__(self) -> str:
        details = {
            "number": "number" + " with a decimal comma" * (self.style == ","),
            "date": "date" + f", {self.style}" * bool(self.style),
            "category": f"{len(self.terms)} categories",
            "text": f"text, {len(self.terms)} words",
            "unused": f"not used: {self.style}",
        }
        return details[self.kind] + ", with empty cells" * self.gaps


@dataclasses.dataclass(frozen=True)
class Schema:
    """The feature columns, in the order of their names, so that a file's order does not matter."""

    columns: tuple[Column, ...]

    @classmethod
    def fit(
        cls, cells: Cells, skip: Collection[str] = (), categories: Collection[str] = ()
    ) -> Self:
        """Types every column but those in `skip`. Those in `categories` are never numbers."""
        mark = _shown_mark([c for c in cells.frame if c.name not in (*skip, *categories)])
        columns = []
        for column in sorted(cells.frame, key=lambda column: (column.name.casefold(), column.name)):
            if column.name not in skip:
                named = column.name in categories
                columns.append(_category(column) if named else _type(cells, column, mark))
        schema = cls(tuple(columns))
        if not schema.used:
            raise InputError(f"{cells.source} has no column to learn from. Add the features.")
        return schema

    @classmethod
    def from_json(cls, content: Sequence[dict[str, Any]]) -> Self:
        return cls(tuple(Column(**column) for column in content))

    @property
    def used(self) -> list[Column]:
        return [column for column in self.columns if column.kind != "unused"]

    @property
    def words(self) -> NDArray:
        """Which features are TF-IDF weights."""
        return np.repeat([c.kind == "text" for c in self.used], [c.width for c in self.used])

    def transform(self, cells: Cells) -> NDArray:
        """The features, `[N, D]`. Columns are matched by name."""
        require_within(
            len(cells.lines) * len(self.words), "values (rows times features)", cells.source
        )
        found = [cells.require(c.name, "The model was trained with it.") for c in self.used]
        numbers = [text for c, text in zip(self.used, found, strict=True) if c.kind == "number"]
        mark, start = _shown_mark(numbers), 0
        x = np.zeros((len(cells.lines), len(self.words)), np.float32)
        for column, text in zip(self.used, found, strict=True):
            x[:, start : start + column.width] = _features(cells, column, text, mark)
            start += column.width
        return x


def _shown_mark(columns: Sequence[pl.Series]) -> str:
    """The decimal mark that cells such as 0,5 or 1.25 show, if any. 1,234 could be either."""
    votes = dict.fromkeys(values.DECIMAL_MARKS, 0)
    for column in columns:
        sample = column.gather_every(len(column) // _SAMPLE + 1)
        point, comma = (values.numbers(sample, mark).is_not_null() for mark in votes)
        # 950 beside 1.200: decimals would be written 950.000, or else 1.2.
        grouped = sample.str.contains(r"^\D*\d{1,3}\D*$").any() & sample.str.contains(
            r"[.,]\d\d0\D*$"
        )
        if (point == comma).all():
            point = point & grouped & sample.str.contains(",")
            comma = comma & grouped & sample.str.contains(r"\.")
        votes["."] += int((point & ~comma).sum())
        votes[","] += int((comma & ~point).sum())
    return max(votes, key=votes.__getitem__) if any(votes.values()) else ""


def _type(cells: Cells, column: pl.Series, file_mark: str) -> Column:
    filled = column.filter(~values.missing(column))
    if _INDEX.fullmatch(column.name) and _counts_rows(column):
        return Column(column.name, "unused", "it numbers the rows")
    if filled.n_unique() + (len(filled) < len(column)) <= 1:
        return Column(column.name, "unused", "it has one value" if len(filled) else "it is empty")
    sample = filled.gather_every(len(filled) // _SAMPLE + 1)
    # Many different numbers are no categories, however often a word stands among them.
    samples = [sample, sample.unique()] if sample.n_unique() > _MOST_CODES else [sample]
    for kind, (parse, styles) in _PARSERS.items():
        if any(
            min(parse(some, style).null_count() for style in styles)
            <= max(_STRAY_SHARE * len(some), len(some) > 3)
            for some in samples
        ):
            usual = ""
            if kind == "number":
                commas = cells.separator == ";" and sample.str.contains(",").any()
                usual = _shown_mark([column]) or file_mark or ("," if commas else ".")
            parsed, style = _parse(cells, column, kind, usual)
            center = float(parsed.median())  # type: ignore[arg-type]
            return Column(column.name, kind, style, center, parsed.has_nulls())
    wordy = sample.str.count_matches(r"\s+").mean() >= 1  # type: ignore[operator]
    if wordy and filled.n_unique() > min(_MOST_CATEGORIES, len(filled) / 4):
        return _text(column)
    return _category(column)


def _counts_rows(column: pl.Series) -> bool:
    numbers = column.cast(pl.Int64, strict=False)
    return not numbers.has_nulls() and numbers.n_unique() == len(numbers)


def _parse(cells: Cells, column: pl.Series, kind: str, usual: str) -> tuple[pl.Series, str]:
    """The values, and the style that reads them all: the `usual` one if there is a choice."""
    parse, styles = _PARSERS[kind]
    empty, readings = values.missing(column), {}
    for style in sorted(styles, key=lambda style: style != usual):
        readings[style] = parse(column, style)
        if style == usual and readings[style].null_count() == empty.sum():
            return readings[style], style
    style = min(readings, key=lambda style: readings[style].null_count())
    if (stray := readings[style].is_null() & ~empty).any():
        raise InputError(
            f"{cells.place(column, stray.arg_true()[0])}, which is not a {kind} like the others. "
            "Correct or empty the cell, or list the column in --category_columns."
        )
    first, second = readings.values()
    if first.null_count() != second.null_count():
        return readings[style], style
    if (differs := first != second).any():
        raise InputError(
            f"{cells.place(column, differs.arg_true()[0])}, which could be day first or month "
            "first. Write the dates as 2024-12-31."
        )
    return first, ""


def _category(column: pl.Series) -> Column:
    counts = _as_categories(column).rename("term").value_counts(name="rows")
    # A category that occurs once says nothing of any other row.
    common = counts.filter(pl.col("rows") > 1).sort(["rows", "term"], descending=[True, False])
    terms = sorted(common["term"].head(_MOST_CATEGORIES))
    if not terms:
        return Column(column.name, "unused", "no value occurs twice")
    return Column(column.name, "category", terms=terms)


def _as_categories(column: pl.Series) -> pl.Series:
    text = values.codes(column).str.to_lowercase().str.normalize("NFKC")
    text = text.str.replace_all(r"\s+", " ")
    return text.set(values.missing(text) & (text != "none"), "")


def _text(column: pl.Series) -> Column:
    words = TfidfVectorizer(token_pattern=_WORD, min_df=2, max_features=_MOST_WORDS)
    try:
        words.fit(_as_categories(column))
    except ValueError:
        return Column(column.name, "unused", "no word occurs twice")
    terms = words.get_feature_names_out().tolist()
    return Column(column.name, "text", terms=terms, weights=words.idf_.tolist())


def _features(cells: Cells, column: Column, text: pl.Series, mark: str) -> NDArray:
    if column.kind == "category":
        positions = range(column.width)
        index = _as_categories(text).replace_strict(column.terms, positions, default=-1)
        return index.to_numpy()[:, None] == np.arange(column.width)
    if column.kind == "text":
        counter = CountVectorizer(token_pattern=_WORD, vocabulary=column.terms, dtype=np.float32)
        counts = counter.transform(_as_categories(text))
        return normalize(counts.multiply(np.array(column.weights, np.float32))).toarray()
    style = column.style
    if column.kind == "number":
        # Between commas, or in a typed file, 1.234 has a decimal point whatever the training had.
        pointed = cells.separator == "," and not text.str.contains(",").any()
        style = _shown_mark([text]) or mark or ("." if pointed else style)
    parsed = _parse(cells, text, column.kind, style)[0]
    x = parsed.fill_null(column.center).to_numpy()
    parts = [x - column.center if abs(column.center) > _LARGE else x]
    if column.kind == "date":
        year = 2 * np.pi * x / 365.2425
        parts = [x - column.center, np.cos(year), np.sin(year), (np.floor(x) + 3) % 7, x % 1]
    return np.column_stack(parts + [parsed.is_null().to_numpy()] * column.gaps)
