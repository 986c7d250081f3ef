"""What every recipe must do."""

import contextlib
from dataclasses import replace

import jax
import numpy as np
import pytest

from ssljax import hyperparameters, learners, models, recipes
from ssljax.data import split
from ssljax.data.dataset import Dataset
from ssljax.run import batches, devices, loop, programs
from ssljax.run.checkpoints import Checkpoints
from ssljax.run.predictor import Predictor

PROGRAMS = (programs.init, programs.advance, programs.end_round)
SMALL = {"rounds": 3, "num_clusters": 3, "threshold": 0.7}
CASES = [(name, None, "default") for name in recipes.RECIPES] + [
    ("self_training", "gaussians", "default"),
    ("temporal_ensembling", "logistic", "paper"),
    ("percentile_self_training", "logistic", "default"),
    ("gmm_self_training", "knn", "default"),
    ("balanced_match", "logistic", "default"),
]


class Interrupted(Exception):
    pass


@pytest.fixture(scope="module")
def problem(blobs):
    """Row 0 has a label that everything else contradicts."""
    problem = split.split(Dataset(*blobs(150), *blobs(90, seed=1)), seed=0, labels=30)
    problem.data.labels[0] = 1
    return problem


@pytest.fixture(scope="module", params=CASES, ids=lambda case: "-".join(filter(None, case)))
def learner(request, problem):
    known = hyperparameters.values(recipes.build(problem.data, *request.param))
    settings = SMALL | ({"learning_rate": 0.05} if "logistic" in request.param else {})
    settings = {name: value for name, value in settings.items() if name in known}
    learner = recipes.build(problem.data, *request.param, steps=150, settings=settings)
    if request.param[:2] == ("balanced_match", "logistic"):  # Its recipe does this for images only.
        return learners.HeadStart(learner, learners.Poisson(models.NearestNeighbors()))
    return learner


@pytest.fixture(scope="module")
def trained(learner, problem):
    for program in PROGRAMS:
        program.clear_cache()
    return train(learner, problem)


def train(learner, problem, seed=0, **options):
    with devices.use():
        state, _ = loop.train(learner, problem.data, seed, **options)
        return devices.to_host(replace(state, key=jax.random.key_data(state.key)))


def assert_identical(a, b):
    jax.tree.map(np.testing.assert_array_equal, a, b)


def test_learns_a_toy_problem(learner, problem, trained):
    assert Predictor.of(learner.model, trained.variables, problem).accuracy(problem) > 0.9


def test_given_labels_are_never_overwritten(problem, trained):
    given = problem.data.labels >= 0
    np.testing.assert_array_equal(trained.selection.labels[given], problem.data.labels[given])
    assert (trained.selection.weight[given] == 1).all()


def test_the_same_seed_gives_the_same_result(learner, problem, trained):
    assert_identical(train(learner, problem), trained)


def test_compiles_once_for_all_steps_rounds_seeds_and_rates(learner, problem, trained):
    rate = {"learning_rate": 0.002} if "learning_rate" in hyperparameters.values(learner) else {}
    train(hyperparameters.override(learner, rate), problem, seed=1)
    assert [program._cache_size() for program in PROGRAMS] == [1, 1, 1]


def test_resuming_is_exact(learner, problem, trained, tmp_path, monkeypatch):
    class StopAfterSaving(Checkpoints):
        def save(self, step, *content):
            if step > trained.step // 2:
                super().save(step, *content)
                raise Interrupted

    with monkeypatch.context() as patch, contextlib.suppress(Interrupted):
        patch.setattr(loop, "CHECKPOINT_SECONDS", 0)
        train(learner, problem, checkpoints=StopAfterSaving(tmp_path))
    starts = []
    hooks = loop.Hooks(on_start=starts.append)
    resumed = train(learner, problem, checkpoints=Checkpoints(tmp_path), hooks=hooks)
    assert starts[0] > trained.step // 2
    assert_identical(resumed, trained)


def test_a_batch_without_labels_is_finite(learner, problem, trained):
    with devices.use():
        placed, data = devices.place(learner), devices.place(problem.data, len(problem.truth))
        state = programs.init(placed, np.uint32(0), data)
        sampler, rows = programs.prepare(state), devices.unpack((state.selection, data))
        index = batches.rows(learner.plan, state.key, state.step, sampler)
        batch = batches.gather(learner.plan, index, *rows, sampler)
    batch = replace(batch, target=0 * batch.target, weight=0 * batch.weight)
    state, metrics = jax.jit(learner.step)(
        replace(devices.unpack(state), step=state.step + 20), batch
    )
    leaves = jax.tree.leaves((state.variables, state.optimizer, state.method, metrics))
    assert all(np.isfinite(leaf).all() for leaf in leaves)


def test_a_saved_model_predicts_the_same(learner, problem, trained, tmp_path):
    predictor = Predictor.of(learner.model, trained.variables, problem)
    predictor.save(tmp_path / "model")
    loaded = Predictor.load(tmp_path / "model")
    assert_identical(loaded.probabilities(problem.x_test), predictor.probabilities(problem.x_test))
