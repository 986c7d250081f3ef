"""The candidates of `auto`, against independent answers."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.datasets import load_iris, make_moons
from sklearn.ensemble import RandomForestClassifier
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression

from ssljax.study.candidates import forests, graphs, kernels, linear, quadratic

X, Y = make_moons(200, noise=0.1, random_state=0)
X = X.astype("f")


def test_logistic_regression_agrees_with_scikit_learn():
    x, y = load_iris(return_X_y=True)
    x = (x - x.mean(axis=0)).astype("f")
    ours = softmax(linear.logistic(x, np.eye(3, dtype="f")[y]).outputs(x), axis=1)
    np.testing.assert_allclose(ours, LogisticRegression().fit(x, y).predict_proba(x), atol=0.01)


@pytest.mark.parametrize("classes", [2, 40])
def test_a_forest_gives_a_row_the_shares_of_the_labels_of_its_copies(classes):
    x, y = np.round(2 * X) / 2, np.arange(200) ** 2 % 41 % classes
    same = (x[:, None] == x).all(axis=2)
    shares = same @ np.eye(classes)[y] / same.sum(axis=1, keepdims=True)
    ours = forests.classifier(x, y, trees=5, seed=0, extra=True).outputs(x)
    np.testing.assert_allclose(np.exp(ours), shares, atol=1e-6)
    ours = forests.extra_trees_regressor(x, y * 1.0, trees=5, seed=0).outputs(x)[:, 0]
    np.testing.assert_allclose(ours, shares @ np.arange(classes), atol=1e-4)


def test_the_random_forest_agrees_with_scikit_learn():
    rows = np.random.default_rng(0).uniform(-1, 2, (300, 2)).astype("f")
    ours = forests.classifier(X, Y, trees=300, seed=0, extra=False).outputs(rows)
    theirs = RandomForestClassifier(300, random_state=0).fit(X, Y).predict_proba(rows)
    assert abs(np.exp(ours) - theirs).mean() < 0.025


@pytest.mark.parametrize("diagonal", [True, False])
def test_em_tells_classes_apart_by_their_spread(diagonal):
    y = np.arange(600) % 2
    x = (np.random.default_rng(0).normal(size=(600, 12)) * (1 + 1.5 * y[:, None])).astype("f")
    given = np.where(np.arange(600) < 10, y, -1)
    fits = [quadratic.gaussians(x, np.array([0.5, 0.5]), diagonal, n)(given) for n in (0, 8)]
    alone, with_em = (np.mean(fit.outputs(x).argmax(axis=1) == y) for fit in fits)
    assert with_em > 0.96 > alone


def test_the_additive_model_finds_a_class_in_the_middle_of_a_column():
    y = (abs(X[:, 0] - 0.5) < 0.6).astype(int)
    assert np.mean(linear.additive(X, y).outputs(X).argmax(axis=1) == y) > 0.88


def test_boosted_trees_add_up_to_the_values():
    y = np.sign(X[:, 0] - 0.5).astype(float)
    assert np.mean((forests.boosted(X, y, trees=30, seed=0).outputs(X)[:, 0] - y) ** 2) < 0.02


def test_ridge_on_landmarks_is_close_to_kernel_ridge_on_the_rows():
    x, y = X[:40], Y[:40, None] - 0.5
    exact = KernelRidge(alpha=0.03, kernel="rbf", gamma=2 / x.var(axis=0).sum()).fit(x, y)
    ours = kernels.ridge(x, y, sharpness=4.0, penalty=0.03, seed=0)
    np.testing.assert_allclose(ours.outputs(X), exact.predict(X), atol=0.02)


def test_copies_do_not_make_a_row_its_own_mean():
    x = np.random.default_rng(0).normal(size=(30, 8)).astype("f")
    points = kernels.landmarks(np.repeat(x, 40, axis=0), count=100, seed=0).points
    assert np.linalg.norm(points[:, None] - x, axis=2).min() > 0.3


def test_labels_spread_along_a_long_chain_and_not_to_an_island():
    x = np.concatenate([np.arange(300.0), 1000 + np.arange(5.0)])[:, None]
    given = np.zeros((305, 2))
    given[[0, 299], [0, 1]] = 1
    probs = graphs.spread(graphs.build(x, neighbors=2, sharpness=0.0), given)
    assert probs[:300].argmax(axis=1).tolist() == [0] * 150 + [1] * 150
    assert (probs[300:] == 0.5).all()


@pytest.mark.parametrize(("columns", "trees"), [(256, 40), (400, 32)])
def test_a_forest_on_wide_rows_has_fewer_trees(monkeypatch, columns, trees):
    monkeypatch.setattr(forests, "_MOST_TRIED", 32 * 10 * 20)
    x = np.random.default_rng(0).normal(size=(10, columns))
    forest = forests.classifier(x, np.arange(10) % 2, trees=40, seed=0, extra=True)
    assert len(forest.variables["roots"]) == trees
