"""USB's forms of the older methods, on values worked out by hand."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ssljax import methods
from ssljax.augment import Identity
from ssljax.methods import Forward
from ssljax.types import Batch

KEY = jax.random.key(0)
HALFWAY_UP = jnp.array(0.2)


class Affine:
    def forward(self, variables, keys, x):
        return x * variables["params"][0] + variables["params"][1], x


def loss_of(method, x, scale=1.0, state=()):
    """The first of four rows has class 0, and the others have no label."""
    weight = jnp.array([1.0, 0, 0, 0])
    batch = Batch(x, weight[:, None] * jnp.array([1.0, 0]), weight, jnp.arange(4), 0.25)
    forward = Forward(Affine(), {"params": (jnp.array(scale), jnp.zeros(2))})
    return method.loss(forward, state, KEY, batch, HALFWAY_UP)[0]


def test_pseudo_label_averages_over_all_the_unlabeled_rows():
    probs = jnp.array([[0.98, 0.02], [0.04, 0.96], [0.9, 0.1], [0.5, 0.5]])
    loss = loss_of(methods.RampedPseudoLabel(Identity()), jnp.log(probs))
    assert loss == pytest.approx(-np.log(0.98) - 0.5 * np.log(0.96) / 3, rel=1e-4)


def test_mean_teacher_takes_the_squared_error_to_the_average_s_probabilities():
    teacher = (jnp.array(1.0), jnp.log(jnp.array([3.0, 1]))), jnp.array(10**8)
    method = methods.RampedMeanTeacher(Identity(), w_max=50.0, decay=1.0)
    loss = loss_of(method, jnp.zeros((4, 2)), state=teacher)
    assert loss == pytest.approx(np.log(2) + 25 * 0.25**2, rel=1e-4)


def test_pi_takes_no_gradient_through_its_target():
    def shift_by_key(key, x):
        return x + jax.random.normal(key, x.shape)

    def gradient(method, state):
        return jax.grad(lambda scale: loss_of(method, jnp.zeros((4, 2)), scale, state))(1.0)

    same_network = (jnp.array(1.0), jnp.zeros(2)), jnp.array(0)
    held_fixed = gradient(methods.RampedMeanTeacher(shift_by_key, w_max=10.0), same_network)
    assert gradient(methods.RampedPi(shift_by_key, w_max=10.0), ()) == pytest.approx(held_fixed)
    assert gradient(methods.RampedPi(shift_by_key, w_max=0.0), ()) != pytest.approx(held_fixed)


def test_vat_ramps_the_divergence_and_not_the_entropy():
    # The logits are (x, 0) with x = 0, so the worst step leaves the classes at 3 to 1 either way.
    loss = loss_of(methods.RampedVAT(Identity(), radius=np.log(3)), jnp.zeros((4, 1)), [1.0, 0])
    assert loss == pytest.approx(np.log(2) + 0.5 * np.log(4 / 3) / 2 + 0.06 * np.log(2), rel=1e-4)
