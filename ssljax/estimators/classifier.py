"""`SemiSupervisedClassifier`."""

import warnings
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, column_or_1d

from ssljax.data import labels
from ssljax.data.dataset import Dataset
from ssljax.estimators.inputs import Estimator, weights_of_labeled
from ssljax.job import DEFAULT_MAX_ERROR, Job
from ssljax.run import devices
from ssljax.types import UNLABELED, InputError


class SemiSupervisedClassifier(ClassifierMixin, Estimator):
    """Learns from labeled and unlabeled rows, and says whether the unlabeled ones helped.

    Args:
        method, preset, augment, steps, max_error: As the flags of `ssljax train`.
        model: A name, a Linen module or, for self-training, a scikit-learn classifier.
        optimizer: An Optax optimizer, in place of AdamW.
        settings: Hyperparameters, as `--set` gives them.
        baseline: Whether to train the baseline that the verdict needs.
        unlabeled: What marks an unlabeled row in `y`, besides None and NaN.
        random_state: The seed.

    Attributes:
        classes_: The labels, sorted.
        transduction_: The given or predicted label of each training row.
        trusted_: Which of those are given, or within `max_error`.
        verdict_: `helped`, `hurt` or `inconclusive`, as a `Verdict` with its evidence.

    Example:
        >>> clf = SemiSupervisedClassifier(random_state=0).fit(x, y)  # -1: unlabeled
        >>> clf.predict(x_new), clf.verdict_.sentence
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        model: Any = None,
        optimizer: Any = None,
        preset: str = "default",
        augment: str = "default",
        steps: int | None = None,
        settings: Mapping[str, Any] | None = None,
        baseline: bool = True,
        max_error: float | None = DEFAULT_MAX_ERROR,
        unlabeled: Any = UNLABELED,
        random_state: Any = 0,
    ) -> None:
        self.method, self.model, self.optimizer, self.preset = method, model, optimizer, preset
        self.augment, self.steps, self.settings, self.baseline = augment, steps, settings, baseline
        self.max_error, self.unlabeled, self.random_state = max_error, unlabeled, random_state

    def fit(self, X: Any, y: ArrayLike) -> Self:
        x, words = self._fit_rows(X, counts=self.model == "naive_bayes")
        given, known = self._labels(y)
        check_consistent_length(x, known)
        self.classes_, codes = np.unique(given, return_inverse=True)
        advice = f"{self.unlabeled!r} marks an unlabeled row, and unlabeled= changes the marker."
        labels.require_enough(self.classes_.tolist(), "y", advice)
        index = np.full(len(x), UNLABELED, np.int32)
        index[known] = codes

        flags = self.get_params(deep=False) | {"settings": self.settings or {}}
        del flags["unlabeled"], flags["random_state"]
        job = Job(**flags, seed=self._seed())
        problem = job.pose(Dataset(x, index, names=self.classes_.tolist(), words=words))
        with devices.use():
            found = job.conduct(problem, own=False, folder=None)
        for sentence in found.warnings:
            warnings.warn(sentence, stacklevel=2)
        self._predictor, self.verdict_ = found.run.predictor, found.verdict
        self.transduction_ = self.classes_[np.where(known, index, found.logits.argmax(axis=1))]
        self.trusted_ = known | self._predictor.trusts(found.logits)
        return self

    def predict_proba(self, X: Any) -> NDArray:
        """`[N, C]`, in the float32 that the models compute in."""
        rows = self._rows(X)
        return self._predictor.probabilities(rows)

    def predict(self, X: Any) -> NDArray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy on the labeled rows, so that a grid search can split any `y`."""
        given, known = self._labels(y)
        weights = weights_of_labeled(known, sample_weight)
        return float(np.average(self.predict(X)[known] == given, weights=weights))

    def _labels(self, y: Any) -> tuple[NDArray, NDArray]:
        """The given labels in their own type, and which rows have them."""
        if y is None:
            raise InputError("This requires y to be passed, but the target y is None.")
        typed = isinstance(getattr(y, "dtype", None), np.dtype)
        cells = column_or_1d(np.asarray(y, None if typed else object), warn=True)
        if self.unlabeled == UNLABELED:
            labels.require_unwrapped(cells)
        known = np.array(
            [not labels.is_marker(cell, self.unlabeled) for cell in cells.tolist()], bool
        )
        given = np.array(cells[known].tolist()) if cells.dtype == object else cells[known]
        check_classification_targets(given)
        return given, known
