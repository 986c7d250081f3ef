"""What a method is, and how it sees the network."""

import dataclasses
from typing import Self

import jax
from jax import Array

from ssljax.augment import Augment
from ssljax.models import Network
from ssljax.numerics import noise
from ssljax.types import Batch, Data, Metrics, PyTree

# The loss, then the method's next state and figures to log.
Loss = tuple[Array, tuple[PyTree, Metrics]]


@dataclasses.dataclass(frozen=True)
class Forward:
    """The network in training mode. It takes a dropout key for each example, and the inputs.

    Attributes:
        companion: The parameters of the method's own network, if it has one.
    """

    model: Network
    variables: PyTree
    companion: PyTree = None

    def __call__(self, keys: Array, x: Array) -> Array:
        return self.with_hidden(keys, x)[0]

    def with_hidden(self, keys: Array, x: Array) -> tuple[Array, Array]:
        """The logits and the last hidden layer."""
        return self.model.forward(self.variables, keys, x)

    @property
    def params(self) -> PyTree:
        return self.variables["params"]

    def using(self, params: PyTree) -> Self:
        """The same network with other parameters."""
        return dataclasses.replace(self, variables={**self.variables, "params": params})


class Method:
    """The loss of one batch. It knows nothing of optimizers, data order or devices.

    A subclass is a `pytree`, defines `loss`, and declares its settings with `traced` or `static`.

    Example:
        >>> @pytree
        ... class Plain(Method):
        ...     augment: Augment
        ...
        ...     def loss(self, forward, state, key, batch, progress):
        ...         logits = forward(*augmented(self.augment, key, batch.x))
        ...         return losses.cross_entropy(logits, batch.target, batch.weight), (state, {})
    """

    def init(self, key: Array, forward: Forward, data: Data) -> PyTree:
        """Returns what the method remembers between steps."""
        return ()

    def init_companion(self, key: Array, forward: Forward, data: Data) -> PyTree:
        """Returns the parameters of a network that trains along, such as a decoder."""
        return None

    def loss(
        self, forward: Forward, state: PyTree, key: Array, batch: Batch, progress: Array
    ) -> Loss:
        """Computes the loss to differentiate.

        Args:
            forward: The network in training mode.
            state: What `init` or the last step returned.
            key: This step's own.
            batch: The rows, and the targets of those that have one.
            progress: How much of the run is done, from 0 to 1.

        Returns:
            The loss, and a pair of the next state and a dictionary of figures to log.
        """
        raise NotImplementedError

    def final_params(self, params: PyTree, state: PyTree) -> PyTree:
        """The parameters that predict in the end."""
        return params


def augmented(augment: Augment, key: Array, x: Array) -> tuple[Array, Array]:
    """Augments each example with a key of its own.

    Args:
        augment: The transformation of one example.
        key: It is split among the examples.
        x: A batch, `[B, ...]`.

    Returns:
        The keys and the augmented rows, which is what `Forward` takes.

    Example:
        >>> logits = forward(*augmented(self.augment, key, batch.x))
    """
    keys = noise.split(key, len(x))
    return keys, jax.vmap(augment)(keys, x)
