"""What a candidate is, and what fitting it gives."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ssljax.models import Model
from ssljax.types import UNLABELED, PyTree, static

LOGIT_RANGE = 8  # Kernels and graphs are fitted to probabilities, and must give logits.
_BLOCK_VALUES = 2**23


@dataclasses.dataclass(frozen=True)
class Settings:
    """What a user may change about the candidates.

    Attributes:
        trees: The most in a forest. The forests for classes have a third as many each.
        graph_neighbors, sharpness: Of the graphs, as in `numerics.graph.build`.
        dims: The principal axes in which a graph joins rows of over 64 columns, or 0 for all.
        smoothness: The weight of the graph in regression.
    """

    trees: int = static(300, low=1)
    graph_neighbors: int = static(7, low=1)
    sharpness: float = static(4.0, high=20)
    dims: int = static(40)
    smoothness: float = static(0.1, low=1e-6)


@dataclasses.dataclass(frozen=True)
class Member:
    """A fitted candidate, in the form in which it is saved: a model of `models.tabular`."""

    model: Model
    variables: PyTree

    @classmethod
    def of(cls, model: Model, **variables: Any) -> "Member":
        """Stores the `variables` as float32."""
        return cls(model, {name: np.asarray(v, np.float32) for name, v in variables.items()})

    def outputs(self, x: NDArray) -> NDArray:
        """The logits `[N, C]` of scaled rows, or their values `[N, 1]`. Nothing is compiled."""
        cost = len(x) * self.model.row_cost(self.variables, x.shape[1])
        blocks: list[Any] = np.array_split(x, cost // _BLOCK_VALUES + 1)
        outputs = [self.model.predict(self.variables, rows) for rows in blocks]
        return np.concatenate(outputs, dtype=np.float32)


# Takes scaled rows and their labels: class indices, or standardized values.
Fit = Callable[[NDArray, NDArray], Member]
# Is made for certain rows, so that the folds share whatever needs no labels. It takes their labels,
# with -1 or NaN for an unlabeled row.
Candidate = Callable[[NDArray], Member]


def one_hot(y: NDArray) -> NDArray:
    """`[N, C]`, with zeros for an unlabeled row. Every class must have a label."""
    return (y[:, None] == np.arange(y.max() + 1)).astype(np.float32)


def as_logits(probs: NDArray) -> NDArray:
    """Centers and stretches probabilities `[N, C]`, so that a least-squares fit gives logits."""
    return LOGIT_RANGE * (probs - 1 / probs.shape[1])


def is_labeled(y: NDArray) -> NDArray:
    """Which rows have a class or a value, `bool[N]`."""
    return y != UNLABELED if np.issubdtype(y.dtype, np.integer) else ~np.isnan(y)
