"""`SemiSupervisedClassifier`."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from ssljax.data import labels
from ssljax.data.tasks import Classification
from ssljax.estimators.estimator import Estimator, weights_of_labeled
from ssljax.job import DEFAULT_MAX_ERROR
from ssljax.report import predictions
from ssljax.study import suspects
from ssljax.types import UNLABELED, InputError


class SemiSupervisedClassifier(ClassifierMixin, Estimator):
    """Learns from labeled and unlabeled rows, and says whether the unlabeled ones helped.

    Args:
        method, metric, preset, augment, kind, encoder, finetune, steps: As the fields of `Job`.
        max_error: The most error among the trusted predictions. None trusts no prediction, and
            skips the search for wrong labels.
        model: A name, a Linen module, a pair `(init, apply)` or, for self-training, a
            scikit-learn classifier.
        optimizer: An Optax optimizer, in place of AdamW.
        settings: By short or full name, such as `{"model.dropout": 0.2}`.
        baseline: Whether to train the baseline that the verdict needs.
        unlabeled: What marks an unlabeled row in `y`, besides None and NaN.
        validate_every, on_record, initial_weights: As the fields of `Job`.
        tensorboard: A folder for TensorBoard's files.
        random_state: The seed.

    Attributes:
        classes_: The labels, sorted.
        metric_: The metric that was asked for, or that `auto` chose.
        transduction_: The given or predicted label of each training row.
        trusted_: The predictions among those that are within `max_error`, and the given labels that
            the model does not contradict and that are not suspect, as in `predictions.csv`.
        verdict_: `helped`, `hurt` or `inconclusive`, as a `Verdict` with its evidence.

    Example:
        >>> clf = SemiSupervisedClassifier(random_state=0).fit(x, y)  # -1: unlabeled
        >>> clf.predict(x_new), clf.verdict_.sentence
    """

    def __init__(
        self,
        method: str = "auto",
        *,
        metric: str = "auto",
        model: Any = None,
        optimizer: Any = None,
        preset: str = "default",
        augment: Any = "default",
        kind: str = "auto",
        encoder: str = "auto",
        finetune: int = 0,
        steps: int | None = None,
        settings: Mapping[str, Any] | None = None,
        baseline: bool = True,
        max_error: float | None = DEFAULT_MAX_ERROR,
        unlabeled: Any = UNLABELED,
        initial_weights: Any = None,
        validate_every: int | None = None,
        on_record: Any = None,
        tensorboard: Any = None,
        random_state: Any = 0,
    ) -> None:
        self.method, self.model, self.optimizer, self.preset = method, model, optimizer, preset
        self.augment, self.steps, self.settings, self.baseline = augment, steps, settings, baseline
        self.kind, self.encoder, self.finetune, self.metric = kind, encoder, finetune, metric
        self.max_error, self.unlabeled, self.random_state = max_error, unlabeled, random_state
        self.initial_weights, self.validate_every = initial_weights, validate_every
        self.on_record, self.tensorboard = on_record, tensorboard

    def fit(
        self, X: Any, y: ArrayLike, groups: ArrayLike | None = None, validation: Any = None
    ) -> Self:
        """Trains the method and its baseline.

        Args:
            X: An array of vectors or images, a sparse matrix, a DataFrame, or a list of texts, of
                images or of paths.
            y: A label for each row, or the marker of an unlabeled one.
            groups: Rows that share a value stay on one side of every split.
            validation: Other rows and their labels, `(X, y)`. `validate_every` and the verdict
                score them, and nothing trains on them.

        Returns:
            This estimator.
        """
        self._forget()
        given, known = self._labels(y)
        classes, codes = np.unique(given, return_inverse=True)
        advice = f"{self.unlabeled!r} marks an unlabeled row, and unlabeled= changes the marker."
        labels.require_enough(classes.tolist(), "y", advice)
        index = np.full(len(known), UNLABELED, np.int32)
        index[known] = codes

        job = self._job(validation=validation, max_error=self.max_error or 0)
        found = self._fit(job, X, groups, y=index, task=Classification.name, names=classes.tolist())
        self.classes_ = classes
        self.metric_ = found.predictor.task.metric
        predicted = found.predictor.task.decide(found.outputs)
        self.transduction_ = classes[np.where(known, index, predicted)]
        doubts = found.predictor.doubts(found.problem.x)
        self.trusted_ = predictions.trusted(found.predictor, found.unseen_outputs, doubts, index)
        if self.max_error:
            self.trusted_[suspects.find(found, job.seed).rows] = False
        return self

    def predict_proba(self, X: Any) -> NDArray:
        """Gives the probability of each class.

        Args:
            X: Rows of the kind that `fit` was given.

        Returns:
            `float32[N, C]`, with the columns in the order of `classes_`.

        Example:
            >>> clf.predict_proba(x_new)
        """
        x = self._features(X)
        return self._predictor.probabilities(x)

    def predict(self, X: Any) -> NDArray:
        """Predicts the label of each row. It is the likeliest one if `metric_` is accuracy.

        Args:
            X: Rows of the kind that `fit` was given.

        Returns:
            One of `classes_` for each row.

        Example:
            >>> clf.predict(x_new)
        """
        x = self._features(X)
        return self.classes_[self._predictor.task.decide(self._predictor.outputs(x))]

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Scores the labeled rows only, so that a grid search can split any `y`.

        Args:
            X, y: As for `fit`.
            sample_weight: For each row.

        Returns:
            The accuracy.

        Example:
            >>> clf.score(x_test, y_test)
        """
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
