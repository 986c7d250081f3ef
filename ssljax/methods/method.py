"""What a method is."""

from collections.abc import Callable
from typing import Protocol

from jax import Array

from ssljax.types import Batch, Metrics, PyTree

# The network in training mode: one dropout key for each example `[B]` and the inputs, to logits.
Forward = Callable[[Array, Array], Array]


class Method(Protocol):
    """The loss of one batch. It knows nothing of optimizers, data order or devices."""

    def init(self, num_rows: int, num_classes: int) -> PyTree:
        """Returns what the method remembers between steps."""

    def loss(
        self, forward: Forward, state: PyTree, key: Array, batch: Batch, progress: Array
    ) -> tuple[Array, tuple[PyTree, Metrics]]:
        """Returns the loss, the next state and figures to log. `progress` runs from 0 to 1."""
