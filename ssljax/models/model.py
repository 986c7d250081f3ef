"""What a model is."""

from typing import Protocol

import jax
from jax import Array

from ssljax.numerics import blocks
from ssljax.types import Data, PyTree, Scaling


class Model(Protocol):
    """A classifier's form, apart from its variables."""

    @property
    def name(self) -> str:
        """What `result.json` and a saved model call it."""

    def init(self, key: Array, data: Data) -> PyTree:
        """Returns the first variables, as nested dictionaries of arrays."""

    def predict(self, variables: PyTree, x: Array) -> Array:
        """Logits `[B, C]` in float32. Each row's depend on that row alone."""

    def row_cost(self, variables: PyTree, row_size: int) -> int:
        """About how many values the largest temporary holds for each row predicted."""


def predict_all(model: Model, variables: PyTree, scaling: Scaling, x: Array) -> Array:
    """Logits for any number of stored rows, computed in blocks, and in full float32 anywhere."""
    size = blocks.block_size(model.row_cost(variables, x[0].size))
    with jax.default_matmul_precision(None if jax.default_backend() == "cpu" else "highest"):
        return blocks.map_rows(lambda rows: model.predict(variables, scaling(rows)), x, size)
