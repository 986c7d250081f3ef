import numpy as np
import pytest

from ssljax.study import folds, resemblance

RNG = np.random.default_rng(0)
# Two classes, each over six of ten cells.
CLASSES = np.array([[1] * 6 + [0] * 4, [0] * 4 + [1] * 6]) / 6


def test_random_labels_are_seldom_called_unrepresentative():
    joint = (CLASSES * [[0.7], [0.3]]).ravel()
    found = [
        resemblance.compare(
            RNG.multinomial(80, joint).reshape(2, 10),
            RNG.multinomial(500, joint).reshape(2, 10).sum(axis=0),
            seed,
        )
        for seed in range(100)
    ]
    assert found.count("alike") >= 97


@pytest.mark.parametrize(
    ("unlabeled", "finding"),
    [
        (1000 * np.array([0.5, 0.5]) @ CLASSES, "alike"),
        (1000 * np.array([0.95, 0.05]) @ CLASSES, "shares_differ"),
        (np.array([900, 0, 0, 0, 0, 0, 0, 0, 0, 100]), "unlike"),
        (np.ones(10), None),
    ],
)
def test_other_class_shares_are_told_from_other_rows(unlabeled, finding):
    assert resemblance.compare(60 * CLASSES, unlabeled, seed=0) == finding


def test_labels_that_come_in_runs_are_clumped_unless_the_runs_are_named_as_groups():
    x = np.repeat(RNG.normal(size=(200, 6)), 4, axis=0) + 0.3 * RNG.normal(size=(800, 6))
    rows, cell = np.arange(800), np.zeros(800, int)

    def is_clumped(labeled, groups, weight):
        return resemblance.is_clumped(x, labeled, groups, cell, np.full(200, weight))

    assert is_clumped(rows < 200, rows, 1)
    assert not is_clumped(rows < 200, rows // 4, 1 / 4)
    assert not is_clumped(RNG.permutation(800) < 200, rows, 1)


@pytest.mark.parametrize("seed", range(20))
def test_a_group_is_in_one_fold_and_every_class_stays_in_training(seed):
    rng = np.random.default_rng(seed)
    strata = rng.choice([-1, 0, 1, 2, 3], 60, p=[0.3, 0.4, 0.2, 0.05, 0.05])
    groups = rng.integers(25, size=60)
    parts = folds.stratified_folds(strata, groups, 3, seed)
    assert sum(map(len, parts)) > 0.6 * np.sum(strata >= 0)
    for part in parts:
        rest = np.setdiff1d(np.flatnonzero(strata >= 0), part)
        assert not set(groups[part]) & set(groups[rest])
        assert set(strata[rest]) == set(strata) - {-1}
