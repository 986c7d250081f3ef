"""The `trusted` column, through the whole pipeline, with a classifier that is quick to fit."""

import csv

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

import problems
import ssljax
from ssljax.cli import commands
from ssljax.report import assurances
from ssljax.run.history import History
from ssljax.study import trust, warnings

ROWS, LABELS = 1200, 240  # All the tables have one shape, so that they share compiled programs.
FIRST, ALTERNATING = np.arange(ROWS) < LABELS, np.arange(ROWS) % 2


def fitted(x, y, labeled, model=None):
    """Returns the estimator, and the unlabeled rows that it trusts and that it gets wrong."""
    model = model or LogisticRegression()
    clf = ssljax.SemiSupervisedClassifier(
        "percentile_self_training", model=model, settings={"rounds": 2}, baseline=False
    ).fit(x, np.where(labeled, y, -1))
    return clf, clf.trusted_ & ~labeled, clf.transduction_ != y


def blobs(apart, seed=0, y=ALTERNATING):
    return np.random.default_rng(seed).normal(size=(len(y), 6)) + apart * y[:, None], y.copy()


@pytest.mark.filterwarnings("ignore:The labeled rows are unlike")
@pytest.mark.parametrize("noise", [0, 0.01, 0.3])
def test_repeated_rows_do_not_vouch_for_each_other(noise):
    x, y = (np.repeat(array[:400], 3, axis=0) for array in blobs(0.5))
    x += noise * np.random.default_rng(1).normal(size=x.shape)
    _, trusted, wrong = fitted(x, y, FIRST, KNeighborsClassifier(1))
    assert wrong[~FIRST].mean() > 0.25
    assert not trusted.any()


def test_most_digits_stay_trusted_when_every_row_is_repeated():
    x, y = load_digits(return_X_y=True)
    labeled = np.random.default_rng(0).permutation(len(y)) < 500
    _, trusted, wrong = fitted(
        *(np.repeat(array, 2, axis=0) for array in (x, y, labeled)), KNeighborsClassifier()
    )
    assert trusted.sum() > 0.5 * 2 * (len(y) - 500)
    assert wrong[trusted].mean() <= 0.05


def test_a_far_island_is_not_trusted_and_the_rest_is():
    x, y = blobs(4)
    x[-60:] += 20
    with pytest.warns(UserWarning, match="unlike the unlabeled ones"):
        _, trusted, _ = fitted(x, y, FIRST)
    assert not trusted[-60:].any()
    assert trusted[LABELS:-60].mean() > 0.8


def test_a_rare_class_does_not_hide_behind_the_common_one():
    x, y = blobs(1.2, y=np.append(np.arange(LABELS) % 2, np.arange(ROWS - LABELS) % 20 == 0))
    clf, trusted, wrong = fitted(x, y, FIRST)
    frauds = ~FIRST & (clf.transduction_ == 1)
    assert wrong[frauds].mean() > 0.3
    assert not trusted[frauds].any()
    assert trusted[~FIRST & (y == 0)].mean() > 0.5
    assert wrong[trusted].mean() <= 0.05


