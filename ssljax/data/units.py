"""The map from the user's values to a model's inputs, as the host knows it."""

import dataclasses
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ssljax.data.kinds import Kind
from ssljax.data.mapped import Mapped, scan
from ssljax.types import InputError, Scaling

_WORD_SCALE = 0.25
_FENCE = 10
_OUTLIER_BOUND = 30
_SAMPLE_ROWS = 5000
_SAMPLE_VALUES = 2**24  # The most that are taken from a large file of wide rows.
_MOST_ROUNDING = 1e-3  # Of a column's spread, which float32 may cost it.


@dataclasses.dataclass(frozen=True)
class Units:
    """A model's input is `(x - origin - offset) / scale`, clipped at `bound`.

    Attributes:
        kind: What the rows stand for. Tokens are not scaled.
        offset, scale, bound: In float32. The devices apply them to each batch.
        origin: In float64, if float32 would erase the differences within a column, as it does for
            Unix seconds. The host subtracts it.
    """

    kind: Kind
    offset: NDArray
    scale: NDArray
    bound: NDArray | None = None
    origin: NDArray | None = None

    @classmethod
    def identity(cls, kind: Kind) -> Self:
        """For rows that are scaled already."""
        return cls(kind, np.zeros((), np.float32), np.ones((), np.float32))

    @classmethod
    def measure(cls, x: NDArray, kind: Kind, unscaled: NDArray | None = None) -> Self:
        """Grids run from 0 to 1, and columns are standardized, except the `unscaled` ones."""
        units = cls.identity(kind)
        if kind == Kind.TOKENS:
            return units
        if kind.is_grid:
            low, high = units.stored(np.array([x.min(), x.max()])).astype(np.float64)
            offset, scale = np.asarray(low), np.asarray(high - low)
        else:
            units = dataclasses.replace(units, origin=_origin(x))
            offset, scale, bound = _column_spread(x, units.stored)
            units = dataclasses.replace(units, bound=bound)
        scale = np.where(scale > np.finfo(np.float32).tiny, scale, 1)
        if unscaled is not None:
            # A text's weights have length 1. Standardizing them would blow up the rarest words.
            common = _WORD_SCALE
            if kind == Kind.EMBEDDINGS:
                # Some models' embeddings lie far closer together than others'.
                common *= float(np.linalg.norm(_sample(x)[:, unscaled].std(axis=0))) or 1
            scale = np.where(unscaled, common, scale)
        return dataclasses.replace(
            units, offset=offset.astype(np.float32), scale=scale.astype(np.float32)
        )

    def stored(self, x: NDArray) -> NDArray:
        """The rows as the devices hold them: in uint8 or float32, and tokens in int32."""
        x = np.asarray(x)
        if self.kind == Kind.TOKENS:
            return x.astype(np.int32, copy=False)
        if self.origin is not None:
            return (x - self.origin).astype(np.float32)
        return x if x.dtype == np.uint8 else x.astype(np.float32, copy=False)

    def scaling(self, put: Callable[[NDArray], Any]) -> Scaling:
        """The part that the devices apply, with each array copied there by `put`."""
        bound = None if self.bound is None else put(self.bound)
        return Scaling(put(self.offset), put(self.scale), bound, tokens=self.kind == Kind.TOKENS)

    def __call__(self, x: NDArray) -> NDArray:
        """The rows as a model sees them, on the host."""
        return np.asarray(self.scaling(np.asarray)(self.stored(x)))

    def require_alike(self, x: NDArray, name: str, row_shape: tuple[int, ...]) -> None:
        """Refuses rows that a model would misread, given the shape of its training rows."""
        if x.shape[1:] != row_shape:
            raise InputError(
                f"The rows of {name} have shape {x.shape[1:]}, and the training rows {row_shape}. "
                "Give both the same shape."
            )
        if self.kind.is_grid:
            peak, trained_peak = float(x.max()), float(self.offset + self.scale)
            if peak > trained_peak + 8 * self.scale or (0 < peak <= 1 and trained_peak >= 16):
                raise InputError(
                    f"The pixels of {name} reach {peak:g}, and the training images' "
                    f"{trained_peak:g}. Put both on the same scale."
                )


def _sample(x: NDArray) -> NDArray:
    count = _SAMPLE_ROWS
    if isinstance(x, Mapped):
        count = min(count, _SAMPLE_VALUES // x.shape[1] + 1)
    return x[:: len(x) // count + 1].astype(np.float64)


def _origin(x: NDArray) -> NDArray | None:
    """The median of each column that float32 would blur, and 0 for the others."""
    if np.can_cast(x.dtype, np.float32):
        return None
    sample = _sample(x)
    lower, middle, upper = np.quantile(sample, [0.1, 0.5, 0.9], axis=0)
    spread = np.where(upper > lower, upper - lower, np.ptp(sample, axis=0))
    rounding = np.quantile(abs(sample - sample.astype(np.float32)), 0.9, axis=0)
    blurred = (spread > 0) & (rounding > _MOST_ROUNDING * spread)
    return np.where(blurred, middle, 0) if blurred.any() else None


def _column_spread(
    x: NDArray, stored: Callable[[NDArray], NDArray]
) -> tuple[NDArray, NDArray, NDArray]:
    """Each column's mean and standard deviation, and a bound for those with outliers.

    A column of two values is scaled by their gap. A value far outside the middle 80% counts as if
    it were at a fence, since one 9999999 would squeeze all the others into a point.
    """
    sample = stored(_sample(x)).astype(np.float64)
    lower, upper = np.quantile(sample, [0.1, 0.9], axis=0)
    reach = np.where(upper > lower, _FENCE * (upper - lower), np.inf)
    lower, upper = lower - reach, upper + reach

    def first_pass(rows: NDArray) -> list[NDArray]:
        rows = stored(rows)
        sums = rows.clip(lower, upper).sum(axis=0)
        return [rows.min(axis=0)[None], rows.max(axis=0)[None], sums[None]]

    def second_pass(rows: NDArray) -> list[NDArray]:
        rows = stored(rows)
        offsets = rows.clip(lower, upper)
        offsets -= mean
        squares = np.square(offsets, out=offsets).sum(axis=0)
        return [squares[None], ((rows == low) | (rows == high)).all(axis=0)[None]]

    lows, highs, sums = scan(first_pass, x)
    low, high, mean = lows.min(axis=0), highs.max(axis=0), sums.sum(axis=0) / len(x)
    chunk_squares, chunk_binary = scan(second_pass, x)
    squares, binary = chunk_squares.sum(axis=0), chunk_binary.all(axis=0)
    scale = np.where(binary, high.astype(np.float64) - low, np.sqrt(squares / len(x)))
    bound = np.where((low < lower) | (high > upper), _OUTLIER_BOUND, np.inf)
    return mean, scale, bound.astype(np.float32)
