"""The stateless array functions: losses, schedules, noise, blocks and PCA."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from sklearn.decomposition import PCA

import problems
from ssljax import augment, losses, schedules
from ssljax.numerics import blocks, noise, pca
from ssljax.types import Data, Scaling, Selection

KEY = jax.random.key(0)


def test_cross_entropy_is_divided_by_the_whole_batch():
    logits = jnp.log(jnp.array([[0.5, 0.5], [0.9, 0.1]]))
    loss = losses.cross_entropy(logits, jnp.array([[1.0, 0], [0, 1]]), jnp.array([1.0, 0]))
    assert loss == pytest.approx(np.log(2) / 2)


def test_consistency_is_divided_by_rows_and_classes():
    a, b = jnp.array([[1.0, 0], [0.5, 0.5]]), jnp.array([[0.5, 0.5], [0.5, 0.5]])
    assert losses.consistency(a, b) == 0.125


@pytest.mark.parametrize(("epoch", "ramp"), [(0.5, 0), (40, np.exp(-1.25)), (80, 1), (299, 1)])
def test_the_consistency_weight_follows_the_paper(epoch, ramp):
    weight = schedules.consistency_weight(jnp.array(epoch / 300), 30, 80 / 300, 0.01)
    assert weight == pytest.approx(0.3 * ramp, rel=1e-5)


def test_the_paper_s_ramp_down_lowers_the_rate_and_beta1():
    ramps = schedules.SCHEDULES["ramps"]
    np.testing.assert_allclose(ramps(jnp.array(250 / 300)), (1, 0.9), rtol=1e-5)
    down = np.exp(-12.5 / 4)
    np.testing.assert_allclose(ramps(jnp.array(275 / 300)), (down, 0.5 + 0.4 * down), rtol=1e-4)


def test_noise_has_the_right_moments_and_independent_streams():
    a, b = noise.normal(KEY, (100_000,), 0), noise.normal(KEY, (100_000,), 1)
    c = noise.normal(jax.random.key(1), (100_000,), 0)
    assert abs(a.mean()) < 0.01
    assert abs(a.std() - 1) < 0.01
    assert np.abs(np.corrcoef([a, b, c, np.roll(a, 1)]) - np.eye(4)).max() < 0.015
    counts = np.histogram(noise.uniform(KEY, (100_000,)), 10, (0, 1))[0]
    assert np.abs(counts - 10_000).max() < 400


@pytest.mark.parametrize("size", [1, 4, 11, 50])
def test_blocks_visit_every_row_once(size):
    x = jnp.arange(1.0, 12)
    doubled, total = blocks.scan_rows(lambda rows, counts: (2 * rows, rows @ counts), x, size)
    assert doubled.tolist() == list(range(2, 24, 2))
    assert total == 66


def test_pca_agrees_with_scikit_learn():
    x = np.random.default_rng(0).normal(size=(200, 5)).astype("f") * [5, 4, 3, 2, 1] + 100
    ours = pca.embed(Data(jnp.array(x), None, Scaling(0.0, 1.0)), 3)[0]
    np.testing.assert_allclose(ours, PCA(3).fit_transform(x), atol=1e-3)


def test_classes_with_as_many_fields_never_share_a_compiled_program():
    photo, handwriting = map(jax.tree.structure, (augment.Photo(), augment.Handwriting()))
    assert photo != handwriting
    assert photo == jax.tree.structure(augment.Photo(cutout=0.1))


def test_the_label_minus_one_is_no_class_at_all():
    given = Selection.of(jnp.array([1, -1]), 2)
    assert (given.target.tolist(), given.labels.tolist()) == ([[0, 1], [0, 0]], [1, -1])
    loss = losses.cross_entropy(jnp.zeros((2, 2)), given.target, jnp.ones(2))
    assert loss == pytest.approx(np.log(2) / 2)


@pytest.mark.parametrize("method", ["gmm_self_training", "em", "cluster_label", "poisson"])
def test_mixtures_distances_and_components_ask_for_full_precision(method):
    images = np.zeros((30, 6, 6, 1), np.uint8)
    problem = problems.problem(images, np.arange(30) % 3 - 1)
    data = problem.data
    learner = problems.learner(problem, method, "knn" if method == "gmm_self_training" else None)
    whole = jax.jit(lambda key: learner.end_round(learner.init(key, data), data))
    products = re.findall("dot_general.*", whole.lower(jax.random.key(0)).as_text())
    assert products
    assert [line for line in products if "HIGHEST" not in line] == []
