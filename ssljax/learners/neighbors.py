"""Nearest neighbors as a learner: it has nothing to descend on, and only remembers."""

from dataclasses import replace

import jax.numpy as jnp
from jax import Array

from ssljax.learners.learner import Learner, Plan, State
from ssljax.models import NearestNeighbors
from ssljax.types import Batch, Data, Metrics, Selection, pytree


@pytree
class Neighbors:
    """A round is one empty step, after which the selected rows vote."""

    model: NearestNeighbors

    @property
    def plan(self) -> Plan:
        return Plan(rounds=1, round_steps=1, labeled_batch=1, unlabeled_batch=0)

    def init(self, key: Array, data: Data) -> State:
        selection = Selection.of(data.labels, data.num_classes)
        return State(key, jnp.zeros((), jnp.int32), selection, self.model.init(key, data))

    def step(self, state: State, batch: Batch) -> tuple[State, Metrics]:
        return replace(state, step=state.step + 1), {}

    def end_round(self, state: State, data: Data) -> State:
        return replace(state, variables=self.model.remember(state.variables, state.selection))

    def baseline(self, labeled_share: float) -> Learner:
        return self