def test_labels_from_one_end_of_a_sorted_table_do_not_vouch_for_the_other_end():
    # The classes are easy to tell apart at that end, and trade places along the table.
    x, y = blobs(4)
    x[:, 0] = np.linspace(0, 1, ROWS)
    y[ROWS // 2 :] ^= 1
    with pytest.warns(UserWarning, match="unlike"):
        _, trusted, wrong = fitted(x, y, FIRST)
    assert wrong[~FIRST].mean() > 0.5
    assert not (trusted & wrong).any()


def test_the_labels_of_a_rare_class_are_not_contradicted_by_its_rarity():
    x, y = blobs(1.2, y=np.append(np.arange(LABELS) % 2, np.arange(ROWS - LABELS) % 20 == 0))
    clf = ssljax.SemiSupervisedClassifier(settings={"trees": 10}, baseline=False)
    trusted = clf.fit(x, np.where(FIRST, y, -1)).trusted_
    assert trusted[FIRST & (y == 1)].mean() > 0.85
    assert trusted[~FIRST & (y == 0)].mean() > 0.5


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """A finished run on a table, whose first label is plainly wrong."""
    folder, (x, y) = tmp_path_factory.mktemp("trust"), blobs(3)
    y[0] = 1
    np.savez(folder / "data.npz", x=70 + 10 * x, y=np.where(FIRST, y, -1))
    job = ssljax.Job(
        data=str(folder / "data.npz"), workdir=str(folder / "run"), settings={"trees": 10}
    )
    return folder / "run", ssljax.train(job)


def read(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_a_wrong_label_is_kept_with_its_held_out_confidence_and_is_not_trusted(run):
    first, *others = read(run[0] / "predictions.csv")[:LABELS]
    assert (first["predicted_label"], first["source"], first["trusted"]) == ("1", "given", "false")
    assert float(first["confidence"]) < 0.1
    assert np.mean([row["trusted"] == "true" for row in others]) > 0.98


def test_the_run_says_what_it_found_and_the_saved_model_trusts_the_same_rows(run):
    folder, result = run
    column = [row["trusted"] == "true" for row in read(folder / "predictions.csv")[LABELS:]]
    assert "The labeled rows resemble the unlabeled ones." in assurances.describe(result)
    assert result["trust"]["rows"] == sum(column) > 0.8 * len(column)
    assert (
        ssljax.load(folder).trusted(np.load(folder.parent / "data.npz")["x"])[LABELS:].tolist()
        == column
    )


@pytest.mark.parametrize(
    ("rows", "factor", "kept", "said"),
    [
        (
            slice(10),
            1000,
            0.7,
            "Feature 2 is far outside its usual range in training (10 of 100 rows",
        ),
        (slice(None), 1.9, 0, "Feature 2 is mostly outside its usual range"),
    ],
)
def test_predict_names_a_column_in_other_units(run, tmp_path, capsys, rows, factor, kept, said):
    x = 70 + 10 * blobs(3, seed=1)[0][:100]
    x[rows, 2] *= factor
    np.savez(tmp_path / "new.npz", x=x)
    paths = {"workdir": run[0], "data": tmp_path / "new.npz", "output": tmp_path / "new.csv"}
    commands.run("predict", [f"--{name}={path}" for name, path in paths.items()])
    trusted = np.array([row["trusted"] == "true" for row in read(tmp_path / "new.csv")])
    assert not trusted[rows].any()
    assert trusted.mean() >= kept
    assert said in "".join(capsys.readouterr())


def test_the_interval_takes_the_conformal_rank_and_counts_a_group_once():
    errors = np.arange(1.0, 40)
    assert trust.half_width(errors, np.ones(39), 0.05) == 38
    assert trust.half_width(np.repeat(errors, 3), np.full(117, 1 / 3), 0.05) == 38
    assert trust.half_width(errors[:18], np.ones(18), 0.05) is None


@pytest.mark.parametrize(
    ("labels", "found", "predicted", "said"),
    [
        ((292, 8), 0, (700, 0), "never predicts the class 1. It finds 0 of the 8"),
        ((292, 8), 5, (690, 10), None),
        ((10, 10), 9, (970, 30), None),
        ((10, 10), 1, (990, 10), "collapsed onto one class: it gives 99%"),
    ],
)
def test_a_warning_follows_the_facts(labels, found, predicted, said):
    y = np.repeat([0, 1, -1], [*labels, sum(predicted)])
    guesses = np.repeat([0, 1, 0, 1], [sum(labels) - found, found, *predicted])
    problem = problems.problem(np.arange(len(y))[:, None], y)
    lines = warnings.find(problem, History(), np.eye(2)[guesses], {"resemblance": None})
    assert [said in line for line in lines] == ([True] if said else [])


@pytest.mark.parametrize(("first", "said"), [(30, ["About 50% of the test"]), (50, [])])
def test_test_rows_that_copy_labeled_rows_are_pointed_out(first, said):
    x, truth = np.random.default_rng(0).normal(size=(100, 6)), np.arange(100) % 2
    y, test = np.where(np.arange(100) < 50, truth, -1), slice(first, first + 40)
    problem = problems.problem(x, y, x[test], truth[test])
    lines = warnings.find(problem, History(), np.eye(2)[truth], {"resemblance": None})
    assert [line[:21] for line in lines] == said
