"""`predictions.csv`."""

import csv
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ssljax.data.labels import Label
from ssljax.types import UNLABELED

TRUSTED_CONFIDENCE = 0.9

# Signs alone and signed numbers are no formulas.
_FORMULA = re.compile(r"\s*([=@]|[+-](?![+-]*\Z|\d+\.?\d*\Z))")


def write(path: Path, probs: NDArray, classes: list[Label], given: NDArray | None = None) -> None:
    """Writes a line for each row, whole or not at all. A label in `given` stands as it is."""
    given = np.full(len(probs), UNLABELED) if given is None else given
    cells = [_inert(label) for label in classes]
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["row", "predicted_label", "confidence", "trusted", "source"])
        columns = zip(given, probs.argmax(axis=1), probs.max(axis=1), strict=True)
        for row, (label, best, confidence) in enumerate(columns):
            if label != UNLABELED:
                writer.writerow([row, cells[label], "1.0000", "true", "given"])
            else:
                trusted = "true" if confidence > TRUSTED_CONFIDENCE else "false"
                writer.writerow([row, cells[best], f"{confidence:.4f}", trusted, "predicted"])
    partial.replace(path)


def _inert(label: Label) -> Label:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{label}" if isinstance(label, str) and _FORMULA.match(label) else label
