"""A user's scikit-learn classifier, where a model is expected."""

import dataclasses
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ssljax.data.units import Units
from ssljax.models.tabular import FittedOnHost, Rows
from ssljax.types import InputError, PyTree


@dataclasses.dataclass(frozen=True)
class Hosted(FittedOnHost):
    """Its variables are a fitted clone of `classifier`, so it cannot be saved."""

    classifier: Any
    block_rows = 2**14  # A call to scikit-learn can cost milliseconds.

    @property
    def name(self) -> str:
        return type(self.classifier).__name__

    def inputs(self, units: Units, rows: NDArray) -> Rows:
        """The classifier takes the rows flat, and in the user's units."""
        return rows.reshape(len(rows), -1)

    def predict(self, variables: PyTree, x: Rows) -> Rows:
        return logits(variables, x)


def logits(fitted: Any, x: Any) -> NDArray:
    """A fitted classifier's scores, `[N, C]`."""
    if hasattr(fitted, "predict_proba"):
        return np.log(np.maximum(fitted.predict_proba(x), 1e-30))
    if not hasattr(fitted, "decision_function"):
        raise InputError(
            f"{type(fitted).__name__} has neither predict_proba nor decision_function, so it "
            "cannot say which rows it is sure of. Choose a classifier that has one."
        )
    scores = fitted.decision_function(x)
    return np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
