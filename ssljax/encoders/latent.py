"""The encoder of wide sparse matrices, such as the counts of words."""

import dataclasses
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import TruncatedSVD

from ssljax.data.dataset import Features
from ssljax.data.kinds import Kind

WIDEST_DENSE = 2000
_DIMS = 200


@dataclasses.dataclass(frozen=True)
class LatentAxes:
    """Projects the rows on the first `axes` of a truncated SVD, `[dims, D]`."""

    axes: NDArray
    kind: Kind = Kind.VECTORS

    @classmethod
    def fit(cls, rows: Any) -> Self:
        return cls(TruncatedSVD(_DIMS, random_state=0).fit(rows).components_)

    @property
    def unscaled(self) -> NDArray | None:
        return np.ones(len(self.axes), bool)

    def encode(self, rows: Any) -> Features:
        return Features(np.asarray(rows @ self.axes.T, np.float32))
