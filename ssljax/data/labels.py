"""From labels as users write them to class indices."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ssljax.data.limits import require_within
from ssljax.types import UNLABELED, InputError

Label = bool | int | float | str


def classes_in(y: NDArray) -> list[Label]:
    """The classes of `y` in sorted order. -1, NaN and empty text mean unlabeled."""
    require_unwrapped(y)
    classes = [c for c in map(_as_class, np.unique(y).tolist()) if c is not None]
    if fractions := [c for c in classes if isinstance(c, float)]:
        raise InputError(
            f"y has the value {fractions[0]}. Classes must be whole numbers or text. To predict "
            "a number, give `task='regression'`."
        )
    require_enough(classes, "y", "-1 marks an unlabeled row, so rename a class called -1.")
    return classes


def is_marker(value: Any, marker: Any = UNLABELED) -> bool:
    """Whether `value` marks an unlabeled row: `marker` or its text, empty text, None or NaN."""
    # NumPy turns the marker and NaN into text when they share a list with text.
    if isinstance(value, str):
        texts = () if marker is None else (str(marker), f"{marker}.0")
        return value.strip() in ("", "nan", *texts)
    return str(value) in ("None", "nan", "<NA>") or value == marker


def require_unwrapped(y: NDArray) -> None:
    if y.dtype.kind == "u" and (wrapped := np.iinfo(y.dtype).max) in y and wrapped - 1 not in y:
        raise InputError(
            f"y has the label {wrapped}, which is what -1 becomes in {y.dtype}. Save y as a "
            "signed type, with -1 for unlabeled rows."
        )


def require_enough(classes: Sequence[Label], where: str, advice: str) -> None:
    """Refuses fewer than two classes, and more than the limit."""
    if len(classes) < 2:
        found = f"only one class, {classes[0]!r}" if classes else "no labels"
        raise InputError(f"{where} has {found}. Label at least two classes. {advice}")
    require_within(len(classes), "classes", where)


def encode(y: NDArray, classes: list[Label], name: str) -> NDArray[np.int32]:
    """The index of each label in `classes`, and -1 for unlabeled rows.

    A value that is one of the `classes` marks no unlabeled row, even if it is -1.
    """
    index: dict[Label | None, int] = {None: UNLABELED} | {c: i for i, c in enumerate(classes)}
    distinct, inverse = np.unique(y, return_inverse=True)
    found = [value if value in index else _as_class(value) for value in distinct.tolist()]
    if unknown := [c for c in found if c not in index]:
        raise InputError(
            f"{name} has the class {unknown[0]!r}, which no training row has. Label a training "
            "row with it, or drop its rows."
        )
    return np.array([index[c] for c in found], np.int32)[inverse]


def as_values(y: NDArray, name: str) -> NDArray:
    """The targets of a regression in float64. None, NaN and empty text become NaN."""
    values = np.full(len(y), np.nan)
    for row, cell in enumerate(y.tolist()):
        try:
            values[row] = np.nan if is_marker(cell, None) else float(cell)
        except (TypeError, ValueError) as error:
            raise InputError(
                f"{name}[{row}] is {cell!r}, and regression needs numbers. Correct it, or mark an "
                "unknown value with NaN."
            ) from error
    if np.isinf(values).any():
        raise InputError(f"{name} contains infinity. Mark an unknown value with NaN.")
    return values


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
    if is_marker(value):
        return None
    return int(value) if isinstance(value, float) and value.is_integer() else value
