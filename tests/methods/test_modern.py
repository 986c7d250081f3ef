"""Pseudo-Label, Mean Teacher, VAT and Match on values worked out by hand."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import expit

from ssljax import methods, select
from ssljax.augment import Identity
from ssljax.methods import match, vat
from ssljax.types import Batch

KEY = jax.random.key(0)
END = jnp.array(0.9)


def batch_of(probs):
    """The inputs are the logits. The first row has class 0, and the others no label."""
    weight = (jnp.arange(len(probs)) == 0).astype(float)
    target = weight[:, None] * jnp.array([1.0, 0])
    return Batch(jnp.log(jnp.array(probs)), target, weight, jnp.arange(len(probs)), 1 / len(probs))


class Shift:
    """A network that adds its parameters to its input."""

    def forward(self, variables, keys, x):
        return x + variables["params"], x


def test_pseudo_label_trains_on_its_own_sure_classes():
    batch = batch_of([[0.5, 0.5], [0.02, 0.98], [0.9, 0.1]])
    method = methods.PseudoLabel(Identity(), w_max=6.0)
    loss, (_, metrics) = method.loss(lambda keys, x: x, (), KEY, batch, END)
    assert loss == pytest.approx((-np.log(0.5) - 2 * np.log(0.98)) / 3, rel=1e-5)
    assert metrics["selected"] == 0.5


def test_the_teacher_is_first_a_plain_mean_and_then_a_moving_one():
    method, state = methods.MeanTeacher(Identity(), decay=0.6), (jnp.zeros(2), jnp.array(0))
    teachers = []
    for value in (4.0, 2.0, 8.0):
        forward = methods.Forward(Shift(), {"params": jnp.array([value, 0])})
        _, (state, metrics) = method.loss(forward, state, KEY, batch_of([[0.5, 0.5]]), END)
        teachers.append(float(method.final_params(None, state)[0]))
    assert teachers == pytest.approx([4, 3, 0.6 * 3 + 0.4 * 8])
    assert metrics["consistency"] == pytest.approx((expit(8) - expit(5)) ** 2, rel=1e-3)


@pytest.mark.parametrize("dtype", [jnp.float32, jnp.bfloat16])
def test_vat_steps_across_the_boundary_despite_rounding(dtype):
    def network(x):
        return x.astype(dtype).astype(jnp.float32) @ jnp.array([[3.0, 0], [4, 0]])

    x = jnp.array([[0.75, -0.5]])
    r = vat.worst_step(network, x, network(x), jnp.array([[1.0, 0.3]]), 0.07)
    np.testing.assert_allclose(r, 0.07 * 2**0.5 * np.array([[0.6, 0.8]]), rtol=0.02)


def test_vat_s_divergence_and_a_flat_network():
    p, q = jnp.log(jnp.array([[0.5, 0.5]])), jnp.log(jnp.array([[0.25, 0.75]]))
    assert vat.divergence(p, q) == pytest.approx(np.log(4 / 3) / 2, rel=1e-5)
    assert not vat.worst_step(lambda x: 0 * x, p, 0 * p, q, 0.1).any()


def test_fixmatch_divides_by_all_the_unlabeled_rows_and_matches_the_strong_view_alone():
    weak = [[0.5, 0.5], [0.02, 0.98], [0.9, 0.1]]
    strong = [[0.8, 0.2], [0.6, 0.4], [0.3, 0.7]]
    logits = jnp.log(jnp.stack([jnp.array(weak), jnp.array(strong)], axis=1).reshape(6, 2))
    method, state = methods.Match(Identity(), select.Confidence()), ((), jnp.full((2, 2), 0.5))

    def loss(logits):
        return method.loss(lambda keys, x: logits, state, KEY, batch_of(weak), END)[0]

    assert loss(logits) == pytest.approx(-np.log(0.5 * 0.8) / 2 - np.log(0.4) / 2, rel=1e-5)
    assert jax.grad(loss)(logits).any(axis=1).tolist() == [True, True, False, True, False, False]


def test_mutual_information_is_highest_for_agreeing_views_in_all_classes():
    sure, rows = jnp.array([[1.0, 0], [0, 1], [1, 0]]), jnp.array([True, True, False])
    assert match.mutual_information(sure, sure, rows) == pytest.approx(np.log(2))
    assert match.mutual_information(sure, sure, ~rows) == pytest.approx(0, abs=1e-6)
    assert match.mutual_information(sure, 0 * sure + 0.5, rows) < 1e-6


def test_freematch_s_fairness_term():
    average, probs = (
        jnp.array([[0.6, 0.4], [0.75, 0.25]]),
        jnp.array([[0.9, 0.1], [0.3, 0.7], [1, 0]]),
    )
    expected = np.log(0.6) / 3 + 2 * np.log(0.4) / 3
    assert match.unfairness(average, probs, jnp.array([1.0, 1, 0])) == pytest.approx(expected)
    assert match.unfairness(average, probs, jnp.zeros(3)) == 0
