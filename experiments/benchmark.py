"""Times each job beside its peer, in turn, and prints the ratio and its spread.

    pip install ".[peers]"
    python experiments/benchmark.py --data=mnist

If JAX has a GPU, it times the training steps there, and otherwise every job on the CPU. To time
the CPU of a machine with a GPU, set JAX_PLATFORMS=cpu. Use an idle machine.
"""

import importlib.util
import os
import statistics
import sys
from collections.abc import Callable
from dataclasses import replace

import jax
import numpy as np
from absl import flags

from harness import command
from speed import classical, scaling, steps, timing
from ssljax import recipes
from ssljax.data.problem import Problem
from ssljax.hyperparameters import require_choice
from ssljax.job import Job
from ssljax.numerics import pca
from ssljax.run import devices
from ssljax.types import InputError

_CPU_JOBS = ("paper_cnn", "mlp", "mixture", "logistic", "ensemble", "rows")
_GPU_JOBS = ("mlp", "paper_cnn", "wrn_28_2")
_DATA = flags.DEFINE_string("data", "mnist", "As for `ssljax train`.")
_ONLY = flags.DEFINE_multi_enum("only", None, sorted({*_CPU_JOBS, *_GPU_JOBS}), "The jobs to run.")
_REPEATS = flags.DEFINE_integer("repeats", 9, "Turns for each job; a third for long ones.", 1)

# The first leaves PyTorch room on a GPU. Without the others, glibc returns large blocks to the
# system, and PyTorch loses time to page faults. They are read at start-up, so the binary starts
# itself again with them.
_ENVIRONMENT = {
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    "MALLOC_MMAP_THRESHOLD_": str(2**31 - 1),
    "MALLOC_TRIM_THRESHOLD_": str(2**32),
}

# The multiply-adds of each layer's direct form, for one image. The first needs no input gradient.
_LAYERS = {
    "paper_cnn": (784 * 9 * 32, 196 * 288 * 64, 3136 * 128, 128 * 10),
    "mlp": (784 * 256, 256 * 256, 256 * 256, 256 * 10),
}


def _report(title: str, seconds: dict[str, list], peer: str, floor: float | None = None) -> None:
    print(f"\n{title}")
    for name, times in seconds.items():
        print(f"  {name:<22}{timing.duration(times)}")
    print(f"  against {peer}: {timing.ratio(seconds[peer], seconds['ssljax'])}")
    if floor:
        distance = statistics.median(seconds["ssljax"]) / floor
        print(f"  matmul limit: {timing.duration([floor])}; ssljax takes {distance:.2f}x that")


