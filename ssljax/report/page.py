"""`report.html`: one page about a run, which needs no other file, script or network."""

from pathlib import Path
from typing import Any

from ssljax.data import metrics
from ssljax.data.dataset import Dataset
from ssljax.data.tasks import Classification
from ssljax.report import (
    assurances,
    charts,
    curves,
    examples,
    headline,
    row_map,
    sentences,
    tallies,
    templates,
)
from ssljax.report.charts import Chart, Series
from ssljax.run import display, documents
from ssljax.study import scorecard
from ssljax.study.judge import Findings
from ssljax.study.suspects import Suspects

_MOST_MATRIX_CLASSES = 20  # Beyond this, the page lists the commonest mistakes.


def write(
    path: Path,
    result: dict[str, Any],
    findings: Findings,
    dataset: Dataset,
    suspects: Suspects | None,
) -> None:
    """Writes the page for `result`, the content of `result.json`."""
    if "scorecard" not in result:  # The result is an earlier release's.
        result = result | {"scorecard": scorecard.of(findings)}
    task, seed, spell = findings.predictor.task, result["seed"], display.spelling.get()
    page = templates.render(
        "page.html",
        result=result,
        name=Path(result["config"]["data"]).absolute().name,
        own=dataset.own,
        num_classes=task.num_outputs if isinstance(task, Classification) else 0,
        headline=headline,
        metric_titles=metrics.TITLES,
        scores={name: sentences.scores(result, name) for name in metrics.TITLES},
        warnings=list(map(spell, result["warnings"])),
        assurances=list(map(spell, assurances.describe(result))),
        shares=tallies.shares(findings),
        map=row_map.of(findings, seed),
        examples=examples.of(findings, dataset, suspects, seed),
        progress=_progress(result),
        **_mistakes(findings),
        **_training(result, findings),
    )
    documents.write_text(path, page)


def _mistakes(findings: Findings) -> dict[str, Any]:
    """The confusions between classes, or a regression's predictions beside the true values."""
    shown: dict[str, Any] = {"matrix": None, "mistakes": [], "scatter": None, "weighted": False}
    if (found := scorecard.evidence(findings)) is None:
        return shown
    task, rows = findings.predictor.task, found[1]
    if isinstance(task, Classification):
        matrix = tallies.confusion(task, rows)
        return shown | {
            "matrix": matrix.tolist() if len(matrix) <= _MOST_MATRIX_CLASSES else None,
            "mistakes": tallies.mistakes(task, matrix),
            "weighted": rows.weights is not None,
        }
    predicted = task.decide(rows.run)
    ends = [min(rows.y.min(), predicted.min()), max(rows.y.max(), predicted.max())]
    series = [
        Series("a row", rows.y, predicted, style="dots"),
        Series("no error", ends, ends, color="gray", style="dashes"),
    ]
    title = "The predicted against true values"
    return shown | {"scatter": charts.plot(title, "True value", series, y_title="Predicted")}


def _progress(result: dict[str, Any]) -> Chart | None:
    """The scores of the rounds of labeling, as far as they can be compared with this one's."""
    rounds = (result.get("labeling") or {}).get("rounds", [])
    alike = [r for r in rounds if r["score"] is not None and r["metric"] == result["metric"]]
    if len(alike) < 2:
        return None
    series = Series("a round", [r["labels"] for r in alike], [r["score"] for r in alike])
    scale = curves.scale_of(result["metric"])
    return charts.plot("The score after each round", "Labels", [series], scale)


def _training(result: dict[str, Any], findings: Findings) -> dict[str, Any]:
    """What a researcher looks for."""
    history, test_name = findings.predictor.history, headline.test_name(result)
    records = history.records
    baseline = findings.baseline.history.records if findings.baseline else []
    samples = history.samples if findings.problem.kind.is_grid else None
    return {
        "step_curves": curves.by_step(records, baseline, result["metric"]),
        "round_curves": curves.by_round(records, result, test_name),
        "rounds": [r for r in records if "round" in r] if result["pseudo_labels"] else [],
        "stopping": sentences.stopping(result),
        "candidates": [r for r in records if "candidate" in r],
        "samples": None if samples is None else curves.sheet(samples),
    }
