"""A network's first steps on the classes that a graph gives the unlabeled rows."""

from collections.abc import Mapping
from dataclasses import replace

import jax.numpy as jnp
from jax import Array

from ssljax.learners.gradient import Gradient
from ssljax.learners.learner import Learner, Plan, State
from ssljax.learners.propagation import Propagation
from ssljax.methods import BalancedMatch
from ssljax.models import Network
from ssljax.types import Batch, Data, Metrics, Selection, pytree, static


@pytree
class HeadStart:
    """`learner` takes the `teacher`'s classes as labels, for a falling share of each batch.

    A network misplaces a form that no label shows, such as a crossed 7, and then confirms its own
    mistake. A graph reaches that form through the rows in between, and the network mends the
    graph's errors, which are of another kind. A sudden handover would shake that form loose again.

    The graph gives each class about its share of the labels. So it teaches nothing where
    `BalancedMatch` finds that the unlabeled rows have other shares.

    The teacher's class for each row is kept in `State.selector`.

    Attributes:
        head_start: The part of the run after which the share is 0. With 0, no graph is built.
    """

    learner: Gradient
    teacher: Propagation
    head_start: float = static(0.4, high=1)

    def unused_settings(self) -> Mapping[str, str]:
        return {} if self.head_start else {"teacher": "head_start is 0"}

    @property
    def model(self) -> Network:
        return self.learner.model

    @property
    def plan(self) -> Plan:
        return self.learner.plan

    def init(self, key: Array, data: Data) -> State:
        state = self.learner.init(key, data)
        if not self.head_start:
            return replace(state, selector=data.labels)
        target = self.teacher.end_round(self.teacher.init(key, data), data)[0].variables["target"]
        taught = target.max(axis=1) > target.min(axis=1)
        if isinstance(self.learner.method, BalancedMatch):
            taught &= ~self.learner.method.shifted(state.method)
        return replace(state, selector=jnp.where(taught, target.argmax(axis=1), data.labels))

    def step(self, state: State, batch: Batch) -> tuple[State, Metrics]:
        # The batch is in random order, so its first rows are a fair sample.
        length = self.head_start * self.learner.round_steps
        first = state.step < length * (1 - jnp.arange(len(batch.x)) / len(batch.x))
        classes = jnp.where(first, state.selector[batch.index], batch.labels)
        known = Selection.of(classes, batch.target.shape[1])
        share = batch.labeled_share + jnp.mean(known.weight - batch.weight)
        batch = replace(batch, target=known.target, weight=known.weight, labeled_share=share)
        return self.learner.step(state, batch)

    def end_round(self, state: State, data: Data) -> tuple[State, Metrics]:
        return self.learner.end_round(state, data)

    def baseline(self, labeled_share: float) -> Learner:
        return self.learner.baseline(labeled_share)
