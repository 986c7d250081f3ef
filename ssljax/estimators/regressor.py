"""`SemiSupervisedRegressor`."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_consistent_length, column_or_1d

from ssljax.data import labels
from ssljax.estimators.inputs import Estimator, weights_of_labeled
from ssljax.run import devices
from ssljax.study.regression import Regression
from ssljax.types import InputError


class SemiSupervisedRegressor(RegressorMixin, Estimator):
    """Predicts a number. None or NaN in `y` marks an unlabeled row.

    Args:
        method: `laplacian` smooths along a graph of neighbors, and `pi` trains an MLP for
            consistency. `auto` blends the first with ridge regression and extra trees.
        settings: Hyperparameters of `laplacian` or `pi`.
        random_state: The seed.

    Attributes:
        transduction_: The given or predicted value of each training row.
        verdict_: `helped`, `hurt` or `inconclusive`, as a `Verdict` with its evidence.
        weights_: The share of each candidate in the prediction.
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        settings: Mapping[str, Any] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.method, self.settings, self.random_state = method, settings, random_state

    def fit(self, X: Any, y: ArrayLike) -> Self:
        (x, words), values = self._fit_rows(X), _values(y)
        check_consistent_length(x, values)
        known = ~np.isnan(values)
        if known.sum() < 2:
            raise InputError(f"y has a value for {known.sum()} sample(s). Give at least two.")
        with devices.use():
            self._fitted = Regression(
                x.reshape(len(x), -1),
                values,
                words,
                self.method,
                self.settings or {},
                self._seed(),
            )
        self.verdict_, self.weights_ = self._fitted.verdict, self._fitted.weights
        self.transduction_ = np.where(known, values, self._fitted.predict(x.reshape(len(x), -1)))
        return self

    def predict(self, X: Any) -> NDArray:
        x = self._rows(X)
        return self._fitted.predict(x.reshape(len(x), -1))

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """R² on the labeled rows, so that a grid search can split any `y`."""
        values = _values(y)
        known = ~np.isnan(values)
        weights = weights_of_labeled(known, sample_weight)
        return float(r2_score(values[known], self.predict(X)[known], sample_weight=weights))


def _values(y: Any) -> NDArray:
    if y is None:
        raise InputError("This requires y to be passed, but the target y is None.")
    cells = column_or_1d(np.asarray(y), warn=True).tolist()
    values = np.array([np.nan if labels.is_marker(cell, None) else cell for cell in cells], float)
    if np.isinf(values).any():
        raise InputError("y contains infinity. Mark an unknown value with NaN.")
    return values
