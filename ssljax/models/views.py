"""Two models that each see their own part of a row."""

import re
from dataclasses import replace

import jax
import numpy as np
from jax import Array

from ssljax.models.model import Model
from ssljax.types import Data, InputError, PyTree, pytree, static

NAMES = ("first", "second")


@pytree
class Views:
    """Multiplies the class probabilities of two copies of `model`.

    Attributes:
        first_view, second_view: Columns of a table or pixel rows of an image, counted from 0, as
            in `0-9,15`. `half` is the first or the second half, and `rest` what the other leaves.
    """

    model: Model
    first_view: str = static("half")
    second_view: str = static("rest")

    @property
    def name(self) -> str:
        return self.model.name

    def init(self, key: Array, data: Data) -> PyTree:
        parts = zip(NAMES, jax.random.split(key), self.split_data(data), strict=True)
        return {name: self.model.init(own_key, part) for name, own_key, part in parts}

    def predict(self, variables: PyTree, x: Array) -> Array:
        parts = zip(NAMES, self.split(x), strict=True)
        first, second = (jax.nn.log_softmax(self.model.predict(variables[n], p)) for n, p in parts)
        return first + second

    def row_cost(self, variables: PyTree, row_size: int) -> int:
        return self.model.row_cost(variables["first"], row_size)

    def split(self, x: Array) -> list[Array]:
        return [x[:, index] for index in self.indices(x.shape[1])]

    def split_data(self, data: Data) -> list[Data]:
        def part(index: np.ndarray) -> Data:
            scaling = jax.tree.map(lambda a: a[index] if np.ndim(a) else a, data.scaling)
            return replace(data, x=data.x[:, index], scaling=scaling)

        return [part(index) for index in self.indices(data.x.shape[1])]

    def indices(self, size: int) -> list[np.ndarray]:
        """Each view's positions among `size`. It refuses views that overlap or are empty."""
        everything = np.arange(size)
        first = _parse(self.first_view, size, half=everything[: size // 2])
        second = _parse(self.second_view, size, half=everything[size // 2 :])
        if self.first_view == "rest":
            first = np.setdiff1d(everything, second)
        if self.second_view == "rest":
            second = np.setdiff1d(everything, first)
        for name, view in zip(NAMES, (first, second), strict=True):
            if not len(view):
                raise InputError(
                    f"{name}_view is empty. Give each view some of the {size} columns."
                )
        if len(shared := np.intersect1d(first, second)):
            raise InputError(
                f"The views overlap: both hold column {shared[0]}. Give each column to one of them."
            )
        return [first, second]


def _parse(text: str, size: int, half: np.ndarray) -> np.ndarray:
    """The positions that `text` names. `rest` names none by itself."""
    if text == "half":
        return half
    if text == "rest":
        return half[:0]
    chosen = np.zeros(size, bool)
    for item in filter(None, text.replace(" ", "").split(",")):
        match = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", item)
        if not match or not int(match[1]) <= int(match[2] or match[1]) < size:
            raise InputError(
                f"A view cannot hold {item!r}. List columns from 0 to {size - 1}, as in 0-3,7."
            )
        chosen[int(match[1]) : int(match[2] or match[1]) + 1] = True
    return np.flatnonzero(chosen)
