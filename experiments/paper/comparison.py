"""Rows that set one of the paper's accuracies beside those of our presets."""

import dataclasses
import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure

from harness import markdown
from paper.experiment import Result
from paper.lab import Lab, Scores
from ssljax.job import Job

# How many points below the paper each preset may be, and its color.
_ALLOWANCE = {"paper": 1.0, "default": 0.0}
_COLORS = {"paper": "#d9730d", "default": "#1f6fb2"}


@dataclasses.dataclass(frozen=True)
class Row:
    """One setting.

    Attributes:
        jobs: For each preset that has this setting.
        published, published_alone: The paper's percentages, with the unlabeled rows and without.
        baselines: For a preset, the job that replaces its learner on the labels alone.
    """

    name: str
    jobs: Mapping[str, Job]
    published: float | None = None
    published_alone: float | None = None
    baselines: Mapping[str, Job] = dataclasses.field(default_factory=dict)


def measure(lab: Lab, rows: Sequence[Row]) -> Result:
    def entry(row: Row) -> Result:
        presets = [preset for preset in lab.budget.presets if preset in row.jobs]
        scores = {p: lab.scores(row.jobs[p], row.baselines.get(p)) for p in presets}
        published = {"published": row.published, "published_alone": row.published_alone}
        return {"name": row.name, **published, "presets": scores}

    return {"rows": [row for row in map(entry, rows) if row["presets"]]}


def find(result: Result, name: str) -> Mapping[str, Scores]:
    """The scores of the row of this name under each preset, if there is such a row."""
    return next((row["presets"] for row in result["rows"] if row["name"] == name), {})


def table(result: Result) -> str:
    """Accuracies in percent, with the labels alone in brackets. ↓ marks a missed target."""

    def pair(accuracy: str, alone: str) -> str:
        return f"{accuracy} ({alone})" if alone else accuracy

    def cells(row: Result) -> list[str]:
        targets = (row["published"], row["published_alone"])
        line = [row["name"], pair(*(f"{t:.2f}" if t else "" for t in targets))]
        for preset in presets:
            if scores := row["presets"].get(preset):
                ours = zip((scores["accuracy"], scores["labels_alone"]), targets, strict=True)
                marked = [_marked(values, target, _ALLOWANCE[preset]) for values, target in ours]
                line += [pair(*marked), markdown.span(scores["steps"])]
            else:
                line += ["", ""]
        return line

    presets = [p for p in _ALLOWANCE if any(p in row["presets"] for row in result["rows"])]
    header = ["", "The paper, on MNIST", *(title for p in presets for title in (f"`{p}`", "Steps"))]
    return markdown.table(header, map(cells, result["rows"]))


def _marked(fractions: Sequence[float], target: float | None, allowance: float) -> str:
    missed = target and round(100 * statistics.mean(fractions), 6) < target - allowance
    return markdown.percent(fractions) + (" ↓" if missed else "")


def draw(result: Result) -> Figure:
    """A dot for each seed. An open dot is the same run on the labels alone."""
    rows = result["rows"]
    figure = Figure(figsize=(9, 1.3 + 0.62 * len(rows)), layout="constrained")
    axes, handles = figure.subplots(), {}

    def dots(values: Sequence[float], y: float, label: str, **style: Any) -> None:
        if values:
            (handles[label],) = axes.plot(values, [y] * len(values), linestyle="", **style)

    for y, row in enumerate(rows):
        axes.axhspan(y - 0.46, y + 0.46, color="#f2f3f5", zorder=0)
        for key, suffix, fill in (("", "", "full"), ("_alone", ", labels alone", "none")):
            values = [value] if (value := row[f"published{key}"]) else []
            dots(values, y - 0.26, f"The paper{suffix}", marker="D", color="k", fillstyle=fill)
        for offset, (preset, color) in enumerate(_COLORS.items()):
            scores = row["presets"].get(preset, {})
            for key, suffix, fill in (
                ("accuracy", "", "full"),
                ("labels_alone", ", labels alone", "none"),
            ):
                values = [100 * value for value in scores.get(key, ())]
                label = f"Our {preset} preset{suffix}"
                dots(values, y + 0.26 * offset, label, marker="o", color=color, fillstyle=fill)
    axes.set_yticks(range(len(rows)), [row["name"] for row in rows])
    axes.set(xlabel="Test accuracy (%), a dot for each seed", ylim=(len(rows) - 0.5, -0.5))
    axes.grid(axis="x", color="#d9dce0")
    axes.spines[["top", "right", "left"]].set_visible(False)
    labels = sorted(handles, reverse=True, key=lambda label: (label.split(",")[0], -len(label)))
    figure.legend(
        [handles[label] for label in labels], labels, loc="outside upper right", ncols=3
    ).set_frame_on(False)
    return figure
