"""`report.html`: one page about a run, which needs no other file, script or network."""

import collections
from pathlib import Path
from typing import Any

import numpy as np

from ssljax.data.tasks import Classification
from ssljax.report import charts, sentences, templates
from ssljax.run import documents
from ssljax.study.judge import Findings, Outputs

_MOST_MATRIX_CLASSES = 30  # Beyond this, the page lists the commonest mistakes.
_LISTED_MISTAKES = 20


def write(path: Path, result: dict[str, Any], findings: Findings) -> None:
    """Writes the page for `result`, the content of `result.json`."""
    history, task = findings.predictor.history, findings.problem.task
    test_name, records = sentences.test_name(result), history.records
    curves = charts.losses(records, findings.baseline.history.records if findings.baseline else [])
    if iterations := [r for r in records if "objective" in r]:
        curves["EM's objective, for each row"] = charts.objective(iterations)
        if findings.test and len(iterations) > 1:
            image = charts.accuracy_by_round(iterations, result["baseline_accuracy"])
            curves[f"{test_name} accuracy"] = image
    rounds = [r for r in records if "round" in r] if result["pseudo_labels"] else []
    selection = {"Rows added after each round": charts.added_by_round(rounds)} if rounds else {}
    if rounds and findings.test:
        image = charts.accuracy_by_round(rounds, result["baseline_accuracy"])
        selection[f"{test_name} accuracy"] = image
    samples = None
    if history.samples is not None and findings.problem.kind.is_grid:
        samples = charts.sheet(history.samples)

    # The rows whose mistakes are shown.
    checked, checked_name = findings.test, f"{test_name} rows"
    if checked is None:
        checked, checked_name = findings.held_out, "Held-out labels"
    mistakes: dict[str, Any] = dict.fromkeys(("matrix", "mistakes", "scatter"))
    if checked and isinstance(task, Classification):
        mistakes |= _confusions(checked, task.num_outputs)
    elif checked:
        mistakes["scatter"] = charts.predicted_against_true(task.decide(checked.run), checked.y)

    page = templates.render(
        "page.html",
        result=result,
        findings=sentences.findings(result),
        scores=sentences.scores(result),
        test_name=test_name,
        checked_name=checked_name,
        classes=task.classes if isinstance(task, Classification) else (),
        curves=curves,
        rounds=rounds,
        candidates=[r for r in records if "candidate" in r],
        samples=samples,
        selection=selection,
        **mistakes,
    )
    documents.write_text(path, page)


def _confusions(rows: Outputs, size: int) -> dict[str, Any]:
    """The matrix with a row for each true class or, for many classes, its largest mistakes."""
    truth, predicted = rows.y, rows.run.argmax(axis=1)
    if size <= _MOST_MATRIX_CLASSES:
        matrix = np.bincount(truth * size + predicted, minlength=size**2).reshape(size, size)
        return {"matrix": matrix.tolist()}
    wrong = truth != predicted
    pairs = collections.Counter(zip(truth[wrong].tolist(), predicted[wrong].tolist(), strict=True))
    return {"mistakes": pairs.most_common(_LISTED_MISTAKES)}
