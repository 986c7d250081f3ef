"""A user's own function as an augmentation."""

import dataclasses
from collections.abc import Callable
from typing import Any, Self

import jax
from jax import Array, lax

from ssljax.augment.augment import Augment, Identity
from ssljax.types import InputError, fixed, pytree

Function = Callable[[Array, Array], Array]


@pytree
class OwnAugment:
    """Calls `strong(key, x)`, and `weak(key, x)` where a method asks for any weaker view."""

    weak: Function = fixed(Identity())
    strong: Function = fixed(Identity())
    strength: float = 1.0

    def __call__(self, key: Array, x: Array) -> Array:
        def view(function: Function) -> Callable[[], Array]:
            return lambda: function(key, x).astype(x.dtype)

        return lax.cond(self.strength < 1, view(self.weak), view(self.strong))

    def scaled(self, factor: float) -> Self:
        return dataclasses.replace(self, strength=factor * self.strength)


def adopt(choice: Any, row: jax.ShapeDtypeStruct) -> Augment:
    """Checks a user's augmentation, and returns it as an `Augment`.

    Args:
        choice: An `Augment`, a function, or a pair of a weak and a strong function.
        row: The form of a scaled row, on which each function is tried.
    """
    functions = list(choice) if isinstance(choice, tuple | list) else [Identity(), choice]
    if len(functions) != 2 or not all(map(callable, functions)):
        raise InputError(
            f"`augment` takes a name, a function of a key and a row, or a pair of a weak and a "
            f"strong such function, and not {choice!r:.80}."
        )
    for function in functions:
        try:
            view = jax.eval_shape(lambda x, f=function: f(jax.random.key(0), x), row)
        except Exception as error:  # The user's function may raise anything.
            cause = f"{type(error).__name__}: {error}".splitlines()[0]
            raise InputError(
                f"`augment` failed on a key and one row of shape {row.shape}. Write it as "
                f"f(key, x), with jax.numpy and jax.random. ({cause})"
            ) from error
        if getattr(view, "shape", None) != row.shape:
            raise InputError(
                f"`augment` must return one array with the shape of a row, {row.shape}, and not "
                f"{jax.tree.map(lambda leaf: leaf.shape, view)}."
            )
    weak, strong = functions
    return choice if hasattr(choice, "scaled") else OwnAugment(weak=weak, strong=strong)
