"""The candidates of `auto`, against independent answers."""

from dataclasses import replace

import jax
import numpy as np
import pytest
from scipy.special import softmax
from sklearn.datasets import load_iris, make_moons
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LogisticRegression

import problems
from ssljax.data.kinds import Kind
from ssljax.data.tasks import Regression
from ssljax.study import candidates
from ssljax.study.candidates import forests, graphs, kernels, linear

X, Y = make_moons(200, noise=0.1, random_state=0)
X = X.astype("f")


@pytest.mark.parametrize("case", ["classes", "embeddings", "values"])
def test_jax_predicts_what_cross_validation_judged(case):
    wide = X @ np.random.default_rng(0).normal(size=(2, 70)).astype("f")  # Graphs project these.
    problem, y, unknown = problems.problem(wide, Y), Y, -1
    if case == "embeddings":
        problem = replace(problem, units=replace(problem.units, kind=Kind.EMBEDDINGS))
    if case == "values":
        problem, y, unknown = replace(problem, task=Regression(0, 1)), np.sin(3.0 * X[:, 0]), np.nan
    rows, settings = np.arange(200), candidates.Settings(trees=5)
    x, fits = problem.scaled(rows), candidates.supervised(problem, settings, seed=0)
    others = candidates.semi_supervised(problem, rows, np.array([0.5, 0.5]), settings, seed=0)
    members = [fit(x[:50], y[:50]) for fit in fits.values()]
    members += [fit(np.where(rows < 50, y, unknown)) for fit in others.values()]
    for member in members:
        compiled = jax.jit(member.model.predict)(member.variables, x)
        np.testing.assert_allclose(compiled, member.outputs(x), atol=0.02)


def test_logistic_regression_agrees_with_scikit_learn():
    x, y = load_iris(return_X_y=True)
    x = (x - x.mean(axis=0)).astype("f")
    ours = softmax(linear.logistic(x, np.eye(3, dtype="f")[y]).outputs(x), axis=1)
    np.testing.assert_allclose(ours, LogisticRegression().fit(x, y).predict_proba(x), atol=0.01)


def test_the_arrays_of_a_forest_predict_what_scikit_learn_does():
    x = np.round(2 * X) / 2  # Rounding gives equal rows of both classes, and so mixed leaves.
    ours = forests.classifier(RandomForestClassifier, x, Y, trees=5, seed=0).outputs(X)
    theirs = RandomForestClassifier(5, random_state=0).fit(x, Y).predict_proba(X)
    np.testing.assert_allclose(np.exp(ours), theirs, atol=1e-6)
    ours = forests.extra_trees_regressor(x, Y * 1.0, trees=5, seed=0).outputs(X)[:, 0]
    theirs = ExtraTreesRegressor(5, random_state=0).fit(x, Y).predict(X)
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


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
