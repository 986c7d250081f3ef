"""The blend that `auto` fits to vectors."""

import dataclasses

import jax
import numpy as np
import pytest
from scipy.special import softmax
from sklearn.datasets import make_moons

import problems
from ssljax import training
from ssljax.data.kinds import Kind
from ssljax.data.tasks import Regression
from ssljax.job import Job
from ssljax.study import samples
from ssljax.study.blend import Blend
from ssljax.study.candidates import Settings

pytestmark = pytest.mark.filterwarnings("error")
BLEND = Blend(seed=0, candidates=Settings(trees=5))


def partly_labeled(x, y, count):
    """The problem in which the first `count` rows have their class, or their value."""
    labeled = np.arange(len(y)) < count
    if y.dtype != float:
        return problems.problem(x, np.where(labeled, y, -1))
    problem, values = problems.problem(x, np.arange(len(y)) % 2), np.where(labeled, y, np.nan)
    return dataclasses.replace(problem, y=values, truth=values, task=Regression.of(values))


def as_embeddings(problem, views=()):
    units = dataclasses.replace(problem.units, kind=Kind.EMBEDDINGS)
    return dataclasses.replace(problem, units=units, views=views)


def run_and_baseline(problem):
    run = BLEND.fit(problem)
    return run, BLEND.baseline(problem, run.history).fit(problem)


def blobs(counts, gap, seed=0):
    y = np.concatenate([np.repeat([0, 1], pair) for pair in counts])
    return np.random.default_rng(seed).normal(size=(len(y), 6)) + gap * y[:, None], y


def test_the_unlabeled_rows_trace_the_moons():
    x, y = make_moons(400, noise=0.05, random_state=0)
    run, alone = run_and_baseline(partly_labeled(x, y, 10))
    assert np.mean(run.predict(x) == y) > 0.97 > np.mean(alone.predict(x) == y)
    assert not any(record["uses_unlabeled"] for record in alone.history.records)


def test_the_unlabeled_rows_trace_a_spiral_of_values():
    t = np.sqrt(np.random.default_rng(0).uniform(9, 250, 800))
    x, y = np.column_stack([t * np.cos(t), t * np.sin(t)]), np.cos(t / 2)
    run, alone = run_and_baseline(partly_labeled(x, y, 30))
    assert np.mean((run.predict(x) - y) ** 2) < np.mean((alone.predict(x) - y) ** 2) / 2


def test_the_probabilities_follow_the_shares_of_the_pool_and_not_of_the_labels():
    x, y = blobs([(100, 100), (1425, 75)], gap=0.9)
    run, alone = run_and_baseline(partly_labeled(x, y, 200))
    ours, theirs = (softmax(model.outputs(x[200:]), axis=1)[:, 1] for model in (run, alone))
    assert ours.mean() == pytest.approx(0.05, abs=0.025)
    assert theirs.mean() > 0.15  # The baseline knows nothing of the pool.
    flagged = ours > 0.5
    assert ours[flagged].mean() == pytest.approx(y[200:][flagged].mean(), abs=0.15)
    assert np.mean(flagged == y[200:]) > np.mean((theirs > 0.5) == y[200:]) + 0.03


def test_the_verdict_weighs_the_held_out_labels_as_the_pool_does():
    x, y = blobs([(100, 100), (570, 30)], gap=0.7)
    dataset = problems.dataset(x, np.where(np.arange(len(y)) < 200, y, -1))
    found = training.evaluate(Job(metric="accuracy", settings={"trees": 5}), dataset)
    ours, alone = found.metrics(found.held_out)
    assert ours["balanced_accuracy"] < alone["balanced_accuracy"]
    assert ours["accuracy"] > alone["accuracy"]
    assert found.verdict == "helped"


