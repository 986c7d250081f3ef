"""`predictions.csv` and `label_next.csv`."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from ssljax.data.dataset import Ids
from ssljax.data.labels import Label
from ssljax.data.tasks import Classification
from ssljax.run import documents
from ssljax.run.predictor import Predictor
from ssljax.study import trust
from ssljax.types import UNLABELED

# The cells of each column, under its name.
Table = dict[str, Sequence[Label]]

# Signs alone and signed numbers are no formulas.
_FORMULA = re.compile(r"\s*([=@]|[+-](?![+-]*\Z|\d+\.?\d*\Z))")


def table(
    predictor: Predictor,
    outputs: NDArray,
    doubts: Mapping[str, NDArray],
    ids: Ids | None = None,
    given: NDArray | None = None,
) -> Table:
    """The prediction for each row. A label in `given` stands as it is, and `outputs` judge it."""
    task = predictor.task
    given = np.full(len(outputs), task.unknown) if given is None else given
    known = task.strata(given) != UNLABELED
    y = np.where(known, given, task.decide(outputs))
    if isinstance(task, Classification):
        described = _classes(predictor, outputs, y, trust.column(predictor, outputs, doubts, given))
    else:
        described = _values(predictor, y, known)
    source = np.where(known, "given", "predicted").tolist()
    columns: Table = {"row": range(len(y)), **described, "source": source}
    if ids:
        name = f"{ids[0]}_id" if ids[0] in columns else ids[0]
        columns[str(_inert(name))] = list(map(_inert, ids[1]))
    return columns


def write(path: Path, columns: Table, rows: Iterable[int] | None = None) -> None:
    """Writes these rows of the table, by default all of them."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(columns)
    for row in range(len(columns["row"])) if rows is None else rows:
        writer.writerow(cells[row] for cells in columns.values())
    documents.write_text(path, text.getvalue())


def _classes(predictor: Predictor, logits: NDArray, y: NDArray, trusted: NDArray) -> Table:
    names = list(map(_inert, predictor.classes))
    confidence = softmax(logits, axis=1)[np.arange(len(y)), y]
    return {
        "predicted_label": [names[index] for index in y],
        "confidence": [f"{value:.4f}" for value in confidence],
        "trusted": np.where(trusted, "true", "false").tolist(),
    }


def _values(predictor: Predictor, y: NDArray, known: NDArray) -> Table:
    """The interval is blank where there were too few labels to find one."""
    columns: Table = {"predicted_value": _numbers(y, known)}
    half_width = predictor.trust.half_width
    for name, sign in (("lower", -1), ("upper", 1)):
        if half_width is None:
            columns[name] = [""] * len(y)
        else:
            columns[name] = _numbers(y + np.where(known, 0, sign * half_width), known)
    return columns


def _numbers(values: NDArray, exact: NDArray) -> list[str]:
    """Without exponents. Nine digits are more than a prediction in float32 has."""
    return [
        np.format_float_positional(value, None if keep else 9, fractional=False, trim="-")
        for value, keep in zip(values, exact, strict=True)
    ]


def _inert(label: Label) -> Label:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{label}" if isinstance(label, str) and _FORMULA.match(label) else label
