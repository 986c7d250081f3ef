"""A user's own module and optimizer."""

from dataclasses import replace

import flax.linen as nn
import jax
import numpy as np
import optax
import pytest

import problems
from ssljax import models, recipes
from ssljax.job import Job
from ssljax.learners import Gradient
from ssljax.run import devices, loop
from ssljax.run.predictor import Predictor
from ssljax.training import train
from ssljax.types import InputError


class Net(nn.Module):
    classes: int = 3

    @nn.compact
    def __call__(self, x, train):
        x = nn.BatchNorm(use_running_average=not train)(nn.Dense(16)(x))
        return nn.Dense(self.classes)(nn.Dropout(0.1, deterministic=not train)(nn.relu(x)))


@pytest.fixture(scope="module")
def problem(blobs):
    x, y = blobs(90)
    return problems.problem(x, np.where(np.arange(90) < 12, y, -1))


@pytest.mark.parametrize("method", ["mean_teacher", "vat", "gan", "autoencoder", "co_training"])
def test_they_train_with_the_methods_that_reach_into_the_network(problem, blobs, method):
    learner = problems.learner(problem, method, Net(), steps=100, optimizer=optax.sgd(0.05, 0.5))
    with devices.use():
        variables = devices.to_host(loop.train(learner, problem, seed=0)[0].variables)
    x, y = blobs(60, seed=1)
    assert np.mean(learner.model.predict(variables, problem.units(x)).argmax(axis=1) == y) > 0.9


def test_every_recipe_with_gradients_takes_them(problem):
    optimizer = optax.sgd(0.1)
    for name, recipe in recipes.RECIPES.items():
        if isinstance(models.MODELS[recipe.model], models.Network):
            learner = problems.learner(problem, name, Net(), optimizer=optimizer)
            while not isinstance(learner, Gradient):
                learner = learner.learner
            assert (learner.optimizer, learner.model.architecture) == (optimizer, Net())


def test_batch_statistics_are_measured_whatever_the_momentum(problem):
    data = problem.data
    model, x = models.OwnNetwork(architecture=Net()), 5 + 3 * data.x
    variables = model.calibrate(model.init(jax.random.key(0), data), x)
    hidden = nn.Dense(16).apply({"params": variables["params"]["Dense_0"]}, x)
    np.testing.assert_allclose(
        variables["batch_stats"]["BatchNorm_0"]["mean"], hidden.mean(0), 1e-3
    )
    np.testing.assert_allclose(variables["batch_stats"]["BatchNorm_0"]["var"], hidden.var(0), 1e-3)


def test_a_wrong_output_shape_is_refused_before_training(problem):
    with pytest.raises(InputError, match=r"shape \(3, 3\), not \(3, 5\)"):
        problems.learner(problem, "pi", Net(5))


def test_a_saved_model_takes_its_module_again_and_another_optimizer_is_another_run(tmp_path, blobs):
    x, y = blobs(45)
    np.savez(tmp_path / "a.npz", x=x, y=y, x_test=x, y_test=y)
    job = Job(str(tmp_path / "a.npz"), model=Net(), steps=30, workdir=str(tmp_path / "run"))
    result = train(replace(job, optimizer=optax.adam(0.01)))
    assert train(replace(job, optimizer=optax.adam(0.01))) == result
    with pytest.raises(InputError, match="fingerprint differs"):
        train(replace(job, optimizer=optax.adam(0.02)))
    with pytest.raises(InputError, match="module="):
        Predictor.load(tmp_path / "run" / "model")
    loaded = Predictor.load(tmp_path / "run" / "model", Net())
    assert np.mean(loaded.predict(x) == y) == result["test_accuracy"]


def test_a_module_with_unusual_variables_is_calibrated_saved_and_loaded(problem, tmp_path):
    data = problem.data

    class Unusual(nn.Module):
        @nn.compact
        def __call__(self, x, train):
            split_up = nn.with_logical_partitioning(nn.initializers.normal(3), ("a", "b"))
            x = nn.Dense(8, param_dtype=jax.numpy.bfloat16, kernel_init=split_up)(x)
            return nn.SpectralNorm(nn.Dense(3))(x, update_stats=train)

    model = models.OwnNetwork(architecture=Unusual())
    variables = model.calibrate(model.init(jax.random.key(0), data), data.x)
    assert all(leaf.any() for leaf in jax.tree.leaves(variables["batch_stats"]))
    saved = Predictor.of(model, variables, problem)
    saved.save(tmp_path / "model")
    loaded = Predictor.load(tmp_path / "model", Unusual())
    np.testing.assert_array_equal(loaded.outputs(data.x), saved.outputs(data.x))
