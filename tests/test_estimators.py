import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import problems
from ssljax import (
    ConstrainedKMeans,
    LabeledKFold,
    SemiSupervisedClassifier,
    SemiSupervisedRegressor,
)
from ssljax.job import Job
from ssljax.training import evaluate

X4 = [[0], [0.1], [1], [1.1]]
QUICK = {"settings": {"trees": 3, "folds": 2}}


@parametrize_with_checks(
    [
        SemiSupervisedClassifier(unlabeled=None, max_error=None, **QUICK),
        SemiSupervisedRegressor(),
        ConstrainedKMeans(3, n_init=2),
    ]
)
def test_scikit_learn_s_checks(estimator, check):
    np.random.seed(0)  # noqa: NPY002  # Some checks shuffle rows with the global generator.
    check(estimator)


@pytest.mark.parametrize(
    "y",
    [
        ["cat", -1, "dog", -1],
        np.array(["cat", -1, "dog", -1]),
        np.array(["cat", None, "dog", np.nan], object),
        pd.Series(["cat", None, "dog", None], dtype="string"),
        pd.Series(["cat", None, "dog", None], dtype="category"),
    ],
)
def test_every_marker_means_unlabeled(y):
    clf = SemiSupervisedClassifier(**QUICK).fit(X4, y)
    assert clf.classes_.tolist() == ["cat", "dog"]
    assert clf.transduction_.tolist() == ["cat", "cat", "dog", "dog"]
    assert (clf.trusted_.tolist(), clf.verdict_) == ([True, False, True, False], "inconclusive")


def test_a_class_called_minus_one_needs_another_marker():
    with pytest.raises(ValueError, match=r"one class.*unlabeled="):
        SemiSupervisedClassifier().fit(X4, [-1, -1, 1, 1])
    with pytest.raises(ValueError, match="255"):
        SemiSupervisedClassifier().fit(X4, np.array([0, 255, 1, 255], np.uint8))
    clf = SemiSupervisedClassifier(unlabeled=0, **QUICK).fit(X4, [-1, 0, 1, 0])
    assert clf.predict(X4).tolist() == [-1, -1, 1, 1]


def test_a_grid_search_over_a_pipeline_scores_the_labeled_rows(blobs):
    x, y = blobs(120)
    pipeline = make_pipeline(StandardScaler(), SemiSupervisedClassifier(baseline=False))
    grid = {"semisupervisedclassifier__method": ["label_spreading", "em"]}
    search = GridSearchCV(pipeline, grid, cv=2).fit(x, np.where(np.arange(120) % 10, -1, y))
    assert search.cv_results_["mean_test_score"].min() > 0.9


def test_a_frame_may_hold_text_dates_and_gaps_and_is_matched_by_name():
    y = np.arange(40) % 2
    frame = pd.DataFrame(
        {
            "color": np.array(["red", "blue"])[y],
            "day": pd.date_range("2024-01-01", periods=40),
            "size": np.where(np.arange(40) % 7, np.arange(40), np.nan),
        }
    )
    clf = SemiSupervisedClassifier(**QUICK).fit(frame, y)
    np.testing.assert_array_equal(clf.predict(frame[["size", "day", "color"]]), y)
    assert clf.feature_names_in_.tolist() == ["color", "day", "size"]


def test_a_categorical_column_of_codes_is_no_number_even_after_a_gap_made_it_floats():
    frame = pd.DataFrame({"code": pd.Categorical([10, 20, 30] * 8)})
    clf = SemiSupervisedClassifier(**QUICK).fit(frame, [0, 1, 0] * 8)
    assert clf._predictor.row_shape == (3,)
    assert clf.predict(pd.DataFrame({"code": [20, 30, np.nan]}))[:2].tolist() == [1, 0]
    with pytest.raises(ValueError, match="no labeled row"):
        clf.score(frame, [-1] * 24)


def test_a_wide_sparse_matrix_is_never_made_dense():
    y = np.arange(40) % 2
    x = sparse.csr_array((np.ones(40), (np.arange(40), y)), shape=(40, 20_000))
    clf = SemiSupervisedClassifier(**QUICK).fit(x, y)
    assert clf._predictor.row_shape[0] <= 200
    assert clf.score(x, y) == 1


@pytest.mark.parametrize("width", [2, 20_000])
def test_validation_rows_may_be_sparse(width):
    y, seen = np.arange(40) % 2, []
    x = sparse.csr_array((np.arange(1.0, 41), (np.arange(40), y)), shape=(40, width))
    options = {"steps": 50, "validate_every": 50, "on_record": seen.append, "max_error": None}
    options |= {"settings": {"learning_rate": 0.3}, "random_state": 0}
    clf = SemiSupervisedClassifier("supervised", model="logistic", **options)
    clf.fit(x[::3], y[::3], validation=(x[1::3], y[1::3]))
    assert seen[-1]["validation_accuracy"] == clf.score(x[1::3], y[1::3]) > 0.9


def test_a_scikit_learn_classifier_is_self_trained_and_judged(blobs):
    x, y = blobs(120)
    forest = RandomForestClassifier(10, random_state=0)
    clf = SemiSupervisedClassifier("self_training", model=forest, settings={"threshold": 0.7})
    assert clf.fit(x, np.where(np.arange(120) < 30, y, -1)).score(x, y) > 0.95
    assert clf._predictor.variables.estimators_[0].tree_.weighted_n_node_samples[0] > 100
    assert clf.verdict_.rows == 15


