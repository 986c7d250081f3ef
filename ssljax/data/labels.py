"""From labels as users write them to class indices."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ssljax.types import UNLABELED, InputError

Label = bool | int | float | str

# NumPy turns -1 and NaN into text when they share a list with text.
_UNLABELED_TEXT = ("", "-1", "-1.0", "nan")


def classes_in(y: NDArray) -> list[Label]:
    """The classes of `y` in sorted order. -1, NaN and empty text mean unlabeled."""
    if y.dtype.kind == "u" and (wrapped := np.iinfo(y.dtype).max) in y and wrapped - 1 not in y:
        raise InputError(
            f"y has the label {wrapped}, which is what -1 becomes in {y.dtype}. Save y as a "
            "signed type, with -1 for unlabeled rows."
        )
    classes = [c for c in map(_as_class, np.unique(y).tolist()) if c is not None]
    if fractions := [c for c in classes if isinstance(c, float)]:
        raise InputError(f"y has the value {fractions[0]}. Classes must be whole numbers or text.")
    if len(classes) < 2:
        raise InputError(
            f"The labeled rows have {'only one class' if classes else 'no class'}: {classes}. "
            "Label at least two. -1 marks an unlabeled row, so rename a class called -1."
        )
    return classes


def encode(y: NDArray, classes: list[Label], name: str) -> NDArray[np.int32]:
    """The index of each label in `classes`, and -1 for unlabeled rows."""
    index: dict[Label | None, int] = {None: UNLABELED} | {c: i for i, c in enumerate(classes)}
    distinct, inverse = np.unique(y, return_inverse=True)
    found = [_as_class(value) for value in distinct.tolist()]
    if unknown := [c for c in found if c not in index]:
        raise InputError(
            f"{name} has the class {unknown[0]!r}, which no training row has. Label a training "
            "row with it, or drop its rows."
        )
    return np.array([index[c] for c in found], np.int32)[inverse]


def checked_labels(y: NDArray, num_rows: int, name: str) -> NDArray:
    """Returns `y` as `[N]`."""
    if y.shape not in ((num_rows,), (num_rows, 1)) or y.dtype.kind not in "biufUS":
        raise InputError(
            f"{name} is {y.dtype} with shape {y.shape}. Give one number or text for each of the "
            f"{num_rows:,} rows, with -1 for an unlabeled one."
        )
    return y.reshape(-1)


def _as_class(value: Any) -> Label | None:
    if isinstance(value, bytes):
        value = value.decode(errors="backslashreplace")
    if isinstance(value, str):
        return None if value.strip() in _UNLABELED_TEXT else value
    if value == UNLABELED or np.isnan(value):
        return None
    return int(value) if isinstance(value, float) and value.is_integer() else value
