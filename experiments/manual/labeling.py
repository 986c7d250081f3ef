"""The tables of docs/labeling.md."""

import math
from statistics import mean, median
from typing import Any

import numpy as np

import manual
from harness import markdown


def tables() -> dict[str, str]:
    return {
        "labels_needed": labels_needed(manual.result("labeling")),
        "suspects": suspects(manual.result("suspects")),
    }


def reaches(accuracies: list[float], goals: list[float]) -> bool:
    """Whether the mean is as high. Rounding must not break a tie."""
    return mean(accuracies) >= mean(goals) - 1e-9


def needed(found: dict[str, Any]) -> float:
    """The labels at which the mean accuracy first reaches that of the random ones, or infinity."""
    last, goal = found["rounds"][-2:], mean(found["random"])
    accuracies = [mean(each["accuracy"]) for each in last]
    if not reaches(last[-1]["accuracy"], found["random"]):
        return math.inf
    return float(np.interp(goal, accuracies, [each["labels"] for each in last]))


def labels_needed(result: dict[str, Any]) -> str:
    """From the content of `labeling.json`."""
    sets = result["sets"]
    longest = max(sets.values(), key=lambda found: len(found["rounds"]))
    counts, most = [each["labels"] for each in longest["rounds"]], longest["random_labels"]

    def shown(labels: float) -> str:
        return f"over {most}" if math.isinf(labels) else f"{labels:.0f}"

    lines = []
    for name, found in sets.items():
        curve = [f"{100 * mean(each['accuracy']):.1f}" for each in found["rounds"]]
        curve += [""] * (len(counts) - len(curve))
        curve += [shown(needed(found)), f"{100 * mean(found['rounds'][-1]['held_out']):.1f}"]
        lines.append([name, markdown.percent(found["random"]), *curve])
    middle = shown(median(map(needed, sets.values())))
    lines.append(["Median", "", *[""] * len(counts), middle, ""])
    header = [
        "Set",
        f"{most} random labels",
        *map(str, counts),
        "Labels needed",
        "Last held-out score",
    ]
    return markdown.table(header, lines)


def suspects(result: dict[str, Any]) -> str:
    """From the content of `suspects.json`."""
    found, counts = result["tables"], ("listed", "trusted", "clean")
    means = {
        key: [mean(mean(t[key]) for t in found.values())] for key in next(iter(found.values()))
    }
    lines = [
        [
            name,
            *(markdown.percent(table.get(key, [])) for key in ("precision", "cleanlab")),
            *(f"{mean(table[key]):.1f}" for key in counts),
        ]
        for name, table in (found | {"Mean": means}).items()
    ]
    titles = ["Suspects", "Flipped labels that are trusted", "Suspects if none is flipped"]
    return markdown.table(["Table", "Precision", "cleanlab's", *titles], lines)