def _pi(model: str, count: int, problem: Problem, rate: float) -> None:
    from speed import torch_pi  # The other jobs run without PyTorch.

    learner = recipes.build(problem, recipes.Choices("pi", model, "paper"))
    contenders = {"ssljax": steps.driver_steps(learner, problem, count)}
    for name, compiled in (("PyTorch eager", False), ("PyTorch compiled", True)):
        contenders[name] = torch_pi.pi_steps(model, problem.x, problem.y, count, compiled)
    if model == "paper_cnn":
        contenders["plain Flax"] = steps.plain_flax_steps(learner, problem, count // 4)
    seconds = timing.race(contenders, _REPEATS.value)
    flops = 2 * 200 * (3 * sum(_LAYERS[model]) - _LAYERS[model][0])
    _report(f"Pi step, {model}", seconds, timing.fastest(seconds, "PyTorch"), flops / rate)
    if "plain Flax" in seconds:
        print(f"  against plain Flax: {timing.ratio(seconds['plain Flax'], seconds['ssljax'])}")


def _gpu_step(model: str, problem: Problem) -> None:
    from speed import torch_steps

    if model in _LAYERS:
        choices, count, peer = recipes.Choices("pi", model, "paper"), 1000, torch_steps.pi_steps
    else:
        choices, count = recipes.Choices("fixmatch", model, "usb"), 100
        # The time depends on the images' shape alone, which is CIFAR-10's.
        colored = np.pad(problem.x, ((0, 0), (2, 2), (2, 2), (0, 0))).repeat(3, axis=3)
        problem, peer = replace(problem, x=colored), torch_steps.fixmatch_steps
    contenders = {
        "ssljax": steps.driver_steps(recipes.build(problem, choices), problem, count),
        "PyTorch eager": peer(model, problem.x, problem.y, count // 10, best=False),
        "PyTorch at its best": peer(model, problem.x, problem.y, count // 2, best=True),
    }
    seconds = timing.race(contenders, _REPEATS.value)
    _report(f"{choices.method} step, {model}", seconds, timing.fastest(seconds, "PyTorch"))
    print(f"  against PyTorch eager: {timing.ratio(seconds['PyTorch eager'], seconds['ssljax'])}")


def _mixture(problem: Problem, rate: float) -> None:
    x = np.array(jax.jit(pca.embed, static_argnums=1)(problem.data, 40)[0])
    job = classical.Mixtures(x, iterations=10)
    job.ours()
    seconds = timing.race({"ssljax": job.ours, "scikit-learn": job.theirs}, _long_repeats(), False)
    flops = 2 * 2 * len(x) * classical.COMPONENTS * (41 * 42 // 2)
    _report(f"EM iteration, {len(x):,} x 40, 60 full", seconds, "scikit-learn", flops / rate)
    print("  log-likelihood: ssljax {:.4f}, scikit-learn {:.4f}".format(*job.log_likelihoods()))


def _logistic(problem: Problem) -> None:
    job, peer = classical.SelfTraining(problem), "scikit-learn warm"
    contenders = {"ssljax, compiling": job.ours_cold, "ssljax": job.ours, peer: job.theirs_warm}
    seconds = timing.race(contenders, _long_repeats(), warm_up=False)
    seconds |= timing.race({"scikit-learn default": job.theirs_default}, 1, warm_up=False)
    _report("Logistic self-training, a whole fit", seconds, peer)
    print(f"  compilation included: {timing.ratio(seconds[peer], seconds['ssljax, compiling'])}")
    job.score_baselines()
    for name, accuracy in job.accuracies.items():
        print(f"  test accuracy {accuracy:.2%}  {name}")


def _ensemble(problem: Problem) -> None:
    larger = replace(problem, x=np.tile(problem.x, (10, 1, 1, 1)), y=np.tile(problem.y, 10))
    learner = recipes.build(problem, recipes.Choices("temporal_ensembling", "mlp", "paper"))
    sizes = {f"{len(d.x):,} rows": steps.driver_steps(learner, d, 100) for d in (problem, larger)}
    small, large = timing.race(sizes, 3 * _REPEATS.value).values()
    print("\nTemporal-ensembling step, mlp, at ten times the rows")
    print(f"  {timing.duration(small)} to {timing.duration(large)}: {timing.ratio(large, small)}")


def _rows(problem: Problem) -> None:
    print("\n`ssljax train` at ten times the rows and steps, compilation excluded")
    scaling.ten_times_the_rows(problem.x, problem.truth)


def _long_repeats() -> int:
    return max(_REPEATS.value // 3, 1)


def main(_: flags.FlagValues) -> None:
    jax.config.update("jax_enable_compilation_cache", False)  # One job times the compilation.
    on_gpu = jax.default_backend() == "gpu"
    available = _GPU_JOBS if on_gpu else _CPU_JOBS
    names = _ONLY.value or available
    for name in names:
        require_choice(name, available, f"job for a {jax.default_backend().upper()}")
    if set(_GPU_JOBS) & set(names) and not importlib.util.find_spec("torch"):
        raise InputError('The training steps need PyTorch: pip install ".[peers]"')
    job = Job(data=_DATA.value, labels=600)
    problem = job.split(job.load())
    if problem.x.shape[1:] != (28, 28, 1) or problem.x_test is None:
        raise InputError("--data must be 28×28 gray images with a test set, such as mnist.")
    with devices.use(jax.devices()[:1]):
        rate = timing.matmul_rate()
        print(f"{jax.devices()[0].device_kind}, {os.cpu_count()} cores, {rate / 1e9:.0f} GFLOP/s")
        jobs: dict[str, Callable[[], None]] = {
            "paper_cnn": lambda: _pi("paper_cnn", 16, problem, rate),
            "mlp": lambda: _pi("mlp", 100, problem, rate),
            "mixture": lambda: _mixture(problem, rate),
            "logistic": lambda: _logistic(problem),
            "ensemble": lambda: _ensemble(problem),
            "rows": lambda: _rows(problem),
        }
        for name in names:
            if on_gpu:
                _gpu_step(name, problem)
            else:
                jobs[name]()


if __name__ == "__main__":
    if not _ENVIRONMENT.items() <= os.environ.items():
        os.execve(sys.executable, sys.orig_argv, os.environ | _ENVIRONMENT)
    command.start(main)
