"""The compiler options of a run's programs."""

from functools import partial

import jax

# XLA's CPU backend would hand convolutions to YNNPACK, which takes twice as long as its own kernel.
_YNNPACK = "LIBRARY_FUSION_TYPE_INDIVIDUAL_DOT,LIBRARY_FUSION_TYPE_REDUCE"
compiled = partial(jax.jit, compiler_options={"xla_cpu_experimental_ynn_fusion_type": _YNNPACK})
