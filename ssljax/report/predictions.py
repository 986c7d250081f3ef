"""`predictions.csv` and `label_next.csv`."""

import csv
import io
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from ssljax.data.dataset import Ids
from ssljax.data.labels import Label
from ssljax.run import documents
from ssljax.run.predictor import Predictor
from ssljax.types import UNLABELED

_COLUMNS = ["row", "predicted_label", "confidence", "trusted", "source"]
# Signs alone and signed numbers are no formulas.
_FORMULA = re.compile(r"\s*([=@]|[+-](?![+-]*\Z|\d+\.?\d*\Z))")


def write(
    path: Path,
    predictor: Predictor,
    logits: NDArray,
    ids: Ids | None = None,
    given: NDArray | None = None,
    rows: Iterable[int] | None = None,
) -> None:
    """Writes a line for each of `rows`, by default all. A label in `given` stands as it is."""
    known = np.zeros(len(logits), bool) if given is None else given != UNLABELED
    best = np.where(known, given, logits.argmax(axis=1)) if known.any() else logits.argmax(axis=1)  # type: ignore[arg-type]
    confidence = np.where(known, 1, softmax(logits, axis=1).max(axis=1))
    trusted, classes = known | predictor.trusts(logits), [_inert(c) for c in predictor.classes]
    text = io.StringIO()
    writer = csv.writer(text)
    id_name = ids and ids[0] + "_id" * (ids[0] in _COLUMNS)
    writer.writerow(_COLUMNS + ([_inert(id_name)] if id_name else []))
    for row in range(len(logits)) if rows is None else rows:
        cells = [row, classes[best[row]], f"{confidence[row]:.4f}", str(trusted[row]).lower()]
        source = "given" if known[row] else "predicted"
        writer.writerow([*cells, source] + ([_inert(ids[1][row])] if ids else []))
    documents.write_text(path, text.getvalue())


def _inert(label: Label) -> Label:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{label}" if isinstance(label, str) and _FORMULA.match(label) else label
