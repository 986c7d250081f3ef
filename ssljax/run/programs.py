"""The compiled programs of a run. They take and return state and data in their stored form.

A learner is an argument like any other, so new seeds and traced hyperparameters compile nothing.
"""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array, lax

from ssljax import models
from ssljax.learners import Learner, State
from ssljax.numerics.cpu.compiler import compiled
from ssljax.run import batches, devices
from ssljax.types import Data, Metrics, PyTree, Scaling


@compiled
def init(learner: Learner, seed: Array, data: Data) -> State:
    data = devices.unpack(data)
    return devices.pack(learner.init(jax.random.key(seed), data), len(data.x))


@compiled
def prepare(state: State) -> batches.Sampler:
    """The sampler for a round. Every device searches it, so each has a copy: 4 bytes a row."""
    return devices.replicate(batches.sampler(devices.unpack(state.selection)))


@partial(compiled, donate_argnames="state")
def advance(
    learner: Learner, state: State, data: Data, sampler: batches.Sampler, count: Array
) -> tuple[State, Metrics]:
    """Takes `count` steps in one dispatch, and returns their mean metrics."""
    state, data = devices.unpack((state, data))

    @jax.jit
    def step(state: State) -> tuple[State, Metrics]:
        batch = batches.draw(learner.plan, state, data, sampler)
        return learner.step(state, devices.split_rows(batch))

    def accumulate(_: Array, carry: tuple[State, Metrics]) -> tuple[State, Metrics]:
        state, metrics = step(carry[0])
        return state, jax.tree.map(jnp.add, carry[1], metrics)

    zeros = jax.tree.map(jnp.zeros_like, jax.eval_shape(step, state)[1])
    state, totals = lax.fori_loop(0, count, accumulate, (state, zeros))
    means = jax.tree.map(lambda total: total / count, totals)
    return devices.pack(state, len(data.x)), devices.replicate(means)


@partial(compiled, donate_argnames="state")
def end_round(learner: Learner, state: State, data: Data) -> tuple[State, Metrics]:
    state, data = devices.unpack((state, data))
    return devices.pack(learner.end_round(state, data), len(data.x))


@compiled
def selected_labels(state: State) -> Array:
    """The class that each row trains on, or -1."""
    return devices.replicate(devices.unpack(state.selection).labels)


@compiled
def outputs(model: models.Model, variables: PyTree, scaling: Scaling, x: PyTree) -> Array:
    return devices.replicate(models.predict_all(model, *devices.unpack((variables, scaling, x))))
