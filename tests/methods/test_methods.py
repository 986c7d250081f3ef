import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ssljax import methods
from ssljax.augment import Identity
from ssljax.methods.temporal_ensembling import ensemble_targets, update_ensemble
from ssljax.models import layers
from ssljax.types import Batch

KEY = jax.random.key(0)
END = jnp.array(0.9)


def batch_of(probs, weight):
    """Rows whose inputs are their logits, and whose class is 0."""
    target = jnp.tile(jnp.array([1.0, 0]), (len(probs), 1))
    return Batch(jnp.log(jnp.array(probs)), target, jnp.array(weight), jnp.arange(len(probs)), 0.1)


def test_the_pi_loss_and_its_gradient_through_both_passes():
    def loss(logits):
        batch = batch_of([[0.5, 0.5]], [weight])
        return methods.Pi(Identity()).loss(lambda keys, x: logits, (), KEY, batch, END)[0]

    passes = jnp.log(jnp.array([[0.8, 0.2], [0.6, 0.4]]))
    weight = 1.0
    assert loss(passes) == pytest.approx(-np.log(0.8 * 0.6) / 2 + 30 * 0.1 * 0.04)
    weight = 0.0
    assert (jax.grad(loss)(passes) != 0).all()


def test_dropout_alone_makes_the_passes_differ_anew_at_each_step():
    def consistency(step):
        def forward(keys, x):
            return layers.dropout(keys, x, 0.5, stream=0)

        batch, key = batch_of([[0.8, 0.2]] * 16, [0.0] * 16), jax.random.fold_in(KEY, step)
        return methods.Pi(Identity()).loss(forward, (), key, batch, END)[1][1]["consistency"]

    assert 0 < consistency(0) != consistency(1) > 0


def test_ensemble_targets_are_corrected_by_each_row_s_own_visits():
    buffer = update_ensemble(jnp.zeros((3, 2)), jnp.array([0, 1]), jnp.array([[0.8, 0.2]] * 2), 0.6)
    buffer = update_ensemble(buffer, jnp.array([1]), jnp.array([[0.0, 1.0]]), 0.6)
    targets, seen = ensemble_targets(buffer)
    np.testing.assert_allclose(buffer[1], [0.192, 0.448], rtol=1e-6)
    np.testing.assert_allclose(targets[:2], [[0.8, 0.2], [0.3, 0.7]], rtol=1e-6)
    assert seen.tolist() == [True, True, False]


def test_a_row_twice_in_a_batch_is_updated_once():
    probs = jnp.array([[1.0, 0], [0.5, 0.5], [0, 1.0]])
    buffer = update_ensemble(jnp.zeros((2, 2)), jnp.array([1, 0, 1]), probs, 0.5)
    assert buffer.tolist() == [[0.25, 0.25], [0.5, 0]]


def test_the_ensembling_loss_uses_probabilities_and_skips_unseen_rows():
    buffer = jnp.array([[0.32, 0.08], [0, 0]])
    batch = batch_of([[0.6, 0.4], [0.9, 0.1]], [0.0, 0.0])
    method = methods.TemporalEnsembling(Identity())
    loss, (buffer, _) = method.loss(lambda keys, x: x, buffer, KEY, batch, END)
    assert loss == pytest.approx(50 * 0.1 * 0.04 / 2, rel=1e-5)
    np.testing.assert_allclose(buffer, [[0.432, 0.208], [0.36, 0.04]], rtol=1e-5)
