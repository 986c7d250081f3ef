"""From arrays, sparse matrices and DataFrames to the rows that ssljax trains on."""

import collections
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.decomposition import TruncatedSVD
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from ssljax.data.dataset import checked_features
from ssljax.data.limits import require_within
from ssljax.data.tables import cells
from ssljax.data.tables.schema import Schema
from ssljax.types import InputError

_WIDEST_DENSE = 2000
_LATENT_DIMS = 200


class Estimator(BaseEstimator):
    """What the classifier and the regressor share."""

    random_state: Any

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _seed(self) -> int:
        if isinstance(self.random_state, int | np.integer):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _fit_rows(self, x: Any, counts: bool = False) -> tuple[NDArray, NDArray | None]:
        """The rows, and which features are the weights of words.

        A DataFrame with text, dates or gaps is typed as a table file is. A wide sparse matrix is
        reduced by a truncated SVD, unless the model needs its `counts`.
        """
        self._schema = self._reduction = self._medians = None
        if _is_mixed_frame(x):
            self._schema = Schema.fit(_cells(x), categories=_categorical(x))
        if sparse.issparse(x) and x.ndim == 2 and x.shape[1] > _WIDEST_DENSE and not counts:
            self._reduction = TruncatedSVD(_LATENT_DIMS, random_state=0).fit(x)
        rows = self._rows(x, reset=True)
        if self._schema:
            return rows, self._schema.words
        self._medians = np.median(rows, axis=0) if hasattr(x, "columns") else None
        return rows, np.ones(rows.shape[1], bool) if self._reduction else None

    def _rows(self, x: Any, reset: bool = False) -> NDArray:
        if not reset:
            check_is_fitted(self)
        if self._schema:
            if reset:
                validate_data(self, x, skip_check_array=True)
            return self._schema.transform(_cells(x))
        # A DataFrame may have gaps, even if the one that was fitted had none.
        finite = self._medians is None or "allow-nan"
        x = validate_data(
            self, x, reset=reset, accept_sparse="csr", allow_nd=True, ensure_all_finite=finite
        )
        if self._medians is not None and not sparse.issparse(x):
            x = np.where(np.isnan(x), self._medians, x)
        if self._reduction:
            x = self._reduction.transform(x)
        if sparse.issparse(x):
            require_within(x.shape[0] * x.shape[1], "values (rows times features)", "X")
            x = x.astype(np.float32).toarray()
        return checked_features(x, "X")


def weights_of_labeled(known: NDArray, sample_weight: Any) -> NDArray | None:
    """For `score`, which counts the `known` rows only."""
    if not known.any():
        raise InputError("y has no labeled row to score. Give every fold some, with cv=.")
    return None if sample_weight is None else np.asarray(sample_weight)[known]


def _is_mixed_frame(x: Any) -> bool:
    if not hasattr(x, "columns"):
        return False
    if twice := [name for name, count in collections.Counter(x.columns).items() if count > 1]:
        raise InputError(f"X has two columns named {twice[0]!r}. Rename one.")
    columns = [np.asarray(x[name]) for name in x.columns]
    plain = all(c.dtype.kind in "biuf" and not np.isnan(c).any() for c in columns)
    return bool(_categorical(x)) or not plain


def _categorical(x: Any) -> list[str]:
    return [str(n) for n in x.columns if str(x[n].dtype).lower().startswith(("cat", "enum"))]


def _cells(x: Any) -> cells.Cells:
    if not hasattr(x, "columns"):
        raise TypeError("This estimator was fitted to a DataFrame with text or gaps. Pass one.")
    if not isinstance(x, pl.DataFrame):
        columns = {n: c.dt.total_seconds() if c.dtype.kind == "m" else c for n, c in x.items()}
        x = pl.DataFrame({str(n): list(map(str, c.tolist())) for n, c in columns.items()})
    return cells.of_frame(x, "X")
