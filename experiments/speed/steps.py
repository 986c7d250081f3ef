"""Training steps of ssljax as timed work."""

from dataclasses import replace

import flax.linen as nn
import jax
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from speed.timing import Work
from ssljax.data.problem import Problem
from ssljax.learners import Gradient, Learner, State
from ssljax.models import Network, architectures, layers
from ssljax.numerics.cpu.compiler import compiled
from ssljax.run import batches, devices, programs
from ssljax.types import Data


class PlainPaperCNN(architectures.Architecture):
    """`paper_cnn` as one would write it from Flax's own layers."""

    def hidden(self, keys: Array | None, x: Array, dropout: ArrayLike) -> Array:
        for features in (32, 64):
            x = nn.max_pool(nn.relu(nn.Conv(features, (3, 3))(x)), (2, 2), (2, 2))
        x = nn.relu(nn.Dense(128)(x.reshape(len(x), -1)))
        return layers.dropout(keys, x, dropout, stream=0)


def driver_steps(learner: Learner, problem: Problem, steps: int) -> Work:
    """`steps` steps in one dispatch, as the training loop takes them."""
    learner, data = devices.place(learner), devices.place_problem(problem)
    state = programs.init(learner, np.uint32(0), data)
    sampler, block = programs.prepare(state), programs.block_steps(steps)

    def work() -> int:
        nonlocal state
        state, _ = jax.block_until_ready(
            programs.advance(learner, state, data, sampler, np.int32(steps), block)
        )
        return steps

    return work


def plain_flax_steps(learner: Learner, problem: Problem, steps: int) -> Work:
    """The same step on plain layers. A dispatch a step, since a loop would slow it further."""
    assert isinstance(learner, Gradient)
    plain = replace(learner, model=Network("plain", PlainPaperCNN, learner.model.dropout))
    data = problem.to_data(devices.place)
    state = jax.jit(plain.init)(jax.random.key(0), data)
    sampler = batches.sampler(state.selection)

    def step(state: State, data: Data) -> State:
        index = batches.rows(plain.plan, state.key, state.step, sampler)
        batch = batches.gather(plain.plan, index, state.selection, data, sampler)
        return plain.step(state, batch)[0]

    one_step = compiled(step, donate_argnums=0)

    def work() -> int:
        nonlocal state
        for _ in range(steps):
            state = one_step(state, data)
        jax.block_until_ready(state)
        return steps

    return work
