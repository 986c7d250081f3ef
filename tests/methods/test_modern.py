"""Pseudo-Label, Mean Teacher and VAT on values worked out by hand."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import expit

from ssljax import methods
from ssljax.augment import Identity
from ssljax.methods import vat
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


def test_vat_adds_its_two_terms_times_w_max_to_the_labeled_rows_mean_cross_entropy():
    # The logits are (x, 0) with x = 0, so the worst step leaves the classes at 3 to 1 either way.
    class Line:
        def forward(self, variables, keys, x):
            return x * variables["params"], x

    forward = methods.Forward(Line(), {"params": jnp.array([1.0, 0])})
    batch = replace(batch_of([[0.5, 0.5]] * 4), x=jnp.zeros((4, 1)))
    loss, _ = methods.VAT(Identity(), radius=np.log(3)).loss(forward, (), KEY, batch, END)
    cross_entropy, divergence, entropy = np.log(2), np.log(4 / 3) / 2, np.log(2)
    expected = cross_entropy + 2 * (divergence + 0.06 * entropy)
    assert loss / batch.labeled_share == pytest.approx(expected, rel=1e-5)