def test_a_rare_class_that_stands_apart_is_still_found():
    x, y = blobs([(10, 10), (570, 30)], gap=2.2)
    predicted = BLEND.fit(partly_labeled(x, y, 20)).predict(x[20:])
    assert np.mean(predicted == y[20:]) > 0.99
    assert predicted[y[20:] == 1].mean() > 0.9


def test_on_embeddings_the_unlabeled_rows_find_the_centers_of_the_classes():
    rng, y = np.random.default_rng(0), np.arange(900) % 3
    x = rng.normal(size=(900, 100)) + 4 * np.eye(100)[y]
    run, alone = run_and_baseline(as_embeddings(partly_labeled(x, y, 12)))
    assert np.mean(run.predict(x) == y) > np.mean(alone.predict(x) == y) + 0.1


def test_a_column_beside_the_embeddings_is_learned_from():
    rng, y = np.random.default_rng(0), np.arange(200) % 2
    x = np.column_stack([rng.normal(size=(200, 10)), y + 0.1 * rng.normal(size=200)])
    problem = as_embeddings(partly_labeled(x, y, 30), views=(slice(10),))
    assert np.mean(BLEND.fit(problem).predict(x) == y) > 0.97


@pytest.mark.parametrize("case", ["classes", "embeddings", "values"])
@pytest.mark.parametrize(("rows", "labels"), [(3, 2), (12, 4), (300, 60)])
def test_the_model_holds_no_row(rows, labels, case):
    x = np.random.default_rng(0).normal(size=(rows, 12))
    problem = partly_labeled(
        x, np.sin(x[:, 0] * x[:, 1]) if case == "values" else np.arange(rows) % 2, labels
    )
    scaled, nearest = problem.scaled(np.arange(rows)), 0.5
    if case == "embeddings":  # Their models see rows of length 1.
        problem, nearest = as_embeddings(problem), 0.15
        scaled /= np.linalg.norm(scaled, axis=1, keepdims=True)
    arrays = jax.tree.leaves(BLEND.fit(problem).variables)
    vectors = np.vstack([v for a in arrays for v in (a, a.T) if v.shape[1:] == (12,)])
    assert len(vectors) > 100
    assert np.linalg.norm(vectors[:, None] - scaled, axis=2).min() > nearest


@pytest.mark.parametrize("case", ["classes", "embeddings", "values"])
def test_rows_that_are_all_alike_get_finite_outputs(case):
    x, y = np.ones((30, 2)), np.arange(30) % 2
    problem = partly_labeled(x, y * 1.0 if case == "values" else y, 20)
    predictor = BLEND.fit(as_embeddings(problem) if case == "embeddings" else problem)
    assert np.isfinite(predictor.outputs(x)).all()


def test_too_few_labels_leave_the_prior_weights():
    history = BLEND.fit(partly_labeled(*make_moons(60, random_state=0), 4)).history
    weights = sorted(record["weight"] for record in history.records)
    assert weights == pytest.approx(np.array([1] * 13 + [3, 3, 6, 6]) / 31)
    assert {r["held_out_accuracy"] for r in history.records} == {None}
    assert not len(history.held_out.rows)


def test_copies_count_once():
    x, y = blobs([(20, 20), (50, 50)], gap=1.0)
    problem = partly_labeled(np.repeat(x, 3, axis=0), np.repeat(y, 3), 120)
    drawn = samples.draw(problem, num_folds=5, most=1000, seed=0)
    assert sorted(drawn.held_out // 3) == sorted(drawn.labeled // 3) == list(range(40))
    assert sorted(drawn.pool // 3) == list(range(140))


def test_a_small_pool_keeps_every_class_in_every_fit():
    x, y = blobs([(200, 2), (20, 20)], gap=1.0)
    drawn = samples.draw(partly_labeled(x, y, 202), num_folds=5, most=3, seed=0)
    labeled = drawn.pool[drawn.pool < 202]
    assert len(labeled) < 10
    assert all(set(y[np.setdiff1d(labeled, fold)]) == {0, 1} for fold in drawn.folds)
