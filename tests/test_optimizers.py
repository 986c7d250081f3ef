import jax.numpy as jnp
import numpy as np
import optax
import pytest

from ssljax import optimizers, schedules


def after(optimizer, params, *gradients):
    state = optimizer.init(params)
    for gradient in gradients:
        updates, state = optimizer.update(gradient, state, params)
        params = optax.apply_updates(params, updates)
    return params


def test_sgd_has_nesterov_momentum_and_decays_kernels_only():
    params = {"kernel": jnp.full((1, 1), 2.0), "bias": jnp.full(1, 2.0)}
    ones = {"kernel": jnp.ones((1, 1)), "bias": jnp.ones(1)}
    moved = after(optimizers.sgd(0.1, 0.5, 0.25), params, ones, ones)
    # The bias moves by 0.1 · 1.5 and 0.1 · 1.75. The kernel's gradients are 1.5 and 1.44375.
    assert moved["bias"] == pytest.approx(1.675)
    assert moved["kernel"][0] == pytest.approx(2 - 0.225 - 0.1 * (1.5 * 1.44375 + 0.25 * 1.5))


def test_orthogonalizing_keeps_the_singular_vectors_and_evens_out_the_values():
    rng = np.random.default_rng(0)
    left, _, right = np.linalg.svd(rng.normal(size=(18, 4)), full_matrices=False)
    kernel = (left * [20, 5, 2, 1] @ right).reshape(3, 3, 2, 4)
    values = left.T @ np.array(optimizers.orthogonalize(jnp.array(kernel))).reshape(18, 4) @ right.T
    np.testing.assert_allclose(values, np.diag(np.diag(values)), atol=1e-4)
    assert ((np.diag(values) > 0.65) & (np.diag(values) < 1.25)).all()


def test_muon_rescales_hidden_kernels_and_treats_the_last_layer_as_sgd_does():
    params = {"hidden": {"kernel": 3 * jnp.eye(2)}, "logits": {"kernel": 3 * jnp.eye(2)}}
    gradient = {name: {"kernel": jnp.array([[0, 8.0], [8.0, 0]])} for name in params}
    moved = after(optimizers.muon(0.1, 0.5, 0.25), params, gradient)
    # Three turns of the polynomial take the singular value 1/√2 to 1.1006.
    np.testing.assert_allclose(moved["hidden"]["kernel"], [[1, -0.11006], [-0.11006, 1]], atol=1e-4)
    np.testing.assert_allclose(moved["logits"]["kernel"], [[2.925, -1.2], [-1.2, 2.925]], rtol=1e-6)


@pytest.mark.parametrize(("step", "expected"), [(0, 9), (8, 5), (10_000, 0.1)])
def test_a_moving_average_forgets_its_start_quickly(step, expected):
    average = optimizers.moving_average(0.0, 10.0, 0.99, jnp.array(step))
    assert average == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("name", "progress", "factor"),
    [("linear", 0.01, 0.5), ("linear", 0.75, 0.25), ("partial_cosine", 1.0, 0.19509)],
)
def test_learning_rate_schedules(name, progress, factor):
    assert schedules.SCHEDULES[name](jnp.array(progress)) == pytest.approx((factor, 0.9), rel=1e-4)
