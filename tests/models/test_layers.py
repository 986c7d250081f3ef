import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ssljax.models import layers
from ssljax.numerics import blocks
from ssljax.numerics.cpu import conv as cpu_conv
from ssljax.numerics.cpu import winograd


def random(*shape):
    return jnp.array(np.random.default_rng(shape).normal(size=shape), jnp.float32)


def assert_same_values_and_gradients(fast, plain, *arguments):
    def evaluate(fn):
        y, pull_back = jax.vjp(fn, *arguments)
        return y, *pull_back(random(*y.shape))

    with jax.default_matmul_precision("highest"):
        results = [jax.jit(evaluate, static_argnums=0)(fn) for fn in (fast, plain)]
    for ours, expected in zip(*results, strict=True):
        np.testing.assert_allclose(ours, expected, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(("size", "stride"), [(3, 1), (3, 2), (5, 2)])
def test_the_cpu_convolution_is_flax_s(size, stride, channels):
    layer = nn.Conv(4, (size, size), stride, padding=size // 2, use_bias=False)
    assert_same_values_and_gradients(
        lambda x, kernel: cpu_conv.conv(x, kernel, stride),
        lambda x, kernel: layer.apply({"params": {"kernel": kernel}}, x),
        random(2, 7, 8, channels),
        random(size, size, channels, 4),
    )


@pytest.mark.parametrize("shape", [(7, 6, 6, 1), (7, 5, 6, 3), (7, 6, 7, 8)])
def test_the_fused_convolution_and_pool_are_flax_s(shape, monkeypatch):
    monkeypatch.setattr(blocks, "block_size", lambda _: 3)  # Three blocks, the last overlapping.

    def plain(x, kernel, bias):
        y = nn.Conv(4, (3, 3)).apply({"params": {"kernel": kernel, "bias": bias}}, x)
        return nn.max_pool(nn.relu(y), (2, 2), (2, 2))

    arguments = random(*shape), random(3, 3, shape[-1], 4), random(4)
    assert_same_values_and_gradients(winograd.conv_pool_relu, plain, *arguments)


def test_a_blank_image_passes_no_gradient_through_the_relu():
    def total(bias):
        return winograd.conv_pool_relu(jnp.zeros((1, 4, 4, 1)), random(3, 3, 1, 2), bias).sum()

    assert jax.jit(jax.grad(total))(jnp.zeros(2)).tolist() == [0, 0]


def test_each_example_s_dropout_comes_from_its_own_key():
    keys, x = jax.random.split(jax.random.key(0), 4), jnp.ones((4, 2000))
    y = layers.dropout(keys, x, 0.75, stream=0)
    assert np.unique(y).tolist() == [0, 4]
    assert y.mean() == pytest.approx(1, abs=0.06)
    np.testing.assert_array_equal(layers.dropout(keys[2:], x[2:], 0.75, stream=0), y[2:])
    assert (y[0] != y[1]).any()
    assert (layers.dropout(keys, x, 0.75, stream=1) != y).any()


@pytest.mark.parametrize("ties", [False, True])
def test_the_max_pool_is_flax_s(ties):
    x = jnp.sign(random(2, 7, 6, 3)) if ties else random(2, 7, 6, 3)
    assert_same_values_and_gradients(layers.max_pool, lambda x: nn.max_pool(x, (2, 2), (2, 2)), x)


def test_a_convolution_that_starts_near_the_identity_copies_its_channels():
    x, layer = random(2, 5, 5, 3), layers.Conv(5, 3, 1, False, kernel_init=layers.near_identity)
    y, _ = jax.jit(layer.init_with_output)(jax.random.key(0), x)
    np.testing.assert_allclose(y[..., :3], x, atol=1e-6)
    assert y[..., 3:].std() > 0.2
