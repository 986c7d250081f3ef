"""Numbers and dates, as people write them. A cell that is neither becomes null."""

import datetime
import re

import polars as pl

# Words for a gap, dashes, and the errors of a spreadsheet.
_MISSING = (
    r"(?i)^(n\.?/?a\.?|nan|nat|<na>|null|none|missing|\\n|[-\u2013\u2014?.]?|#(n/a|[a-z/0]+[!?]))$"
)
# For each decimal mark, the thousands separator that goes with it.
_THOUSANDS = {".": ",", ",": "."}
_DAYS = {
    "either": ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%d %B %Y", "%B %d %Y", "%d %b %y"),
    "day first": ("%d %m %Y", "%d %m %y"),
    "month first": ("%m %d %Y", "%m %d %y"),
}
_TIME = re.compile(
    r"[ t,]+(\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)? ?([ap]m)? ?(?:z|utc|[+-]\d\d:?\d\d)?$"
)
_EPOCH = datetime.date(1970, 1, 1)

DECIMAL_MARKS = tuple(_THOUSANDS)
DATE_ORDERS = ("day first", "month first")


def missing(cells: pl.Series) -> pl.Series:
    return cells.str.contains(_MISSING)


def codes(cells: pl.Series) -> pl.Series:
    """Without the `.0` that whole numbers gain when a column with gaps is saved."""
    return cells.str.replace(r"^(-?\d+)[.,]0$", "$1")


def numbers(cells: pl.Series, mark: str) -> pl.Series:
    """Takes currency signs, percentages, thousands separators and negatives in brackets."""
    text = (
        cells.str.normalize("NFKC")
        .str.replace_all(r"[\p{Sc}\s'\u2019]", "")
        .str.replace("\u2212", "-")
    )
    text = text.str.replace(r"^\((.*)\)$", "-$1")
    percent, text = text.str.ends_with("%"), text.str.strip_suffix("%")
    point, group = re.escape(mark), re.escape(_THOUSANDS[mark])
    whole = rf"([1-9]\d{{0,2}}({group}\d{{2,3}})*{group}\d{{3}}|\d*)"
    valid = text.str.contains(rf"^[+-]?{whole}({point}\d*)?([eE][+-]?\d+)?$")
    plain = text.str.replace_all(group, "").str.replace(point, ".").cast(pl.Float64, strict=False)
    value = pl.when(percent).then(plain / 100).otherwise(plain)
    return pl.select(pl.when(valid & (plain.abs() < 1e30)).then(value)).to_series()


def dates(cells: pl.Series, order: str) -> pl.Series:
    """Days since 1970. The time of day, as it is written, is the fraction."""
    distinct = cells.unique()
    days = [_days(text.lower(), order) for text in distinct]
    return cells.replace_strict(distinct, pl.Series(days, dtype=pl.Float64))


def _days(text: str, order: str) -> float | None:
    seconds = 0
    if time := _TIME.search(text):
        text, (hour, minute, second) = (
            text[: time.start()],
            (int(n or 0) for n in time.groups()[:3]),
        )
        hour = hour % 12 + 12 * (time[4] == "pm") if time[4] else hour
        seconds = 3600 * hour + 60 * minute + second
    text = " ".join(re.split(r"[-/., ]+", text))
    for form in (
        (*_DAYS["either"], *_DAYS[order]) if len(text) < 20 and text.count(" ") == 2 else ()
    ):
        try:
            return (datetime.datetime.strptime(text, form).date() - _EPOCH).days + seconds / 86400
        except ValueError:
            continue
    return None
