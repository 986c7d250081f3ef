import numpy as np
import pytest

import problems
from ssljax.data import arrays, split
from ssljax.data.dataset import ReadOptions
from ssljax.data.kinds import Kind
from ssljax.data.units import Units
from ssljax.types import InputError

X4 = np.array([[0], [0.1], [1], [1.1]], np.float32)
ROWS = problems.dataset(np.arange(60, dtype=np.float32)[:, None], np.arange(60) % 3)


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        (["cat", -1, "dog", -1], ["cat", "dog"]),
        (["cat", np.nan, "dog", ""], ["cat", "dog"]),
        ([b"cat", b"", b"dog", b"-1"], ["cat", "dog"]),
        ([3, np.nan, 20, -1], [3, 20]),
        (["hId", -1, "hid", -1], ["hId", "hid"]),
        (["+", -1, "-", -1], ["+", "-"]),
        (["NA", -1, "None", -1], ["NA", "None"]),
        ([2**40, -1, 2**40 + 1, -1], [2**40, 2**40 + 1]),
    ],
)
def test_classes_stay_as_written(y, classes):
    problem = split.split(problems.dataset(X4, np.array(y)), seed=0)
    assert list(problem.task.classes) == classes
    assert problem.y.tolist() == [0, -1, 1, -1]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (np.array([-1, -1, 1, 1]), "only one class"),
        (np.array([0, 255, 1, 255], np.uint8), "255"),
        (np.array([0, 0.5, 1, 1]), "0.5"),
        (None, "no array y"),
    ],
)
def test_bad_labels_are_named(y, message):
    with pytest.raises(InputError, match=message):
        arrays.read(arrays.Arrays(X4, y), ReadOptions(task="classification"))


def test_the_seed_picks_balanced_labels_and_the_truth_stays_out_of_the_data():
    a, b = (split.split(ROWS, seed, labels=10) for seed in (0, 1))
    assert np.bincount(a.y + 1).tolist() == [50, 4, 3, 3]
    assert (a.y != b.y).any()
    np.testing.assert_array_equal(a.truth, ROWS.y)


def test_a_rare_class_leaves_its_share_to_the_others():
    problem = split.split(problems.dataset(ROWS.x, np.minimum(np.arange(60), 1)), 0, labels=10)
    assert np.bincount(problem.y + 1).tolist() == [50, 1, 9]


def test_capping_the_unlabeled_rows_keeps_the_labeled_ones():
    problem = split.split(ROWS, 0, labels=6, unlabeled=5)
    assert np.bincount(problem.y + 1).tolist() == [5, 2, 2, 2]
    np.testing.assert_array_equal(problem.truth, problem.x[:, 0] % 3)


@pytest.mark.parametrize("count", [2, 61])
def test_an_impossible_number_of_labels_is_refused(count):
    with pytest.raises(InputError, match="Choose from 3 to 60"):
        split.split(ROWS, 0, labels=count)


def test_held_out_rows_leave_the_training_data():
    held = split.hold_out(ROWS, 15)
    assert sorted([*held.x[:, 0], *held.x_test[:, 0]]) == list(range(60))
    np.testing.assert_array_equal(held.y_test, held.x_test[:, 0] % 3)


def test_the_baseline_loses_the_unlabeled_rows_and_keeps_the_scaling():
    alone = split.split(problems.dataset(X4, np.array([0, -1, 1, -1])), 0).labeled_only()
    assert alone.x.tolist() == [[0], [1]]
    np.testing.assert_allclose(alone.units.offset, [0.55])


def test_columns_are_standardized_unless_constant_or_binary():
    x = np.array([[1, 5, 0], [2, 5, 0], [3, 5, 10]], np.float32)
    np.testing.assert_allclose(Units.measure(x, Kind.VECTORS).scale, [(2 / 3) ** 0.5, 1, 10])


def test_a_test_set_that_does_not_match_is_refused():
    images, y = np.full((4, 5, 5, 1), 255, np.uint8), np.array([0, 1, 0, 1])
    images[:, 0] = 0
    for x_test, y_test, message in (
        (images / 255, y, "same scale"),
        (images[:, :4], y, "same shape"),
        (images, y + 1, "class 2"),
    ):
        with pytest.raises(InputError, match=message):
            split.split(problems.dataset(images, y, x_test, y_test), 0)


def test_an_outlier_does_not_flatten_its_column():
    x = np.append(np.linspace(0, 1, 999), 1e10).astype(np.float32)[:, None]
    scaled = Units.measure(x, Kind.VECTORS)(x)
    assert np.ptp(scaled[:-1]) > 2
    assert scaled[-1] == 30


def test_validation_leaves_every_class_a_label():
    held = split.hold_out(problems.dataset(ROWS.x, np.minimum(np.arange(60), 1)), 58)
    assert sorted(held.y) == [0, 1]
