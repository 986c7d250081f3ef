"""The recipes for photographs: our own, and the USB benchmark's."""

import jax
import numpy as np
import pytest

import problems
from ssljax import augment, hyperparameters, models
from ssljax.models.photo_cnn import Whitening
from ssljax.run.trainer import LearnerTrainer

KEY = jax.random.key(0)


def stripes(count, seed=0):
    """Noisy stripes of random colors, which lie down in class 0 and stand upright in class 1."""
    rng, y = np.random.default_rng(seed), np.arange(count) % 2
    waves = np.sin(2 * np.arange(8) + rng.uniform(0, 7, (count, 1)))
    pattern = np.where(y[:, None, None], waves[:, None], waves[:, :, None])[..., None]
    x = rng.uniform(80, 170, (count, 1, 1, 3)) + 50 * pattern + rng.normal(0, 8, (count, 8, 8, 3))
    return x.clip(0, 255).astype(np.uint8), y


@pytest.fixture(scope="module")
def problem():
    return problems.problem(*stripes(60), *stripes(40, seed=1), labels=6)


@pytest.mark.parametrize(("backend", "name"), [("cpu", "small_photo_cnn"), ("gpu", "photo_cnn")])
@pytest.mark.parametrize("method", ["auto", "supervised", "mean_teacher"])
def test_color_images_get_the_photo_network_of_the_device(
    problem, method, backend, name, monkeypatch
):
    monkeypatch.setattr(jax, "default_backend", lambda: backend)
    learner = problems.learner(problem, method)
    assert (learner.model.name, learner.update_rule) == (name, "muon")
    assert isinstance(learner.method.augment, augment.RandAugment)


def test_the_default_learns_photographs(problem):
    settings = {"labeled_batch": 4, "unlabeled_batch": 12}
    trainer = LearnerTrainer(problems.learner(problem, steps=30, settings=settings), seed=0)
    assert trainer.fit(problem).test_metrics(problem)["accuracy"] > 0.9


def test_whitened_patches_are_uncorrelated_and_have_variance_1():
    x = np.random.default_rng(0).normal(size=(200, 8, 8, 2)).cumsum(axis=1) @ [[1, 0.5], [0, 1]]
    y, _ = jax.jit(Whitening(stride=2).init_with_output)(KEY, x)
    flat = np.reshape(y, (-1, 16))
    np.testing.assert_allclose(np.cov(flat[:, :8].T), np.eye(8), atol=0.02)
    np.testing.assert_allclose(flat[:, 8:], -flat[:, :8], atol=1e-5)


@pytest.mark.parametrize("shape", [(4, 4, 1), (33, 47, 3), (128, 96, 4)])
@pytest.mark.parametrize("name", ["photo_cnn", "small_photo_cnn", "wrn_28_2"])
def test_the_networks_take_any_size_of_image(name, shape):
    data = problems.problem(np.arange(4.0).reshape(4, 1, 1, 1) * np.ones(shape), [0, 1] * 2).data
    variables = jax.eval_shape(models.MODELS[name].init, KEY, data)
    assert jax.eval_shape(models.MODELS[name].predict, variables, data.x).shape == (4, 2)


def test_another_update_rule_brings_its_own_rates_unless_they_are_given(problem):
    learner = problems.learner(problem, settings={"update_rule": "sgd", "weight_decay": 0.25})
    assert (learner.learning_rate, learner.weight_decay) == (0.03, 0.25)


_WEAK = {"unlabeled_batch": 64, "ramp_up": 0.4}
_STRONG = {"unlabeled_batch": 448, "changes": 3, "cutout": 0.5, "labeled_view": "weak"}


@pytest.mark.parametrize(
    ("method", "published"),
    [
        ("supervised", {"unlabeled_batch": 0}),
        ("pi", _WEAK | {"w_max": 10}),
        ("mean_teacher", _WEAK | {"w_max": 50, "decay": 0.999, "ema": 0}),
        ("pseudo_label", _WEAK | {"w_max": 1, "threshold": 0.95}),
        ("vat", _WEAK | {"w_max": 1, "radius": 0.0245, "entropy_weight": 0.06}),
        ("auto", _STRONG | {"threshold": 0.95, "alignment": 0, "information": 0, "fairness": 0}),
        ("flexmatch", _STRONG | {"threshold": 0.95}),
        ("freematch", _STRONG | {"fairness": 0.001, "decay": 0.999}),
        ("softmatch", _STRONG | {"decay": 0.999}),
    ],
)
def test_the_usb_preset_has_the_published_settings(problem, method, published):
    shared = {"round_steps": 2**20, "labeled_batch": 64, "update_rule": "sgd", "ema": 0.999}
    shared |= {"learning_rate": 0.03, "weight_decay": 5e-4, "schedule": "partial_cosine"}
    learner, expected = problems.learner(problem, method, preset="usb"), shared | published
    values = hyperparameters.values(learner)
    assert {name: values[name] for name in expected} == expected
    assert learner.model.name == "wrn_28_2"
    assert isinstance(learner.method.augment, augment.FlipAndShift) != ("changes" in published)


def test_wrn_28_2_has_its_published_size(problem):
    params = jax.eval_shape(models.MODELS["wrn_28_2"].init, KEY, problem.data)["params"]
    # The usual count, 1,467,610, is for ten classes: eight more than here.
    assert sum(leaf.size for leaf in jax.tree.leaves(params)) + 8 * 129 == 1_467_610
