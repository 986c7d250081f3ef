"""`SemiSupervisedRegressor`."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import column_or_1d

from ssljax.data import labels
from ssljax.data.tasks import Regression
from ssljax.estimators.estimator import Estimator, weights_of_labeled
from ssljax.types import InputError


class SemiSupervisedRegressor(RegressorMixin, Estimator):
    """Predicts a number. None or NaN in `y` marks an unlabeled row.

    Args:
        method: `laplacian` smooths along a graph of neighbors, and `pi` trains an MLP for
            consistency. `auto` blends the first with ridge regression, kernels and trees.
        encoder: As the field of `Job`. An array of images is embedded only if it names a model.
        settings: Those of the method, by short or full name.
        model, augment, steps, validate_every, on_record, initial_weights: As the fields of `Job`.
        tensorboard: A folder for TensorBoard's files.
        random_state: The seed.

    Attributes:
        transduction_: The given or predicted value of each training row.
        verdict_: `helped`, `hurt` or `inconclusive`, as a `Verdict` with its evidence.
        weights_: The share of each candidate in the prediction.

    Example:
        >>> SemiSupervisedRegressor().fit(x, y).predict(x_new)  # NaN in y: unlabeled
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        model: Any = None,
        augment: Any = "default",
        encoder: str = "auto",
        steps: int | None = None,
        settings: Mapping[str, Any] | None = None,
        initial_weights: Any = None,
        validate_every: int | None = None,
        on_record: Any = None,
        tensorboard: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.method, self.settings, self.random_state = method, settings, random_state
        self.model, self.augment, self.encoder, self.steps = model, augment, encoder, steps
        self.initial_weights, self.validate_every = initial_weights, validate_every
        self.on_record, self.tensorboard = on_record, tensorboard

    def fit(
        self, X: Any, y: ArrayLike, groups: ArrayLike | None = None, validation: Any = None
    ) -> Self:
        """Trains the method and its baseline.

        Args:
            X: An array, a sparse matrix or a DataFrame.
            y: A value for each row, or None or NaN.
            groups: Rows that share a value stay on one side of every split.
            validation: Other rows and their labels, `(X, y)`. `validate_every` and the verdict
                score them, and nothing trains on them.

        Returns:
            This estimator.
        """
        self._forget()
        values = _values(y)
        # Without a pretrained encoder, the pixels of an image are features like any others.
        self._flattens = self.encoder in ("auto", "none") and isinstance(X, np.ndarray)
        if isinstance(validation, tuple):
            validation = (self._flattened(validation[0]), *validation[1:])
        job = self._job(validation=validation, max_error=0)
        found = self._fit(job, self._flattened(X), groups, y=values, task=Regression.name)
        blend = {
            r["candidate"]: r["weight"] for r in found.predictor.history.records if r.get("weight")
        }
        self.weights_ = blend or {self.method: 1.0}
        self.transduction_ = np.where(
            np.isnan(values), found.problem.task.decide(found.outputs), values
        )
        return self

    def predict(self, X: Any) -> NDArray:
        """Predicts the value of each row.

        Args:
            X: Rows of the kind that `fit` was given.

        Returns:
            `float64[N]`.

        Example:
            >>> regressor.predict(x_new)
        """
        x = self._features(self._flattened(X))
        return self._predictor.predict(x)

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Scores the labeled rows only, so that a grid search can split any `y`.

        Args:
            X, y: As for `fit`.
            sample_weight: For each row.

        Returns:
            R².

        Example:
            >>> regressor.score(x_test, y_test)
        """
        values = _values(y)
        known = ~np.isnan(values)
        weights = weights_of_labeled(known, sample_weight)
        return float(r2_score(values[known], self.predict(X)[known], sample_weight=weights))

    def _flattened(self, X: Any) -> Any:
        flattens = getattr(self, "_flattens", False) and isinstance(X, np.ndarray) and X.shape[2:]
        return X.reshape(len(X), -1) if flattens else X


def _values(y: Any) -> NDArray:
    if y is None:
        raise InputError("This requires y to be passed, but the target y is None.")
    return labels.as_values(column_or_1d(np.asarray(y), warn=True), "y")