def test_a_scikit_learn_classifier_gets_the_user_s_classes_and_the_seed(blobs):
    x, y = blobs(60)
    y = np.where(np.arange(60) < 30, y + 1, -1)
    forest = RandomForestClassifier(3, class_weight={1: 1, 2: 50, 3: 1})
    clf = SemiSupervisedClassifier("self_training", model=forest, max_error=None, random_state=7)
    fitted = clf.fit(x, y)._predictor.variables
    assert (fitted.classes_.tolist(), fitted.random_state) == ([1, 2, 3], 7)
    with pytest.raises(ValueError, match="'ovr'"):
        clf.set_params(model=SVC(decision_function_shape="ovo")).fit(x, y)


@pytest.mark.parametrize("method", ["laplacian", "auto"])
def test_regression_beats_the_labels_alone_on_a_spiral(method):
    t = np.sqrt(np.random.default_rng(0).uniform(9, 250, 1500))
    x, t = np.column_stack([t * np.cos(t), t * np.sin(t)]), np.cos(t / 2)
    y = np.where(np.arange(1500) < 30, t, np.nan)
    run = SemiSupervisedRegressor(method).fit(x[:1200], y[:1200])
    alone = SemiSupervisedRegressor(method).fit(x[:30], y[:30])
    assert run.score(x[1200:], t[1200:]) > 0.95 > 0.9 > alone.score(x[1200:], t[1200:])
    assert run.verdict_.difference > 0
    if method == "auto":
        assert run.verdict_ == "helped"
    # Thirty held-out errors with a heavy tail show little. The hidden values settle it.
    assert evaluate(Job(method=method, labels=30), problems.dataset(x, t)).verdict == "helped"
    np.testing.assert_array_equal(run.transduction_[:30], t[:30])


def test_regression_by_consistency_fits_a_line_and_takes_minus_one_as_a_value():
    x = np.linspace(-1, 1, 50)[:, None]
    y = [None if i % 7 else value for i, value in enumerate(x[:, 0])]
    run = SemiSupervisedRegressor("pi", settings={"round_steps": 200}).fit(x, y)
    assert run.score(x, x[:, 0]) > 0.95
    assert run.transduction_[0] == -1


def test_a_grid_search_with_any_scoring_tests_on_labeled_rows_only(blobs):
    x, truth = blobs(120)
    y = np.where(np.arange(120) < 30, truth == 0, -1)
    for train, test in LabeledKFold(3).split(x, y):
        assert sorted([*train, *test]) == list(range(120))
        assert np.bincount(y[test] + 1).tolist() in ([0, 7, 3], [0, 6, 4])
    model = SemiSupervisedClassifier("label_spreading", baseline=False, max_error=None)
    grid, scoring = {"settings": [{"alpha": 0.9}]}, ["accuracy", "roc_auc"]
    search = GridSearchCV(model, grid, scoring=scoring, cv=LabeledKFold(3), refit=False).fit(x, y)
    assert [search.cv_results_[f"mean_test_{name}"][0] for name in scoring] == [1, 1]


def test_a_failed_fit_leaves_the_estimator_unfitted():
    clf = SemiSupervisedClassifier(**QUICK).fit(X4, [0, -1, 1, -1])
    with pytest.raises(ValueError, match="no gradients"):
        clf.set_params(method="pi", model="knn", settings=None).fit(X4, [0, -1, 1, -1])
    with pytest.raises(NotFittedError):
        clf.predict(X4)


def test_wide_sparse_rows_work_when_transformers_return_frames():
    y = np.arange(40) % 2
    x = sparse.csr_array((np.ones(40), (np.arange(40), y)), shape=(40, 20_000))
    with sklearn.config_context(transform_output="pandas"):
        assert SemiSupervisedClassifier(**QUICK).fit(x, y).score(x, y) == 1


@pytest.mark.parametrize("container", [np.array, pd.DataFrame])
def test_unix_seconds_that_span_a_minute_are_not_erased(container):
    seconds = np.random.default_rng(0).uniform(0, 60, (200, 1))
    x, truth = container(1.7e9 + seconds), (seconds[:, 0] > 30).astype(int)
    clf = SemiSupervisedClassifier(**QUICK).fit(x, np.where(np.arange(200) < 40, truth, -1))
    assert clf.score(x, truth) > 0.95
    assert clf.predict(1.7e9 + np.array([[5.0], [55.0]])).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"steps": 10}, "`steps` has no effect"),
        ({"method": "poisson", "preset": "paper"}, "`preset` has no effect"),
        ({"method": "balanced_match", "settings": {"prior": "1,2"}}, "prior has no effect"),
        ({"method": "laplacian"}, "cannot do classification"),
    ],
)
def test_a_message_names_arguments_and_no_flags(arguments, message):
    with pytest.raises(ValueError, match=message) as refusal:
        SemiSupervisedClassifier(**arguments).fit(X4, [0, -1, 1, -1])
    assert "--" not in str(refusal.value)


def test_a_wrong_label_is_not_trusted_though_the_model_has_learned_it(blobs):
    x, truth = blobs(120)
    y, wrong = np.where(np.arange(120) < 48, truth, -1), [3, 10, 20]
    y[wrong] = (y[wrong] + 1) % 3
    memorizing = RandomForestClassifier(3, bootstrap=False, random_state=0)
    clf = SemiSupervisedClassifier("self_training", model=memorizing, baseline=False).fit(x, y)
    np.testing.assert_array_equal(clf.predict(x[wrong]), y[wrong])
    assert np.flatnonzero(~clf.trusted_[:48]).tolist() == wrong


@pytest.mark.parametrize(
    ("n_splits", "y", "message"), [(1, [0, 0, 1, 1], "at least 2"), (2, [-1] * 4, "too few labels")]
)
def test_folds_that_would_leave_no_label_are_refused(n_splits, y, message):
    with pytest.raises(ValueError, match=message):
        next(LabeledKFold(n_splits).split(X4, y))
