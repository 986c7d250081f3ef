"""Units of area, the dates of the command `date`, and ids with wide gaps."""

import numpy as np
import polars as pl
import pytest

from ssljax.data.dataset import ReadOptions
from ssljax.data.tables import counters, dates, reader
from ssljax.encoders.columns import Columns


@pytest.mark.parametrize("unit", ["m2", "sq ft", "kg/m3", "fl oz"])
def test_a_unit_may_have_a_power_or_two_words(unit):
    sizes = [507.5, 12.25, 80.0, 33.5]
    table = reader.read_frame(pl.DataFrame({"a": [f"{s} {unit}" for s in sizes]}), ReadOptions()).x
    assert Columns.fit(table).encode(table).x[:, 0].tolist() == sizes


def test_the_year_may_follow_the_time():
    cells = ["2023-03-23 10:00:00", "Thu Mar 23 10:00:00 2023", "Thu Mar 23 10:00:00 UTC 2023"]
    days = dates.days(pl.Series(cells))[dates.DAY_FIRST]
    assert days.tolist() == pytest.approx([19439 + 10 / 24] * 3, rel=1e-12)


@pytest.mark.parametrize(
    ("name", "shuffled", "expected"),
    [
        ("customerid", False, True),
        ("invoice_no", False, True),
        ("paid", True, False),
        ("price", False, False),
    ],
)
def test_rising_numbers_with_wide_gaps_are_ids_if_their_name_allows(name, shuffled, expected):
    rng = np.random.default_rng(0)
    numbers = np.cumsum(rng.integers(1, 900, 60))
    cells = pl.Series(name, rng.permutation(numbers) if shuffled else numbers)
    assert counters.numbers_the_rows(cells) == expected


def test_a_yes_or_no_column_in_other_codes_casts_doubt_on_all_its_rows():
    training = reader.read_frame(pl.DataFrame({"smoker": [True, False] * 20}), ReadOptions())
    encoder = Columns.fit(training.x)

    def doubted(cells):
        rows = training.reader.read(pl.DataFrame({"smoker": cells}), ReadOptions()).x
        return sum(marks.sum() for marks in encoder.encode(rows).unusual.values())

    assert [doubted([1, 0] * 20), doubted([1, 0] * 20 + [2]), doubted([1, 2] * 20)] == [0, 1, 40]
