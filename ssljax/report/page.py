"""Fills in the report's template."""

import collections
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
from numpy.typing import NDArray

from ssljax.data.split import Split
from ssljax.report import charts
from ssljax.report import sentences as findings
from ssljax.run import documents
from ssljax.run.fitting import Fit

_MOST_MATRIX_CLASSES = 30  # Beyond this, the page lists the commonest mistakes.
_LISTED_MISTAKES = 20
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("ssljax.report", "."),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"count": "{:,}".format, "percent": "{:.2%}".format}


def write(
    path: Path, result: dict[str, Any], problem: Split, run: Fit, baseline: Fit | None
) -> None:
    """Writes the page for `result`, the content of `result.json`."""
    held_out = findings.test_name(result)
    rounds = [r for r in run.records if "round" in r] if result["pseudo_labels"] else []
    selection = {"Rows added after each round": charts.added_by_round(rounds)} if rounds else {}
    if rounds and run.right is not None:
        image = charts.accuracy_by_round(rounds, result["baseline_accuracy"])
        selection[f"{held_out} accuracy"] = image
    curves = charts.losses(run.records, baseline.records if baseline else [])
    if iterations := [r for r in run.records if "objective" in r]:
        curves["EM's objective, for each row"] = charts.objective(iterations)
        if run.right is not None and len(iterations) > 1:
            image = charts.accuracy_by_round(iterations, result["baseline_accuracy"])
            curves[f"{held_out} accuracy"] = image
    page = _TEMPLATES.get_template("page.html").render(
        result=result,
        findings=findings.sentences(result),
        held_out=held_out,
        classes=problem.classes,
        curves=curves,
        rounds=rounds,
        candidates=[r for r in run.records if "candidate" in r],
        samples=charts.sheet(run.samples) if np.ndim(run.samples) == 4 else None,  # type: ignore[arg-type]
        selection=selection,
        **_confusions(problem.y_test, run.predicted, len(problem.classes)),
    )
    documents.write_text(path, page)


def _confusions(truth: NDArray | None, predicted: NDArray | None, size: int) -> dict[str, Any]:
    """The matrix with a row for each true class or, for many classes, its largest mistakes."""
    if truth is None or predicted is None:
        return {"matrix": None, "mistakes": None}
    if size <= _MOST_MATRIX_CLASSES:
        matrix = np.bincount(truth * size + predicted, minlength=size**2).reshape(size, size)
        return {"matrix": matrix.tolist(), "mistakes": None}
    wrong = truth != predicted
    pairs = collections.Counter(zip(truth[wrong].tolist(), predicted[wrong].tolist(), strict=True))
    return {"matrix": None, "mistakes": pairs.most_common(_LISTED_MISTAKES)}
