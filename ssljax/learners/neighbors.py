"""Nearest neighbors as a learner: it has nothing to descend on, and only remembers."""

from dataclasses import replace

from jax import Array

from ssljax.learners.learner import Batchless, Learner, State
from ssljax.models import NearestNeighbors
from ssljax.types import Data, Metrics, pytree


@pytree
class Neighbors(Batchless):
    """After each round, the selected rows vote."""

    model: NearestNeighbors

    def init(self, key: Array, data: Data) -> State:
        return State.start(key, data, self.model.init(key, data))

    def end_round(self, state: State, data: Data) -> tuple[State, Metrics]:
        return replace(state, variables=self.model.remember(state.variables, state.selection)), {}

    def baseline(self, labeled_share: float) -> Learner:
        return self
