"""The files that a finished run leaves in its workdir."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ssljax.data.dataset import Dataset
from ssljax.report import page, predictions, result
from ssljax.run import devices, documents, migration
from ssljax.run.metrics import MetricsLog
from ssljax.run.predictor import Predictor
from ssljax.study import label_next
from ssljax.study.judge import Findings

_RESULT = "result.json"


def is_finished(folder: Path) -> bool:
    """Whether the run has written its result, which it does last."""
    return (folder / _RESULT).exists()


def is_complete(folder: Path, dataset: Dataset) -> bool:
    """Whether the run has finished, and none of its files has been deleted since."""
    names = [_RESULT, "model", "report.html"]
    if dataset.own:
        names += ["predictions.csv", "label_next.csv"]
    return all((folder / name).exists() for name in names)


def read_result(folder: Path) -> dict[str, Any]:
    """The content of `result.json`. Every process must call it."""
    devices.wait_for_all()
    return documents.read(folder / _RESULT, upgrade=migration.result)


def write(
    folder: Path, findings: Findings, dataset: Dataset[NDArray], config: dict[str, Any]
) -> None:
    """Writes whichever of the run's files are missing. Every process computes, and one writes."""
    problem, predictor, outputs = findings.problem, findings.predictor, findings.outputs
    saved_before = devices.leader_decides((folder / "model").exists())
    # The predictions must be the saved model's, which another release may have fitted.
    if saved_before:
        saved = Predictor.load(folder, module=predictor.own_module)
        predictor = dataclasses.replace(saved, history=predictor.history)
    if dataset.own:
        if saved_before or len(outputs) != len(dataset.x):
            outputs = predictor.outputs(dataset.x)
        next_rows = problem.source_rows[
            label_next.choose(problem, outputs[problem.source_rows], config["seed"])
        ]
    if not devices.is_leader():
        return

    def is_missing(name: str) -> bool:
        return not (folder / name).exists()

    if not saved_before:
        predictor.save(folder / "model")
    if is_missing("metrics.jsonl"):
        MetricsLog(folder / "metrics.jsonl").replace(list(predictor.history.records))
    if dataset.own:
        given = np.full(len(outputs), problem.task.unknown, problem.y.dtype)
        given[problem.source_rows] = problem.y
        outputs = outputs.copy()
        outputs[problem.source_rows[problem.labeled]] = findings.unseen_outputs[problem.labeled]
        doubts = predictor.doubts(dataset.x)
        table = predictions.table(predictor, outputs, doubts, dataset.ids, given)
        if is_missing("predictions.csv"):
            predictions.write(folder / "predictions.csv", table)
        if is_missing("label_next.csv"):
            predictions.write(folder / "label_next.csv", table, next_rows)
    if is_missing(_RESULT):
        content = result.of(findings, config)
    else:
        content = documents.read(folder / _RESULT, upgrade=migration.result)
    if is_missing("report.html"):
        page.write(folder / "report.html", content, findings, dataset)
    if is_missing(_RESULT):
        documents.write(folder / _RESULT, content)
