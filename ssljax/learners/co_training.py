"""Co-training (Blum and Mitchell 1998): two learners on two views label rows for each other."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import jax
from jax import Array

from ssljax import models
from ssljax.learners.learner import Learner, Plan, State
from ssljax.learners.self_training import SelfTraining
from ssljax.models.views import NAMES, Views
from ssljax.types import Batch, Data, Metrics, PyTree, pytree, static

# The parts of a state that each view has for itself.
_OWN = ("variables", "optimizer", "method", "companion")


@pytree
class Pair:
    """Trains a copy of `learner` on each view, from one selection. `Views` explains the fields."""

    learner: Learner
    first_view: str = static("half")
    second_view: str = static("rest")

    @property
    def model(self) -> Views:
        return Views(self.learner.model, self.first_view, self.second_view)

    @property
    def plan(self) -> Plan:
        return self.learner.plan

    def init(self, key: Array, data: Data) -> State:
        keys = jax.random.split(key)
        return _join(list(map(self.learner.init, keys, self.model.split_data(data))))

    def step(self, state: State, batch: Batch) -> tuple[State, Metrics]:
        batches = [replace(batch, x=x) for x in self.model.split(batch.x)]
        return _each(self.learner.step, state, batches)

    def end_round(self, state: State, data: Data) -> tuple[State, Metrics]:
        return _each(self.learner.end_round, state, self.model.split_data(data))

    def baseline(self, labeled_share: float) -> Learner:
        return replace(self, learner=self.learner.baseline(labeled_share))


@pytree
class CoTraining(SelfTraining):
    """Self-training of a `Pair`, in which each view proposes rows from what it alone sees."""

    learner: Pair

    def opinions(self, variables: PyTree, data: Data) -> list[Array]:
        views = self.learner.model
        return [
            models.predict_all(views.model, variables[name], part.scaling, part.x)
            for name, part in zip(NAMES, views.split_data(data), strict=True)
        ]


def _each(fn: Callable, state: State, inputs: Sequence[PyTree]) -> tuple[State, Metrics]:
    """Calls `fn` on each view's part of the state and its input, and averages the metrics."""
    states = [replace(state, **{f: getattr(state, f)[name] for f in _OWN}) for name in NAMES]
    (first, a), (second, b) = map(fn, states, inputs)
    return _join([first, second]), {name: (a[name] + b[name]) / 2 for name in a}


def _join(states: list[State]) -> State:
    own: PyTree = {f: {n: getattr(s, f) for n, s in zip(NAMES, states, strict=True)} for f in _OWN}
    return replace(states[0], **own)
