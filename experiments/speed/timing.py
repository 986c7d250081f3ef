"""Times contenders in turn, so that a busy moment of the machine costs all of them alike."""

import statistics
import time
from collections.abc import Callable, Mapping

import jax
import jax.numpy as jnp

# Does some work, and returns how many units of it (steps, iterations or whole fits).
Work = Callable[[], int]

_SETTLE_SECONDS = 0.2


def race(contenders: Mapping[str, Work], repeats: int, warm_up: bool = True) -> dict[str, list]:
    """Seconds a unit for each contender and repeat. The warm-up takes the compilation."""
    seconds: dict[str, list] = {name: [] for name in contenders}
    for repeat in range(-warm_up, repeats):
        for name, work in contenders.items():
            time.sleep(_SETTLE_SECONDS)  # The last contender's idle threads spin for a while.
            start = time.perf_counter()
            units = work()
            if repeat >= 0:
                seconds[name].append((time.perf_counter() - start) / units)
    return seconds


def fastest(seconds: Mapping[str, list], prefix: str) -> str:
    """Of the contenders whose name starts with `prefix`, the one with the lowest median."""
    names = [name for name in seconds if name.startswith(prefix)]
    return min(names, key=lambda name: statistics.median(seconds[name]))


def ratio(numerators: list, denominators: list) -> str:
    """The median of the ratios of each repeat, and their range."""
    ratios = [a / b for a, b in zip(numerators, denominators, strict=True)]
    return f"{statistics.median(ratios):.2f}x ({min(ratios):.2f} to {max(ratios):.2f})"


def duration(seconds: list) -> str:
    median = statistics.median(seconds)
    return f"{median * 1e3:.3g} ms" if median < 1 else f"{median:.3g} s"


def matmul_rate() -> float:
    """The best float32 FLOP/s that JAX reaches on large square matrices."""
    size = 2048
    matrix, square = jnp.ones((size, size)), jax.jit(lambda a: a @ a)

    def work() -> int:
        square(matrix).block_until_ready()
        return 2 * size**3

    return 1 / min(race({"matmul": work}, repeats=10)["matmul"])
