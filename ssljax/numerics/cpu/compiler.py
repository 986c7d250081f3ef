"""The compiler options of a run's programs."""

from functools import partial

import jax

# XLA's CPU backend may hand only matrix products to YNNPACK. Its convolutions take twice as long as
# XLA's own, and in JAX 0.10.2 its sum after a product can be wrong (jax-ml/jax#39103).
_YNNPACK = "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT"
compiled = partial(jax.jit, compiler_options={"xla_cpu_experimental_ynn_fusion_type": _YNNPACK})
