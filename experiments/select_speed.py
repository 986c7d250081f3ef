"""What selecting among 8 x 256 x 256 pixels of 20 classes costs, in CPU time, beside their softmax.

    python experiments/select_speed.py

Each selector returns its whole selection, whose targets are as large as the softmax's result.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np

from speed import timing
from ssljax import select

_PIXELS, _CLASSES, _REPEATS = (8, 256, 256), 20, 15


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    jax.block_until_ready(work())
    return time.process_time() - start


def main() -> None:
    rng = np.random.default_rng(0)
    logits = jnp.asarray(3 * rng.normal(size=(*_PIXELS, _CLASSES)), jnp.float32)
    labels = np.where(rng.random(_PIXELS) < 0.1, rng.integers(_CLASSES, size=_PIXELS), -1)
    plain = select.Evidence(jnp.asarray(labels, jnp.int32), logits)
    padded = replace(plain, valid=jnp.asarray(rng.random(_PIXELS) < 0.9))
    softmax = partial(jax.jit(jax.nn.softmax), logits)

    for selector in (select.Confidence(), select.SelfAdaptive(), select.SoftWeight()):
        for name, evidence in (("all valid", plain), ("padded", padded)):
            state = selector.init(jax.random.key(0), evidence)
            update = partial(jax.jit(selector.update), state, evidence)
            # They take turns, so that a busy moment costs both alike. The first turn compiles.
            turns = [(cpu_seconds(update), cpu_seconds(softmax)) for _ in range(1 + _REPEATS)]
            ours, theirs = map(list, zip(*turns[1:], strict=True))
            print(
                f"{type(selector).__name__}, {name}: {timing.duration(ours)}, "
                f"{timing.ratio(ours, theirs)} the softmax's {timing.duration(theirs)}"
            )


if __name__ == "__main__":
    main()
