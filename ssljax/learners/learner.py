"""What a learner is, and the state that it carries."""

import dataclasses
from typing import Protocol, Self

import jax.numpy as jnp
from jax import Array

from ssljax.models import Model
from ssljax.types import Batch, Data, Metrics, PyTree, Selection, pytree


@pytree
class State:
    """Everything that changes during a run. A checkpoint is this pytree.

    Attributes:
        key: Never changes: each step folds its number into it.
        step: The steps taken.
        selection: The targets and weights from which batches are drawn.
        variables: All that the model needs to predict.
        optimizer, method, selector: What each of them remembers.
        companion: The parameters of the method's own network.
        average: A moving average of the parameters, if the learner keeps one.
    """

    key: Array
    step: Array
    selection: Selection
    variables: PyTree
    optimizer: PyTree = None
    method: PyTree = None
    selector: PyTree = None
    companion: PyTree = None
    average: PyTree = None

    @classmethod
    def start(cls, key: Array, data: Data, variables: PyTree, **memories: PyTree) -> Self:
        """At step 0, with the given labels selected."""
        return cls(key, jnp.zeros((), jnp.int32), data.given, variables, **memories)


@dataclasses.dataclass(frozen=True)
class Plan:
    """What a learner asks of the driver.

    Attributes:
        rounds: The most rounds.
        round_steps: The steps in each.
        labeled_batch: Rows a batch drawn in proportion to the selection's weight.
        unlabeled_batch: Rows a batch taken from shuffled passes over all rows, labeled or not.
        selects: Whether rounds label rows. The run then ends with a round that changes none.
        shares_features: Whether the baseline gets all the rows, to find the same features.
    """

    rounds: int
    round_steps: int
    labeled_batch: int
    unlabeled_batch: int
    selects: bool = False
    shares_features: bool = False


class Learner(Protocol):
    """Trains a model in rounds of steps. The four functions are pure."""

    @property
    def model(self) -> Model:
        """What `state.variables` belong to. It predicts, and it is what gets saved."""

    @property
    def plan(self) -> Plan: ...

    def init(self, key: Array, data: Data) -> State: ...

    def step(self, state: State, batch: Batch) -> tuple[State, Metrics]:
        """Learns from one batch, and adds 1 to `state.step`."""

    def end_round(self, state: State, data: Data) -> tuple[State, Metrics]:
        """Makes the variables ready to predict, and may choose new rows for the next round."""

    def baseline(self, labeled_share: float) -> "Learner":
        """This learner for the labeled rows alone. `labeled_share` is M/N in the full data."""


class Batchless:
    """For learners that see all the rows at once. A round is one empty step."""

    @property
    def plan(self) -> Plan:
        return Plan(rounds=1, round_steps=1, labeled_batch=1, unlabeled_batch=0)

    def step(self, state: State, batch: Batch) -> tuple[State, Metrics]:
        return dataclasses.replace(state, step=state.step + 1), {}
