"""What a learner is, and the state that it carries."""

import dataclasses
from typing import Protocol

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
    """

    key: Array
    step: Array
    selection: Selection
    variables: PyTree
    optimizer: PyTree = None
    method: PyTree = None
    selector: PyTree = None


@dataclasses.dataclass(frozen=True)
class Plan:
    """What a learner asks of the driver.

    Attributes:
        rounds: The most rounds.
        round_steps: The steps in each.
        labeled_batch: Rows a batch drawn in proportion to the selection's weight.
        unlabeled_batch: Rows a batch taken from shuffled passes over all rows, labeled or not.
    """

    rounds: int
    round_steps: int
    labeled_batch: int
    unlabeled_batch: int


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

    def end_round(self, state: State, data: Data) -> State:
        """Makes the variables ready to predict, and may choose new rows for the next round."""

    def baseline(self, labeled_share: float) -> "Learner":
        """This learner for the labeled rows alone. `labeled_share` is M/N in the full data."""
