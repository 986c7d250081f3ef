"""The S3VM, the autoencoder, the GAN and regression against their formulas."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ssljax import methods, models
from ssljax.augment import Identity
from ssljax.methods import gan, s3vm
from ssljax.types import Batch, Data, Scaling

KEY = jax.random.key(0)
DATA = Data(jax.random.normal(KEY, (8, 3)), jnp.array([0, 1] + [-1] * 6), Scaling(0.0, 1.0), 2)
BATCH = Batch(DATA.x, DATA.given.target, DATA.given.weight, jnp.arange(8), 0.25)


def gradients(method, progress=0.9):
    """A function from a metric's name, or `loss`, to its gradients for network and companion."""
    model = models.MODELS["mlp"]
    variables = model.init(KEY, DATA)
    companion = method.init_companion(KEY, methods.Forward(model, variables), DATA)

    def term(name, variables, companion):
        forward = methods.Forward(model, variables, companion)
        loss, (_, metrics) = method.loss(forward, None, KEY, BATCH, progress)
        return (metrics | {"loss": loss})[name]

    grad = jax.jit(jax.grad(term, (1, 2)), static_argnums=0)
    return lambda name: [
        any(g.any() for g in jax.tree.leaves(p)) for p in grad(name, variables, companion)
    ]


def test_the_s3vm_loss():
    f = jnp.array([[0.5, -2.0], [0.25, -3.0]])
    assert s3vm.hinge(f, jnp.array([[1, 0], [0, 1]])).tolist() == [0.5, 1.25 + 4]
    assert s3vm.hat(f).tolist() == [0.5, 0.75]
    batch = Batch(3 * f, jnp.array([[1.0, 0], [0, 0]]), jnp.array([1.0, 0]), jnp.arange(2), 0.5)
    method = methods.S3VM(Identity(), hat_weight=2.0, balance=4.0)
    loss, _ = method.loss(lambda keys, x: x, jnp.array([0.5, 0.5]), KEY, batch, jnp.array(0.9))
    assert loss == pytest.approx(0.5 + 2 * 0.75 + 4 * (0.125**2 + 0.5**2))


def test_the_discriminator_s_loss_is_a_cross_entropy_over_one_more_class():
    real, fake = jnp.log(jnp.array([[1.0, 2.0]])), jnp.log(jnp.array([[0.5, 0.5]]))
    assert gan.real_or_fake(real, fake) == pytest.approx(-np.log(3 / 4) - np.log(1 / 2))
    assert gan.feature_matching(jnp.array([[0.0, 2], [2, 2]]), jnp.array([[1.0, 5]])) == 4.5


def test_discriminator_and_generator_each_follow_their_own_loss():
    moved = gradients(methods.GAN(Identity(), fake_batch=4))
    assert [moved("discriminator"), moved("generator")] == [[True, False], [False, True]]


@pytest.mark.parametrize(("progress", "decoder_learns"), [(0.1, True), (0.9, False)])
def test_the_autoencoder_pretrains_and_then_fine_tunes(progress, decoder_learns):
    assert gradients(methods.Autoencoder(Identity()), progress)("loss") == [True, decoder_learns]


def test_the_regression_loss():
    batch = Batch(jnp.array([[1.0], [3]]), jnp.array([[2.0], [0]]), jnp.array([1.0, 0]), None, 0.5)
    method = methods.PiRegression(lambda key, x: x + 0.5, w_max=4.0)
    assert method.loss(lambda keys, x: x, (), KEY, batch, jnp.array(0.9))[0] == 1 / 2 + 2 * 0.25
