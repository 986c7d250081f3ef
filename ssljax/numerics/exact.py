"""Matrix products in full float32. Accelerators otherwise round them to about three digits."""

from functools import partial

import jax.numpy as jnp
from jax import lax

einsum = partial(jnp.einsum, precision=lax.Precision.HIGHEST)
matmul = partial(jnp.matmul, precision=lax.Precision.HIGHEST)
