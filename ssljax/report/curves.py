"""The report's charts of a training: its losses, and what its rounds did."""

import base64
import io
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ssljax.data import metrics
from ssljax.report import charts, headline
from ssljax.report.charts import Chart, Series
from ssljax.run.history import Record

_TERMS = {
    "cross_entropy": "Cross-entropy",
    "consistency": "Consistency",
    "reconstruction": "Reconstruction",
    "hinge": "Hinge loss of the labeled rows",
    "hat": "Hat loss of the unlabeled rows",
    "discriminator": "Real or generated",
    "generator": "Feature matching",
}
_SHEET_COLUMNS, _SHEET_ROWS = 16, 4


def by_step(run: Sequence[Record], baseline: Sequence[Record], metric: str) -> list[Chart]:
    """A chart for each term of the loss, and one for the validation scores if there are any."""

    def both(key: str, least: float = -np.inf) -> list[Series]:
        return [
            Series("labels alone", *_points(baseline, "step", key, least), color="gray"),
            Series("this run", *_points(run, "step", key, least)),
        ]

    positive = {name for record in run for name in [*_TERMS, "loss"] if record.get(name, 0) > 0}
    terms = {name: title for name, title in _TERMS.items() if name in positive}
    if not terms and "loss" in positive:
        terms = {"loss": "Loss"}
    found = [charts.plot(title, "Step", both(name, 0), "log") for name, title in terms.items()]
    if any(f"validation_{metric}" in record for record in run):
        title = f"Validation {metrics.TITLES[metric]}"
        found.append(charts.plot(title, "Step", both(f"validation_{metric}"), scale_of(metric)))
    return found


def scale_of(metric: str) -> charts.Scale:
    """That of the axis on which a metric is drawn."""
    return "percent" if metric in headline.PERCENTAGES else "linear"


def by_round(records: Sequence[Record], result: dict[str, Any], test_name: str) -> list[Chart]:
    """EM's objective or the rows that self-training added, and the test accuracy meanwhile."""
    rounds, found = [record for record in records if "round" in record], []
    if any("objective" in record for record in rounds):
        objective = Series("this run", *_points(rounds, "round", "objective"))
        found.append(charts.plot("EM's objective, for each row", "Round", [objective]))
    if rounds and result["pseudo_labels"]:
        numbers, added = _points(rounds, "round", "added")
        series = [Series("all", numbers, added)]
        if any(record["checked"] for record in rounds):
            wrong = [record["checked"] - record["correct"] for record in rounds]
            series.append(Series("known to be wrong", numbers, wrong, color="orange"))
        found.append(charts.plot("Rows added after each round", "Round", series))
    numbers, accuracies = _points(rounds, "round", "test_accuracy")
    if found and len(numbers) > 1:
        series = [Series("this run", numbers, accuracies)]
        if (alone := result["baseline_accuracy"]) is not None:
            ends = [numbers[0], numbers[-1]]
            series.append(Series("labels alone, at the end", ends, [alone] * 2, "gray", "dashes"))
        found.append(charts.plot(f"{test_name} accuracy", "Round", series, "percent"))
    return found


def sheet(images: NDArray) -> str:
    """The first of some images `[N, H, W, channels]` from 0 to 1, side by side in one PNG."""
    columns = min(len(images), _SHEET_COLUMNS)
    rows = min(len(images) // columns, _SHEET_ROWS)
    images = np.pad(images[: rows * columns], [(0, 0), (1, 1), (1, 1), (0, 0)])
    grid = np.vstack([np.hstack(list(row)) for row in np.split(images, rows)])
    pixels = np.round(255 * (grid if grid.shape[2] == 3 else grid.mean(axis=2))).astype(np.uint8)
    png = io.BytesIO()
    Image.fromarray(pixels).save(png, "PNG")
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()


def _points(
    records: Sequence[Record], x: str, y: str, least: float = -np.inf
) -> tuple[list[float], list[float]]:
    """Of the records whose `y` is above `least`."""
    kept = [record for record in records if record.get(y) is not None and record[y] > least]
    return [record[x] for record in kept], [record[y] for record in kept]
