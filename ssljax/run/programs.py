"""The compiled programs of a run. They take and return state and data in their stored form.

A learner is an argument like any other, so new seeds and traced hyperparameters compile nothing.
"""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from ssljax.learners import Learner, State
from ssljax.numerics.cpu.compiler import compiled
from ssljax.numerics.streamed import is_streamed
from ssljax.run import batches, devices
from ssljax.types import Data, Metrics, PyTree

_LONGEST_BLOCK = 100


class Outcome(NamedTuple):
    """All that the host needs to know of a round's end.

    Attributes:
        finite: Whether all the variables are finite.
        labels_before, labels_after: The class that each row trains on, or -1.
    """

    finite: Array
    labels_before: Array
    labels_after: Array


@compiled
def init(learner: Learner, seed: Array, data: Data) -> State:
    data = devices.unpack(data)
    return devices.pack(learner.init(jax.random.key(seed), data), len(data.x))


@compiled
def prepare(state: State) -> batches.Sampler:
    """The sampler for a round. Every device searches it, so each has a copy: 4 bytes a row."""
    return devices.replicate(batches.sampler(devices.unpack(state.selection)))


def block_steps(count: int) -> int:
    """The length of `advance`'s blocks on this backend, if they are to make up `count` steps.

    A GPU reports to the host after each turn of a loop whose length is not fixed, and that takes
    as long as a small network's step. A CPU gains nothing, so one program serves it for any length.
    """
    return 1 if jax.default_backend() == "cpu" else math.gcd(count, _LONGEST_BLOCK)


@partial(compiled, donate_argnames="state", static_argnames="block")
def advance(
    learner: Learner,
    state: State,
    data: Data,
    sampler: batches.Sampler,
    count: Array,
    block: int = 1,
) -> tuple[State, Metrics]:
    """Takes `count` steps in one dispatch, and returns their mean metrics.

    The steps come in blocks of the fixed length `block`, which must divide `count`. The rows of a
    block's batches are drawn together, before its first step. They do not depend on `block`.
    Streamed rows are read together too, since each call to the host has a cost.
    """
    state, data = devices.unpack((state, data))
    plan, key, selection = learner.plan, state.key, state.selection

    def draw(first_step: Array) -> Array:
        steps = first_step + jnp.arange(block)
        return jax.vmap(lambda step: batches.rows(plan, key, step, sampler))(steps)

    def read(index: Array) -> Array | None:
        return data.x[index] if is_streamed(data.x) else None

    @jax.jit  # Then the step is traced once, for its shapes and for the loop.
    def step(state: State, index: Array, rows: Array | None) -> tuple[State, Metrics]:
        batch = batches.gather(plan, index, selection, data, sampler)
        if rows is not None:
            batch = replace(batch, x=data.scaling(rows))
        return learner.step(state, devices.split_rows(batch))

    def add_step(carry: tuple[State, Metrics], drawn: PyTree) -> tuple[tuple[State, Metrics], None]:
        state, metrics = step(carry[0], *drawn)
        return (state, jax.tree.map(jnp.add, carry[1], metrics)), None

    def add_block(_: Array, carry: tuple[State, Metrics]) -> tuple[State, Metrics]:
        index = draw(carry[0].step)
        return lax.scan(add_step, carry, (index, read(index)))[0]

    any_rows = jnp.zeros(plan.labeled_batch + plan.unlabeled_batch, jnp.int32)
    zeros = jax.tree.map(
        jnp.zeros_like, jax.eval_shape(step, state, any_rows, jax.eval_shape(read, any_rows))[1]
    )
    state, totals = lax.fori_loop(0, count // block, add_block, (state, zeros))
    means = jax.tree.map(lambda total: total / count, totals)
    return devices.pack(state, len(data.x)), devices.replicate(means)


@partial(compiled, donate_argnames="state")
def end_round(learner: Learner, state: State, data: Data) -> tuple[State, Metrics, Outcome]:
    old, data = devices.unpack((state, data))
    new, metrics = learner.end_round(old, data)
    finite = jnp.array([jnp.isfinite(x).all() for x in jax.tree.leaves(new.variables)]).all()
    outcome = Outcome(finite, old.selection.labels, new.selection.labels)
    new, outcome = devices.pack((new, outcome), len(data.x))
    return new, devices.replicate(metrics), outcome


@compiled
def variables_so_far(learner: Learner, state: State, data: Data) -> PyTree:
    """The variables as they would predict if the round ended now."""
    state, data = devices.unpack((state, data))
    return devices.replicate(learner.end_round(state, data)[0].variables)


@compiled
def selected_labels(state: State) -> Array:
    """The class that each row trains on, or -1."""
    return devices.replicate(devices.unpack(state.selection).labels)
