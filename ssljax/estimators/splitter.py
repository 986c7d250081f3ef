"""`LabeledKFold`."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import BaseCrossValidator

from ssljax.data import labels
from ssljax.data.groups import numbered
from ssljax.study import folds
from ssljax.types import UNLABELED, InputError


class LabeledKFold(BaseCrossValidator):
    """Cross-validation that tests on labeled rows only, so that any `scoring` works.

    Classes keep their shares, and rows that share one of the `groups` stay on one side. An
    unlabeled row is in every training fold, unless its group is tested.

    Args:
        n_splits: The number of folds.
        unlabeled: What marks an unlabeled row in `y`, besides None and NaN.
        stratify: Turn it off for regression, where -1 is a value and there are no classes.
        random_state: The seed.

    Example:
        >>> GridSearchCV(SemiSupervisedClassifier(), grid, scoring="roc_auc", cv=LabeledKFold())
    """

    def __init__(
        self,
        n_splits: int = 5,
        *,
        unlabeled: Any = UNLABELED,
        stratify: bool = True,
        random_state: int = 0,
    ) -> None:
        self.n_splits, self.unlabeled = n_splits, unlabeled
        self.stratify, self.random_state = stratify, random_state

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds."""
        return self.n_splits

    def split(
        self, X: Any, y: ArrayLike, groups: ArrayLike | None = None
    ) -> Iterator[tuple[NDArray, NDArray]]:
        """Yields the training rows and the test rows of each fold."""
        if self.n_splits < 2:
            raise InputError(f"n_splits must be at least 2, not {self.n_splits}.")
        cells = np.asarray(y, object).ravel()
        marker = self.unlabeled if self.stratify else None
        known = np.array([not labels.is_marker(cell, marker) for cell in cells], bool)
        strata = np.where(known, 0, UNLABELED)
        if self.stratify:
            strata[known] = np.unique(cells[known].tolist(), return_inverse=True)[1]
        rows = np.arange(len(cells))
        codes = rows if groups is None else numbered(groups)
        parts = folds.stratified_folds(strata, codes, self.n_splits, self.random_state)
        if len(parts) < self.n_splits:
            raise InputError(f"y has too few labels for {self.n_splits} folds. Lower n_splits.")
        for test in parts:
            yield np.flatnonzero(~np.isin(codes, codes[test])), np.sort(test)
