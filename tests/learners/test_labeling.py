"""The variants of self-training, and co-training."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.svm import LinearSVC

import problems
from ssljax import models, select
from ssljax.job import Job
from ssljax.learners.estimator import self_train
from ssljax.learners.self_training import relabel
from ssljax.types import InputError, Selection

LABELS = jnp.array([0, -1, -1, -1])
LOGITS = jnp.log(jnp.array([[0.1, 0.9], [0.6, 0.4], [0.2, 0.8], [0.99, 0.01]]))
VECTORS = problems.problem(np.zeros((4, 6), np.float32), np.array([0, 1, -1, -1]))


@pytest.mark.parametrize(
    ("settings", "weights"),
    [
        ({}, [1, 0, 0, 1]),
        ({"threshold": 0}, [1, 1, 1, 1]),
        ({"threshold": 0, "k": 2}, [1, 0, 1, 1]),
        ({"threshold": 0, "weighted": True}, [1, 0.6, 0.8, 0.99]),
    ],
)
def test_the_variants_of_self_training(settings, weights):
    selector = problems.learner(VECTORS, "self_training", settings=settings).selector
    evidence = select.Evidence(LABELS, LOGITS)
    selection, _ = selector.update(selector.init(jax.random.key(0), evidence), evidence)
    np.testing.assert_allclose(selection.weight, weights, rtol=1e-6)


@pytest.mark.parametrize(("take_back", "labels"), [(0, [0, 1, 1, 1]), (0.5, [0, -1, 1, 0])])
def test_a_pseudo_label_is_taken_back_and_a_given_one_never(take_back, labels):
    def propose(standing):
        return select.Confidence().update((), select.Evidence(standing, LOGITS))

    old = Selection.of(jnp.array([0, 1, 1, 1]), 2)
    assert relabel(old, LABELS >= 0, LOGITS, take_back, propose)[0].labels.tolist() == labels


def test_self_training_a_scikit_learn_classifier_gives_scikit_learn_s_labels(blobs):
    x, y = blobs(120)
    x, y = (
        x + 2 * np.random.default_rng(1).normal(size=x.shape),
        np.where(np.arange(120) < 9, y, -1),
    )
    theirs = SelfTrainingClassifier(LogisticRegression(), threshold=0.9, max_iter=3).fit(x, y)
    fitted, selection = self_train(LogisticRegression(), x, y, select.Confidence(0.9), rounds=4)
    assert 9 < selection.mask.sum() < 120
    np.testing.assert_array_equal(selection.labels, theirs.transduction_)
    np.testing.assert_allclose(fitted.coef_, theirs.estimator_.coef_)


def test_a_classifier_needs_no_probabilities_but_weights_need_sample_weight(blobs):
    x, truth = blobs(60)
    y = np.where(np.arange(60) < 6, truth, -1)
    assert self_train(LinearSVC(), x, y, select.TopK(5), rounds=3)[1].mask.sum() == 16
    with pytest.raises(InputError, match="sample_weight"):
        self_train(KNeighborsClassifier(3), x, y, select.Weighted())


def test_each_view_labels_rows_that_the_other_cannot():
    """The first column has four values a class, and the labels show one. So has the second."""
    first = np.array([0, 0, 1, 1, 2, 2, 3])
    second = np.array([0, 1, 1, 2, 2, 3, 3])
    half = np.hstack([np.eye(8)[first], np.eye(8)[second]])
    x = np.tile(np.vstack([half, np.roll(half, 4, axis=1)]), (5, 1)).astype("f")
    truth = np.tile(np.repeat([3, 20], 7), 5)
    y = np.where(np.arange(70) % 7 == 0, truth, -1)
    job = Job(method="co_training", model="naive_bayes", settings={"smoothing": 0.01})
    prepared = job.prepare(problems.dataset(x, y))
    run = prepared.trainer.fit(prepared.problem)
    assert [r["added"] for r in run.history.records][:6] == [10] * 6
    np.testing.assert_array_equal(run.predict(x), truth)


@pytest.mark.parametrize(
    ("views", "expected"),
    [(("half", "rest"), [[0, 1, 2], [3, 4, 5]]), (("rest", "0, 2-3"), [[1, 4, 5], [0, 2, 3]])],
)
def test_views_are_lists_of_columns(views, expected):
    assert [index.tolist() for index in models.Views(None, *views).indices(6)] == expected


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"first_view": "0-3", "second_view": "3-5"}, "both hold column 3"),
        ({"first_view": ""}, "first_view is empty"),
        ({"first_view": "0-5"}, "second_view is empty"),
        ({"first_view": "0-6"}, "from 0 to 5"),
        ({"first_view": "age"}, "'age'"),
    ],
)
def test_bad_views_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        problems.learner(VECTORS, "co_training", settings=settings)
