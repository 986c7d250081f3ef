import numpy as np
import pytest
from sklearn.datasets import load_digits, make_blobs

from ssljax.data import groups

RNG = np.random.default_rng(0)
FIRST_FIFTH = np.arange(1200) < 240


@pytest.mark.parametrize(("columns", "noise"), [(1, 0), (6, 0), (6, 0.001), (200, 0.05)])
def test_copies_and_near_copies_are_joined(columns, noise):
    x = np.repeat(RNG.normal(size=(400, columns)), 3, axis=0)
    found = groups.find(x + noise * RNG.normal(size=x.shape), FIRST_FIFTH).reshape(400, 3)
    assert (found == found[:, :1]).all()
    assert len(np.unique(found)) >= 395


def test_nearness_is_measured_in_the_given_units():
    units = np.array([1e6, 1, 1, 1, 1, 1])
    x = np.repeat(RNG.normal(size=(400, 6)), 3, axis=0) + 0.001 * RNG.normal(size=(1200, 6))
    assert 395 <= groups.find(x * units, FIRST_FIFTH, units).max() + 1 <= 400


@pytest.mark.parametrize(
    "x",
    [
        RNG.normal(size=(1200, 1)),
        RNG.normal(size=(1200, 2)),
        RNG.integers(2, size=(1200, 3)),
        RNG.integers(2, size=(1200, 9)),
        make_blobs(1200, 5, centers=10, cluster_std=0.001, random_state=0)[0],
        load_digits().images[:1200, ..., None].astype(np.uint8),
    ],
    ids=["line", "plane", "3 switches", "9 switches", "tight classes", "digits"],
)
def test_independent_rows_stay_apart(x):
    assert groups.find(x, FIRST_FIFTH).max() + 1 >= 1198


def test_equal_rows_that_are_labeled_together_are_copies_though_chance_could_make_them():
    found = groups.find(np.repeat(RNG.integers(2, size=(400, 9)), 3, axis=0), FIRST_FIFTH)
    assert (found[::3] == found[1::3]).all()


def test_a_copy_joins_two_of_the_users_groups():
    x = RNG.normal(size=(5, 4))[[0, 1, 1, 2, 3, 4]]
    found = groups.find(x, np.ones(6, bool), given=np.array([7, 7, 3, 3, 5, 9]))
    assert found.tolist() == [0, 0, 0, 0, 1, 2]
    assert groups.weights(found).tolist() == [0.25] * 4 + [1, 1]


def test_a_few_shared_rows_do_not_chain_the_users_groups_into_one():
    x, patients = RNG.normal(size=(1200, 6)), np.arange(1200) // 40
    x[40::40] = x[39:-1:40]
    assert groups.find(x, FIRST_FIFTH, given=patients).tolist() == patients.tolist()


@pytest.mark.parametrize("decimals", [1, 9])
def test_visits_that_share_most_measurements_are_one_group(decimals):
    rng = np.random.default_rng(0)
    visits = np.repeat(rng.normal(size=(200, 6)), 3, axis=0)
    x = np.column_stack([visits, rng.normal(size=600).round(decimals), rng.integers(3, size=600)])
    assert groups.find(x, np.ones(600, bool)).tolist() == (np.arange(600) // 3).tolist()


def test_rounded_measurements_that_agree_by_chance_are_not():
    x = np.random.default_rng(0).normal(size=(2000, 4)).round(1)
    assert groups.count(groups.find(x, np.ones(2000, bool))) > 1950


def test_copies_of_other_rows_are_counted_unless_chance_explains_them():
    rng = np.random.default_rng(0)
    x, switches = rng.normal(size=(400, 6)), rng.integers(2, size=(400, 3))
    assert groups.copied_share(x[275:375], x[:300]) == 0.25
    assert groups.copied_share(x[:300], x[:300]) == 1
    assert groups.copied_share(x[300:], x[:300]) == 0
    assert groups.copied_share(switches[300:], switches[:300]) == 0


def test_a_blank_group_is_a_group_of_its_own():
    assert groups.numbered([2.0, np.nan, 2.0, np.nan, None]).tolist() == [0, 1, 0, 2, 3]
