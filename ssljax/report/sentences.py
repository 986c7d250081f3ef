"""What a run says, in sentences."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ssljax.data import metrics
from ssljax.data.dataset import Dataset
from ssljax.data.problem import Problem
from ssljax.data.tasks import Regression
from ssljax.report import assurances, headline

_LISTED_CLASSES = 10
_STOP_REASONS = {
    "rounds_used_up": "the rounds were used up",
    "nothing_new": "the last round added nothing",
    "nothing_left": "no unlabeled row was left",
}


class Score(NamedTuple):
    """The metric on one kind of rows, as text: the run's, and the baseline's if there is one."""

    title: str
    run: str
    baseline: str | None


def reading(dataset: Dataset, problem: Problem) -> list[str]:
    """How the data was read, and which task it was taken for."""
    task, y = problem.task, problem.y[problem.labeled]
    if isinstance(task, Regression):
        line = f"Regression: the {len(y):,} labels are numbers from {y.min():,g} to {y.max():,g}"
        return [*dataset.notes, line]
    counts = np.bincount(y, minlength=task.num_outputs)
    commonest = np.argsort(-counts, kind="stable")[:_LISTED_CLASSES]
    listed = [f"{task.classes[c]!r} ({counts[c]:,})" for c in commonest]
    if len(counts) > len(listed):
        listed.append("…")
    return [*dataset.notes, f"Classification, with {len(counts):,} classes: {', '.join(listed)}"]


def opening(config: dict[str, Any], folder: Path) -> str:
    """The line that says what is about to be trained."""
    line = "{method} with {model}: {labels:,} labeled and {unlabeled:,} unlabeled rows of {kind}"
    return f"{line.format(**config)}, in {folder}"


def closing(result: dict[str, Any], folder: Path, has_predictions: bool) -> str:
    """The lines that close a run. They lead as the report does."""
    names = [result["metric"]]
    if result["config"].get("imbalance") or result["config"].get("open_set"):
        names.append("balanced_accuracy")
    table = [score for name in dict.fromkeys(names) for score in scores(result, name)]
    width = max((len(score.title) for score in table), default=0)
    lines = ["", *headline.describe(result)]
    for score in table:
        lines.append(f"  {score.title:<{width}} {score.run:>7}  {result['method']}")
        if score.baseline:
            lines.append(f"  {score.title:<{width}} {score.baseline:>7}  labels alone")
    lines += [*result["warnings"], result["verdict_sentence"]]
    if stop := stopping(result):
        lines.append(stop)
    lines += assurances.describe(result)
    if has_predictions:
        lines.append(f"Predictions: {folder / 'predictions.csv'}")
    return "\n".join([*lines, f"Report: {folder / 'report.html'}"])


def scores(result: dict[str, Any], metric: str) -> list[Score]:
    """On the test rows and on hidden labels, or where there are neither on held-out labels."""
    kinds = {
        headline.test_name(result): ("test_metrics", "baseline_metrics"),
        "Transductive": ("transductive_metrics", "baseline_transductive_metrics"),
    }
    if not any(result[key] for key, _ in kinds.values()):
        kinds = {"Held-out": ("held_out_metrics", "baseline_held_out_metrics")}
    return [
        Score(
            f"{kind} {metrics.TITLES[metric]}",
            headline.score(result[key][metric], metric),
            headline.score(result[alone][metric], metric) if result[alone] else None,
        )
        for kind, (key, alone) in kinds.items()
        if metric in result[key]
    ]


def stopping(result: dict[str, Any]) -> str | None:
    """Why self-training stopped, if that is what ran."""
    reason = _STOP_REASONS.get(result["stop_reason"])
    return reason and f"Self-training stopped because {reason}."
