"""The files that a finished run leaves in its workdir."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ssljax.data.added import Round
from ssljax.data.dataset import Dataset
from ssljax.data.problem import Problem
from ssljax.report import forms, page, predictions, result, rounds
from ssljax.run import devices, documents, migration
from ssljax.run.metrics import MetricsLog
from ssljax.run.predictor import Predictor
from ssljax.study import label_next, suspects
from ssljax.study.judge import Findings

_RESULT = "result.json"


def is_finished(folder: Path) -> bool:
    """Whether the run has written its result, which it does last."""
    return (folder / _RESULT).exists()


def is_complete(folder: Path, dataset: Dataset) -> bool:
    """Whether the run has finished, and none of its files has been deleted since."""
    names = [_RESULT, "model", "report.html"]
    if dataset.own:
        names += ["predictions.csv", rounds.file_name(folder, "label_next")]
        # An earlier release wrote neither of these.
        if is_finished(folder) and "labeling" in documents.read(folder / _RESULT):
            names += ["label_next.html", rounds.file_name(folder, "suspect_labels")]
    return all((folder / name).exists() for name in names)


def read_result(folder: Path) -> dict[str, Any]:
    """The content of `result.json`. Every process must call it."""
    devices.wait_for_all()
    return documents.read(folder / _RESULT, upgrade=migration.result)


def write(
    folder: Path, findings: Findings, dataset: Dataset[NDArray], config: dict[str, Any]
) -> None:
    """Writes whichever of the run's files are missing. Every process computes, and one writes."""
    predictor, outputs = findings.predictor, findings.outputs
    saved_before = devices.leader_decides((folder / "model").exists())
    # The predictions must be the saved model's, which another release may have fitted.
    if saved_before:
        saved = Predictor.load(folder, module=predictor.own_module)
        predictor = dataclasses.replace(saved, history=predictor.history)
    if dataset.own:
        if saved_before or len(outputs) != len(dataset.x):
            outputs = predictor.outputs(dataset.x)
        doubts = predictor.doubts(dataset.x)
        reviewed = np.flatnonzero(np.isin(findings.problem.source_rows, dataset.added.reviewed))
        suggested = label_next.choose(findings.problem, findings.outputs, config["seed"], reviewed)
        found = suspects.find(findings, config["seed"], confirmed=reviewed)
    if not devices.is_leader():
        return

    if not saved_before:
        predictor.save(folder / "model")
    if path := _missing(folder / "metrics.jsonl"):
        MetricsLog(path).replace(list(predictor.history.records))
    if is_finished(folder):
        content = documents.read(folder / _RESULT, upgrade=migration.result)
    else:
        content = result.of(findings, config)
    if dataset.own:
        if path := _missing(folder / "predictions.csv"):
            outputs, given = _with_given_labels(outputs, findings)
            wrong = findings.problem.source_rows[found.rows]
            table = predictions.table(predictor, outputs, doubts, dataset.ids, given, wrong)
            predictions.write(path, table)
        made_in = rounds.this_round(content, dataset.added)
        content["labeling"] = _write_forms(
            folder, findings.problem, dataset, made_in, suggested, found
        )
    if path := _missing(folder / "report.html"):
        page.write(path, content, findings, dataset, found if dataset.own else None)
    if path := _missing(folder / _RESULT):
        documents.write(path, content)


def _missing(path: Path) -> Path | None:
    return None if path.exists() else path


def _with_given_labels(outputs: NDArray, findings: Findings) -> tuple[NDArray, NDArray]:
    """Each row's outputs, held out where it has a label, and that label."""
    problem, outputs = findings.problem, outputs.copy()
    outputs[problem.source_rows[problem.labeled]] = findings.unseen_outputs[problem.labeled]
    given = np.full(len(outputs), problem.task.unknown, problem.y.dtype)
    given[problem.source_rows] = problem.y
    return outputs, given


def _write_forms(
    folder: Path,
    problem: Problem,
    dataset: Dataset,
    made_in: Round,
    suggested: label_next.Suggestions,
    found: suspects.Suspects,
) -> dict[str, Any]:
    """Writes what a person fills in, and gives the entry `labeling` of `result.json`."""
    names = {stem: rounds.file_name(folder, stem) for stem in rounds.FORMS}
    form = forms.of_suggestions(suggested, problem, dataset, made_in)
    if path := _missing(folder / names["label_next"]):
        forms.write(path, form)
    if path := _missing(folder / "label_next.html"):
        forms.write_page(path, form, dataset, problem.task, made_in.round)
    if path := _missing(folder / names["suspect_labels"]):
        forms.write(path, forms.of_suspects(found, problem, dataset, made_in))
    return {
        "rounds": [dataclasses.asdict(each) for each in (*dataset.added.rounds, made_in)],
        "chosen_labels": int(problem.chosen.sum()),
        "suggested": len(suggested.rows),
        "suspects": len(found.rows),
        **names,
    }
