"""EM, clusters and graphs against their formulas."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats
from scipy.special import logsumexp
from sklearn.naive_bayes import MultinomialNB

import problems
from ssljax import models
from ssljax.job import Job
from ssljax.numerics import graph
from ssljax.numerics.embedding import Embedding
from ssljax.run.history import History
from ssljax.run.trainer import unmonitored
from ssljax.types import InputError

RNG = np.random.default_rng(0)
POINTS = RNG.normal(size=(60, 2)).astype("f")
FEW = np.where(np.arange(60) < 9, np.arange(60) % 3, -1)
COUNTS = RNG.poisson(np.tile([[4, 2, 1, 1], [1, 4, 2, 1], [1, 1, 2, 4]], (20, 1))).astype("f")


def fit(x, y, method, model=None, **settings):
    job = Job(method=method, model=model, settings=settings)
    prepared = job.prepare(problems.dataset(np.asarray(x, "f"), np.asarray(y)))
    return prepared.trainer.fit(prepared.problem)


def dense_graph(run):
    return np.array(graph.build(run.variables["rows"], 10, 4.0) @ jnp.eye(60), float)


def test_label_spreading_on_a_chain_of_four():
    x = [[0], [1], [3], [7]]
    run = fit(x, [0, -1, -1, 1], "label_spreading", graph_neighbors=1, sharpness=0, alpha=0.5)
    np.testing.assert_allclose(run.probabilities(x)[2], [2 / 9, 7 / 9], atol=1e-4)


def test_label_spreading_matches_the_closed_form_in_any_units():
    for unit in (1, 1000):
        run = fit(unit * POINTS, FEW, "label_spreading", alpha=0.8)
        w = dense_graph(run)
        s = w / np.sqrt(np.outer(w.sum(0), w.sum(0)))
        f = np.linalg.solve(np.eye(60) - 0.8 * s, FEW[:, None] == np.arange(3))
        ours = run.probabilities(unit * POINTS)
        np.testing.assert_allclose(ours[9:], (f / f.sum(1, keepdims=True))[9:], atol=1e-3)
        np.testing.assert_array_equal(ours[:9].argmax(1), FEW[:9])


def test_on_overlapping_clouds_the_class_with_the_most_labels_does_not_take_every_row():
    y = np.arange(600) % 2
    x = np.random.default_rng(0).normal(size=(600, 20)) + 0.45 * y[:, None]
    labeled = np.arange(600) < np.where(y == 0, 70, 50)
    run = fit(x, np.where(labeled, y, -1), "label_spreading")
    assert np.mean(run.predict(x)[~labeled] == y[~labeled]) > 0.7  # Without damping, about 0.5.


def test_poisson_learning_solves_its_equation():
    run = fit(POINTS, FEW, "poisson")
    w, source = dense_graph(run), (FEW[:, None] == np.arange(3)) - (FEW[:, None] >= 0) / 3
    u = np.linalg.pinv(np.diag(w.sum(0)) - w) @ source
    u -= w.sum(0) @ u / w.sum()
    logits = np.log(run.variables["target"][9:])
    logits -= logits.mean(axis=1, keepdims=True)
    np.testing.assert_allclose(logits / logits.std(), u[9:] / u[9:].std(), atol=0.01)


@pytest.mark.parametrize("method", ["label_spreading", "poisson"])
def test_a_part_of_the_graph_without_a_label_is_uniform_and_counted(method):
    x = np.concatenate([POINTS, POINTS[:20] + 100])
    run = fit(x, np.concatenate([FEW, np.full(20, -1)]), method)
    logits = run.outputs(np.concatenate([x[60:], x[60:] + 0.01]))
    np.testing.assert_array_equal(logits, logits[:, :1].repeat(3, axis=1))
    assert np.isfinite(logits).all()
    assert run.history.records[-1]["unreached"] == 20


def test_each_cluster_takes_its_majority_and_an_empty_one_its_neighbor_s():
    x = np.repeat([[0], [10], [14]], 4, axis=0)
    run = fit(x, [0, 0, 1, -1, 1, -1, -1, -1, -1, -1, -1, -1], "cluster_label", num_clusters=3)
    expected = [[2 / 3, 1 / 3], [0, 1], [0, 1]]
    np.testing.assert_allclose(run.probabilities(x[::4]), expected, atol=1e-5)


def test_naive_bayes_is_scikit_learn_s():
    run = fit(COUNTS, FEW, "supervised", "naive_bayes")
    expected = MultinomialNB().fit(COUNTS[:9], FEW[:9]).predict_proba(COUNTS)
    np.testing.assert_allclose(run.probabilities(COUNTS), expected, atol=1e-4)


def test_an_em_iteration_counts_unlabeled_rows_by_their_weighted_posteriors():
    run = fit(COUNTS, FEW, "em", "naive_bayes", rounds=1, unlabeled_weight=0.5)
    posterior = MultinomialNB().fit(COUNTS[:9], FEW[:9]).predict_proba(COUNTS[9:])
    words = np.concatenate([np.eye(3)[FEW[:9]], 0.5 * posterior]).T @ COUNTS + 1
    expected = words / words.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(np.exp(run.variables["log_rate"]), expected, rtol=1e-4)


@pytest.mark.parametrize(
    ("x", "model", "settings"),
    [
        (COUNTS, "naive_bayes", {}),
        (POINTS, "gaussians", {"components": 2, "unlabeled_weight": 0.3, "prior_rows": 2}),
        (POINTS, "gaussians", {"components": 2, "tied": True}),
    ],
)
def test_the_objective_never_falls(x, model, settings):
    objective = [r["objective"] for r in fit(x, FEW, "em", model, **settings).history.records]
    assert np.diff(objective).min() > -1e-5
    assert objective[-1] > objective[0] + 1e-3


def test_em_gives_the_same_model_whether_or_not_it_keeps_the_features():
    settings = {"components": 2, "tied": True}
    kept, anew = (fit(POINTS, FEW, "em", keep_features=k, **settings) for k in (True, False))
    np.testing.assert_allclose(kept.variables["mean"], anew.variables["mean"], atol=1e-4)


def test_a_held_out_training_is_not_tested_between_rounds():
    rows = problems.dataset(COUNTS, FEW, COUNTS, np.arange(60) % 3)
    training = Job(method="em", model="naive_bayes").prepare(rows)
    run, problem = training.trainer, training.problem

    def tested_rounds(trainer):
        records = trainer.fit(problem).history.records
        return [record["round"] for record in records if record["test_accuracy"] is not None]

    assert tested_rounds(run) == list(range(1, 21))
    assert tested_rounds(unmonitored(run)) == []


def test_gaussians_have_the_posterior_mode_and_scipy_s_density():
    data, y = problems.problem(POINTS, FEW).data, np.arange(60) % 3
    model = models.Gaussians(Embedding(0), components=1, prior_rows=5.0)
    start = model.init(jax.random.key(0), data)
    z = np.asarray(model.features(start, data.scaling(POINTS)))
    fitted = model.maximize(start, model.statistics(start, z, np.eye(3, dtype="f")[y][..., None]))
    covariance = (20 * np.cov(z[y == 1].T, bias=True) + 5 * np.eye(2) / 3) / 25
    expected = stats.multivariate_normal(z[y == 1].mean(0), covariance).logpdf(z) + np.log(1 / 3)
    np.testing.assert_allclose(logsumexp(model.log_joint(fitted, z), 2)[:, 1], expected, atol=1e-3)


def test_em_stays_finite_on_identical_rows():
    run = fit(np.ones((12, 3)), [0, 1] + [-1] * 10, "em", components=3)
    assert np.isfinite(run.outputs(np.ones((1, 3)))).all()


def test_negative_counts_are_named_in_training_and_in_prediction():
    with pytest.raises(InputError, match=r"x\[\d+, \d\] is negative"):
        problems.learner(problems.problem(POINTS, FEW), "em", "naive_bayes")
    with pytest.raises(InputError, match="negative"):
        fit(COUNTS, FEW, "supervised", "naive_bayes").predict(-COUNTS)


@pytest.mark.parametrize("method", ["label_spreading", "cluster_label"])
def test_the_baseline_is_knn_on_the_same_features(method):
    training = Job(method=method).prepare(problems.dataset(POINTS, FEW))
    alone = training.trainer.baseline(training.problem, History(steps=1))
    assert alone.sees_unlabeled
    assert type(alone.learner).__name__ == "Neighbors"
    assert alone.learner.model.embedding == training.learner.model.embedding


@pytest.mark.parametrize("method", ["label_spreading", "poisson"])
def test_a_label_reaches_the_far_end_of_a_long_line(method):
    side = np.arange(3000) % 2
    x = np.column_stack([np.arange(3000) // 2, 1000 * side])
    run = fit(x, np.where(np.arange(3000) < 2, side, -1), method)
    np.testing.assert_array_equal(run.predict(x), side)
    assert run.history.records[-1]["unreached"] == 0


def test_poisson_balances_each_part_of_the_graph_by_itself():
    y = np.arange(300) % 3
    x = np.array([[0, 0], [2.4, 0], [30, 30]])[y] + np.random.default_rng(0).normal(
        0, 0.5, (300, 2)
    )
    run = fit(x, np.where(np.arange(300) < 7, y, -1), "poisson")
    assert np.mean(run.predict(x) == y) > 0.95


def test_gaussians_from_fewer_rows_than_dimensions_predict_every_class():
    digits = Job().load()
    run = fit(digits.x[:40], digits.y[:40], "em")
    assert np.mean(run.predict(digits.x_test) == digits.y_test) > 0.7
