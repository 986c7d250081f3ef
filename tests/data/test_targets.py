"""A label column of numbers to predict."""

import numpy as np
import pytest

from ssljax.types import InputError

PRICES = [1000 + 37 * i for i in range(30)]


def train(tables, labels, **options):
    return tables.train({"v": np.arange(len(labels)) % 3, "label": labels}, **options)


@pytest.mark.parametrize(
    ("labels", "separator", "expected"),
    [
        (["1.5", "", "-1", "NA"], ",", [1.5, np.nan, -1, np.nan]),
        (["1.200,50 €", "", "-1", "3,25 €"], ";", [1200.5, np.nan, -1, 3.25]),
        ([f"${price:,}" for price in PRICES], ",", PRICES),
        ([f"{price} kg" for price in PRICES], ",", PRICES),
        ([*range(1001)] * 2, ",", [*range(1001)] * 2),
    ],
)
def test_measurements_mean_regression(tables, labels, separator, expected):
    table = train(tables, labels, separator=separator)
    assert (table.task, table.names) == ("regression", None)
    np.testing.assert_array_equal(table.y, expected)


@pytest.mark.parametrize(
    "labels", [["1.0", "2.0", "", "3.0"], [*range(30)] * 2, ["2.5 mg", "5 mg"] * 2, ["a", "1.5"]]
)
def test_codes_and_names_mean_classification(tables, labels):
    assert train(tables, labels).task == "classification"


def test_the_task_can_be_named(tables):
    assert train(tables, ["0.5", "1.5"], task="classification").names == ["0.5", "1.5"]
    assert train(tables, ["1", "2", "-1"], task="regression").y.tolist() == [1, 2, -1]
    with pytest.raises(InputError, match="has no labels"):
        train(tables, ["", ""], task="regression")


@pytest.mark.parametrize(
    ("labels", "task", "message"),
    [
        ([*PRICES, "sold"], "auto", "row 32, column 'label' holds 'sold'"),
        (["1", "cat", "dog"], "regression", "row 3, column 'label' holds 'cat'"),
    ],
)
def test_text_among_the_targets_is_named(tables, labels, task, message):
    with pytest.raises(InputError, match=message):
        train(tables, labels, task=task)


def test_the_targets_of_a_test_table_have_the_same_decimal_mark(tables):
    test = tables.write("v;label\n1;1,250\n2;4\n", "test.csv")
    table = train(tables, ["0,5", "7"], separator=";", test_data=str(test))
    assert table.y_test.tolist() == [1.25, 4]


def test_a_frequent_minus_one_is_a_value_only_beside_blanks(tables):
    labels = [0.5, 1.5, *[-1] * 8]
    np.testing.assert_array_equal(train(tables, [*labels, ""]).y, [*labels, np.nan])
    with pytest.raises(InputError, match="-1 in 8 rows"):
        train(tables, labels)
