"""What the classifier and the regressor share: from `X` to a data set, and on to the pipeline."""

import dataclasses
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_consistent_length, check_is_fitted, validate_data

from ssljax import training
from ssljax.data import arrays, lists
from ssljax.data.arrays import ArrayReader
from ssljax.data.dataset import Dataset, ReadOptions
from ssljax.data.groups import numbered
from ssljax.data.images import ImageFolderReader
from ssljax.data.kinds import Kind
from ssljax.data.limits import require_within
from ssljax.encoders import latent
from ssljax.job import Job
from ssljax.study.judge import Findings
from ssljax.types import InputError


class Estimator(BaseEstimator):
    """A thin adapter between scikit-learn's conventions and a `Job`."""

    random_state: Any

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_predictor")

    def _forget(self) -> None:
        """Drops the last fit, so that one that fails leaves the estimator unfitted."""
        for name in [name for name in vars(self) if name.endswith("_") or name == "_predictor"]:
            delattr(self, name)

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _job(self, validation: Any, max_error: float) -> Job:
        """The job that the parameters stand for."""
        if not (validation is None or isinstance(validation, tuple)):
            raise InputError("`validation` takes other rows and their labels, as a tuple (X, y).")
        if validation:  # They have labels, so they are few.
            validation = (_dense(validation[0]), *validation[1:])
        fields = self.get_params(deep=False)
        fields.pop("unlabeled", None)
        del fields["random_state"]
        if isinstance(folder := fields["tensorboard"], bool):
            raise InputError("`tensorboard` takes the folder for its files, or None.")
        fields |= {"settings": fields["settings"] or {}, "max_error": max_error}
        fields |= {"tensorboard": folder is not None, "workdir": folder}
        return Job(**fields, validation=validation, seed=self._seed())

    def _fit(self, job: Job, X: Any, groups: ArrayLike | None, **labels: Any) -> Findings:
        """Runs the pipeline. `labels` are the `y`, `task` and `names` of the data set."""
        dataset = self._read(job, X)
        check_consistent_length(labels["y"], X, groups)
        codes = None if groups is None else numbered(groups)
        dataset = dataclasses.replace(dataset, groups=codes, own=True, **labels)
        findings = training.evaluate(job, dataset)
        for sentence in findings.warnings:
            warnings.warn(sentence, stacklevel=3)
        self._predictor, self.verdict_ = findings.predictor, findings.verdict
        return findings

    def _read(self, job: Job, X: Any) -> Dataset:
        """A DataFrame is read as a table file is. A wide sparse matrix is never made dense."""
        if hasattr(X, "columns") and not _keeps_column_order(job, X):
            from ssljax.data.tables import reader  # Only tables need Polars.

            dataset = reader.read_frame(X, ReadOptions())
            validate_data(self, X, skip_check_array=True)
            return dataset
        if listed := lists.read(X):
            return listed
        x = validate_data(self, X, accept_sparse="csr", allow_nd=True)
        if sparse.issparse(x) and x.shape[1] > latent.WIDEST_DENSE and job.model != "naive_bayes":
            encoder = latent.LatentAxes.fit(x)
            return Dataset(encoder.encode(x).x, reader=ArrayReader(Kind.VECTORS), encoder=encoder)
        x = arrays.checked_features(_dense(x), "X")
        return Dataset(x, reader=ArrayReader(arrays.kind_of(x, job.kind)))

    def _features(self, X: Any) -> NDArray:
        """New rows, encoded as the training rows were."""
        check_is_fitted(self)
        reader = self._predictor.reader
        assert reader is not None
        if isinstance(reader.reader, ArrayReader):
            x = validate_data(self, X, reset=False, accept_sparse="csr", allow_nd=True)
            reduces = isinstance(reader.encoder, latent.LatentAxes)
            return reader.encoder.encode(x if reduces else _dense(x)).x
        images = isinstance(reader.reader, ImageFolderReader)
        if hasattr(self, "n_features_in_") and not (images or hasattr(X, "columns")):
            X = self._as_records(X)
        return reader.read(X).x

    def _as_records(self, X: Any) -> Any:
        """An array's columns stand for those of the DataFrame that was fitted, in their order."""
        if isinstance(X, list) and X and isinstance(X[0], dict | str):
            return X
        x = validate_data(self, X, reset=False, dtype=None, ensure_all_finite="allow-nan")
        names = getattr(self, "feature_names_in_", map(str, range(self.n_features_in_)))
        columns = list(names)
        return [dict(zip(columns, row, strict=True)) for row in x.tolist()]


def weights_of_labeled(known: NDArray, sample_weight: Any) -> NDArray | None:
    """For `score`, which counts the `known` rows only."""
    if not known.any():
        raise InputError("y has no labeled row to score. Give every fold some, with LabeledKFold.")
    return None if sample_weight is None else np.asarray(sample_weight)[known]


def _keeps_column_order(job: Job, frame: Any) -> bool:
    """Co-training's views are positions, so it takes a frame of numbers as the array that it is."""
    if job.method != "co_training":
        return False
    values = np.asarray(frame)
    return values.dtype.kind in "biuf" and not np.isnan(values).any()


def _dense(x: Any) -> NDArray:
    if not sparse.issparse(x):
        return x
    require_within(x.shape[0] * x.shape[1], "values (rows times features)", "X")
    return x.astype(np.float32).toarray()
