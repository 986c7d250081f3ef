"""A user's scikit-learn classifier, where a model is expected."""

import dataclasses
from typing import Any

from jax import Array

from ssljax.models.tabular import FittedOnHost
from ssljax.types import PyTree


@dataclasses.dataclass(frozen=True)
class Hosted(FittedOnHost):
    """It is fitted and predicts on the host, and cannot be saved."""

    classifier: Any

    @property
    def name(self) -> str:
        return type(self.classifier).__name__

    def predict(self, variables: PyTree, x: Array) -> Array:
        raise NotImplementedError("A scikit-learn classifier cannot be traced.")
