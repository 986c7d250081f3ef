import jax
import jax.numpy as jnp
import numpy as np

from ssljax.numerics.cpu.compiler import compiled


def test_a_sum_after_a_product_is_right_at_the_size_that_jax_0_10_2_miscompiles():
    x = np.random.default_rng(0).normal(size=(2**15 + 1, 3)).astype("f")
    squares = compiled(jax.vmap(lambda row: jnp.sum((jnp.eye(3) @ row) ** 2)))
    with jax.default_matmul_precision("highest"):
        np.testing.assert_allclose(squares(x), np.sum(x**2, axis=1), rtol=1e-4)
