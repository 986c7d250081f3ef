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


def ten_classes(size):
    x, y = np.arange(10 * size, dtype=np.float32)[:, None], np.arange(10 * size) % 10
    return problems.dataset(x, y, x[:20], y[:20])


def sizes(problem):
    """The rows of each class among the labels and among the others. A row's value tells it."""
    classes = problem.x[:, 0].astype(int) % 10
    return [np.bincount(classes[rows]).tolist() for rows in (problem.labeled, ~problem.labeled)]


def test_a_long_tail_has_the_sizes_of_the_published_benchmarks():
    # Those have int(500 * 100 ** (-c / 9)) labels of class c, and here 600 rows of the first.
    problem = split.split(ten_classes(600), 0, labels=1236, imbalance=100)
    labels, pool = sizes(problem)
    assert labels == [500, 299, 179, 107, 64, 38, 23, 13, 8, 5]
    assert pool == [100, 60, 36, 22, 13, 8, 4, 3, 2, 1]
    assert np.bincount(problem.y_test).tolist() == [2] * 10


def test_a_capped_pool_keeps_the_tail_and_every_class_has_a_label():
    a, b = (split.split(ten_classes(600), s, 12, unlabeled=270, imbalance=50) for s in (0, 1))
    labels, pool = sizes(a)
    assert labels == [3] + [1] * 9
    assert sum(pool) == 270
    np.testing.assert_allclose(pool, 100 * 50 ** -np.linspace(0, 1, 10), atol=2)
    assert sizes(b) == [labels, pool] and (a.source_rows != b.source_rows).any()


def test_an_open_sets_classes_are_only_in_the_pool():
    problem = split.split(ten_classes(5), 0, labels=12, open_set=4)
    assert problem.task.classes == (0, 1, 2, 3, 4, 5)
    assert sizes(problem) == [[2] * 6, [3] * 6 + [5] * 4]
    assert problem.hidden.sum() == 18
    np.testing.assert_array_equal(problem.y_test, [0, 1, 2, 3, 4, 5] * 2)
    np.testing.assert_array_equal(problem.x_test[:, 0] % 10, problem.y_test)


def test_beside_a_tail_an_open_sets_classes_have_the_mean_size():
    problem = split.split(ten_classes(36), 0, labels=7, imbalance=4, open_set=7)
    assert sizes(problem) == [[4, 2, 1], [32, 16, 8] + [21] * 7]


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (ROWS.y, {"imbalance": 0.02}, "at least 1, not 0.02"),
        (ROWS.y, {"imbalance": np.nan}, "at least 1, not nan"),
        (ROWS.y, {"imbalance": 21}, "can have 20 rows"),
        (ROWS.y, {"imbalance": np.inf}, "can have 20 rows"),
        (ROWS.y - 1, {"imbalance": 2}, "20 have none"),
        (ROWS.y, {"open_set": 2}, "from 0 to 1"),
        (ROWS.y, {"open_set": -1}, "from 0 to 1"),
        (np.linspace(0, 1, 60), {"imbalance": 2}, "needs classes"),
        (np.linspace(0, 1, 60), {"open_set": 1}, "needs classes"),
    ],
)
def test_an_impossible_tail_or_open_set_is_refused(y, options, message):
    with pytest.raises(InputError, match=message):
        problems.problem(ROWS.x, y, **options)
