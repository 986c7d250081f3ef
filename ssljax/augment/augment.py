"""What an augmentation is."""

from typing import Protocol, Self

from jax import Array

from ssljax.types import pytree

# The streams of an example's key. Dropout layers draw from the same key, on streams below these.
AMOUNTS, FIELD, NOISE = 100, 101, 102


class Augment(Protocol):
    """A random transformation of one example.

    Example:
        >>> view = Handwriting()(jax.random.key(0), image)
    """

    def __call__(self, key: Array, x: Array) -> Array:
        """The view of `x` that `key` decides. It has the shape of `x`."""

    def scaled(self, factor: float) -> "Augment":
        """The same with its amounts times `factor`, for a weak view. Flips and shifts stay."""


@pytree
class Identity:
    """No augmentation.

    Example:
        >>> methods.Supervised(Identity())
    """

    def __call__(self, key: Array, x: Array) -> Array:
        return x

    def scaled(self, factor: float) -> Self:
        return self
