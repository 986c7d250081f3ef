"""A data set on the host, and the checks that every source's arrays pass."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ssljax.data.labels import Label
from ssljax.data.limits import require_within
from ssljax.types import InputError, Scaling

_CHUNK_VALUES = 2**22

# The name of a column that tells the rows apart, and its cells.
Ids = tuple[str, list[str]]


@dataclasses.dataclass(frozen=True)
class Layout:
    """The flags of `ssljax train` that say how to read a user's files."""

    label_column: str = "label"
    id_column: str | None = None
    category_columns: tuple[str, ...] = ()
    encoding: str | None = None
    test_data: str | None = None


@dataclasses.dataclass(frozen=True)
class Dataset:
    """Arrays as a source gives them. Labels are as the user wrote them.

    Attributes:
        own: Whether these are the user's own rows, which get a prediction each.
        default_labels: How many labels to keep when the user does not say. None keeps all.
        names: The classes, if the labels are indices into them.
        words: The columns that weigh a text's words, and are not standardized, `bool[D]`.
        notes: How the source was read, for the user.
        reader: JSON with which to read more rows of the same kind.
    """

    x: NDArray
    y: NDArray | None
    x_test: NDArray | None = None
    y_test: NDArray | None = None
    own: bool = False
    default_labels: int | None = None
    names: Sequence[Label] | None = None
    words: NDArray | None = None
    ids: Ids | None = None
    notes: Sequence[str] = ()
    reader: dict[str, Any] | None = None


def chunks(x: NDArray) -> Iterator[tuple[int, NDArray]]:
    """Runs of rows and where they start, small enough to copy."""
    size = max(_CHUNK_VALUES // math.prod(x.shape[1:]), 1)
    for start in range(0, len(x), size):
        yield start, x[start : start + size]


def checked_features(x: NDArray, name: str) -> NDArray:
    """Returns `x` as vectors `[N, D]` or images `[N, H, W, channels]`, in uint8 or float32."""
    if x.dtype.kind not in "biuf":
        raise InputError(f"{name} holds {x.dtype} values. Convert the features to numbers.")
    if x.ndim not in (2, 3, 4) or x.size == 0:
        raise InputError(
            f"{name} has shape {x.shape}. Give at least one row, as vectors [N, D] or as "
            "images [N, H, W] or [N, H, W, channels]."
        )
    if x.ndim == 4 and x.shape[1] in (1, 3) and x.shape[3] > 4:
        raise InputError(
            f"{name} has shape {x.shape}, with the channels first. Move them last: "
            "x.transpose(0, 2, 3, 1)."
        )
    require_within(len(x), "rows", name)
    with np.errstate(over="ignore"):
        x = x.astype(np.uint8 if x.dtype in (np.uint8, bool) else np.float32, copy=False)
    for start, rows in chunks(x):
        if x.dtype == np.float32 and not np.isfinite(rows).all():
            row, *position = np.argwhere(~np.isfinite(rows))[0].tolist()
            raise InputError(
                f"{name}{[start + row, *position]} is NaN, infinite or too large for float32. "
                "Fill in such values, or drop their rows."
            )
    return x[..., None] if x.ndim == 3 else x


def check_alike(x: NDArray, name: str, shape: tuple[int, ...], scaling: Scaling) -> None:
    """Refuses rows that a model would misread, given its rows' shape and scaling."""
    if x.shape[1:] != shape:
        raise InputError(
            f"The rows of {name} have shape {x.shape[1:]}, and the training rows {shape}. "
            "Give both the same shape."
        )
    if x.ndim == 4:
        peak, trained_peak = float(x.max()), float(scaling.offset + scaling.scale)
        if peak > trained_peak + 8 * scaling.scale or (0 < peak <= 1 and trained_peak >= 16):
            raise InputError(
                f"The pixels of {name} reach {peak:g}, and the training images' {trained_peak:g}. "
                "Put both on the same scale."
            )
