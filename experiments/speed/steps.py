"""Training steps as timed work, in ssljax and in PyTorch."""

import ctypes
from dataclasses import replace

import jax
import numpy as np

from speed import inputs
from speed.timing import Case, Contenders, Work
from ssljax import recipes
from ssljax.data.problem import Problem
from ssljax.run import devices, programs

_CPU_STEPS = {"mlp": 100, "paper_cnn": 12}  # In a turn.


def pi(model: str, case: Case) -> Contenders:
    """The paper's Π step."""
    problem, on_gpu = inputs.problem(case), jax.default_backend() == "gpu"
    choices = recipes.Choices("pi", model, "paper")
    yield "ssljax", driver_steps(choices, problem, 1000 if on_gpu else _CPU_STEPS[model])

    from speed import torch_pi, torch_steps  # The other jobs run without PyTorch.

    if on_gpu:
        yield "PyTorch eager", torch_steps.pi_steps(model, problem.x, problem.y, 100, best=False)
        yield "PyTorch graph", torch_steps.pi_steps(model, problem.x, problem.y, 500, best=True)
        return
    # glibc would return large blocks to the system, and PyTorch would lose time to page faults.
    for option in (-1, -3):  # M_TRIM_THRESHOLD and M_MMAP_THRESHOLD.
        ctypes.CDLL(None).mallopt(option, 2**31 - 1)
    for mode in torch_pi.MODES:
        yield (
            f"PyTorch {mode}",
            torch_pi.pi_steps(model, problem.x, problem.y, _CPU_STEPS[model], mode),
        )


def fixmatch(model: str, case: Case) -> Contenders:
    """FixMatch's step under the USB protocol, which only a GPU takes in a benchmark's time."""
    if jax.default_backend() != "gpu":
        return
    from speed import torch_steps

    problem = inputs.problem(case)
    # The time depends on the images' shape alone, which is CIFAR-10's.
    x = np.pad(problem.x, ((0, 0), (2, 2), (2, 2), (0, 0))).repeat(3, axis=3)
    choices = recipes.Choices("fixmatch", model, "usb")
    yield "ssljax", driver_steps(choices, replace(problem, x=x), 100)
    yield "PyTorch eager", torch_steps.fixmatch_steps(model, x, problem.y, 10, best=False)
    yield "PyTorch graph", torch_steps.fixmatch_steps(model, x, problem.y, 50, best=True)


def ensemble(case: Case) -> Contenders:
    """Temporal ensembling remembers a target for every row, which must not slow its step."""
    choices = recipes.Choices("temporal_ensembling", "mlp", "paper")
    yield "ssljax", driver_steps(choices, inputs.problem(case), 100)


def driver_steps(choices: recipes.Choices, problem: Problem, steps: int) -> Work:
    """`steps` steps in one dispatch on one device, as the training loop takes them."""
    with devices.use(jax.devices()[:1]):
        learner = devices.place(recipes.build(problem, choices))
        data = devices.place_problem(problem)
        state = programs.init(learner, np.uint32(0), data)
        sampler, block = programs.prepare(state), programs.block_steps(steps)

    @devices.use(jax.devices()[:1])
    def work() -> int:
        nonlocal state
        state, _ = jax.block_until_ready(
            programs.advance(learner, state, data, sampler, np.int32(steps), block)
        )
        return steps

    return work
