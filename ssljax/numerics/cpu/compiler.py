"""The compiler options of a run's programs."""

from functools import partial

import jax

_OPTIONS = {
    # XLA's CPU backend may hand only matrix products to YNNPACK. Its convolutions take twice as
    # long as XLA's own, and in JAX 0.10.2 its sum after a product can be wrong (jax-ml/jax#39103).
    "xla_cpu_experimental_ynn_fusion_type": "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT",
    # XLA's default is 256 bits. A CPU without wider vectors uses the widest that it has.
    "xla_cpu_prefer_vector_width": 512,
}
compiled = partial(jax.jit, compiler_options=_OPTIONS)
