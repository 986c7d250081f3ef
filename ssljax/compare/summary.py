"""The content of `compare.json`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats

import ssljax
from ssljax.compare.entry import Entry
from ssljax.compare.store import Outcome
from ssljax.compare.trainings import Outcomes

# A figure for each seed, and None where there is none.
BySeed = list[float | None]


def of(entries: Sequence[Entry], outcomes: Sequence[Outcomes]) -> dict[str, Any]:
    """A row for each entry, and what they have in common."""
    job, problem, metric = entries[0].job, entries[0].problem, entries[0].metric
    rows = [_row(entry, done, metric) for entry, done in zip(entries, outcomes, strict=True)]
    firsts = {row["labels"]: row for row in reversed(rows)}
    for row in rows:
        first = firsts[row["labels"]]
        difference = paired(row["scores"], first["scores"], metric)
        row["against_first"] = None if row is first else difference

    tested_on = "test rows" if job.validation is None else "validation rows"
    every = [each for done in outcomes for each in (*done.runs.values(), *done.baselines.values())]
    return {
        "data": Path(job.data).name,
        "task": problem.task.name,
        "metric": metric,
        "tested_on": "rows whose labels were hidden" if problem.x_test is None else tested_on,
        "seeds": list(entries[0].problems),
        "imbalance": job.imbalance,
        "open_set": job.open_set,
        "rows": rows,
        "failures": [
            {"method": entry.job.method, "labels": entry.labels, "seed": seed}
            | {"baseline": baseline, "error": each["error"]}
            for entry, done in zip(entries, outcomes, strict=True)
            for baseline, by_seed in ((False, done.runs), (True, done.baselines))
            for seed, each in by_seed.items()
            if "error" in each and not (baseline and done.baselines is done.runs)
        ],
        "device_kinds": sorted({each["device_kind"] for each in every if "error" not in each}),
        "version": ssljax.__version__,
    }


def paired(ours: BySeed, theirs: BySeed, metric: str) -> dict[str, Any] | None:
    """The `mean` difference over the seeds that both have, and its two-sided 95% t `interval`.

    Every metric but R² lies between 0 and 1, so the interval then ends at -1 and at 1.

    Example:
        >>> paired([0.75, 0.5, None], [0.5, 0.5, 0.5], "accuracy")
        {'mean': 0.125, 'interval': [-1.0, 1.0]}
    """
    pairs = [(a, b) for a, b in zip(ours, theirs, strict=True) if a is not None and b is not None]
    if not pairs:
        return None
    differences = np.subtract(*np.transpose(pairs))
    mean = float(differences.mean())
    if len(pairs) == 1:
        return {"mean": mean, "interval": None}
    error = differences.std(ddof=1) / np.sqrt(len(pairs))
    reach = float(stats.t.ppf(0.975, len(pairs) - 1) * error)
    most = np.inf if metric == "r2" else 1.0
    return {"mean": mean, "interval": [max(mean - reach, -most), min(mean + reach, most)]}


def _row(entry: Entry, done: Outcomes, metric: str) -> dict[str, Any]:
    def figures(outcomes: Mapping[int, Outcome], name: str, part: str | None = None) -> BySeed:
        found = [outcomes.get(seed, {}) for seed in entry.problems]
        return [(each.get(part, {}) if part else each).get(name) for each in found]

    def metrics(outcomes: Mapping[int, Outcome], part: str) -> dict[str, BySeed]:
        names = dict.fromkeys(name for each in outcomes.values() for name in each.get(part, ()))
        return {name: figures(outcomes, name, part) for name in names}

    row: dict[str, Any] = {
        "method": entry.job.method,
        "model": entry.trainer.model_name if entry.trainer else None,
        "labels": entry.labels,
        "unlabeled": int(np.sum(~entry.problem.labeled)),
        "steps": entry.steps,
        "settings": {name: str(value) for name, value in entry.job.settings.items()},
    }
    names = {"scores": metric, "accuracies": "accuracy", "balanced_accuracies": "balanced_accuracy"}
    for prefix, outcomes in (("", done.runs), ("baseline_", done.baselines)):
        row |= {prefix + key: figures(outcomes, name, "metrics") for key, name in names.items()}
        row[f"{prefix}metrics"] = metrics(outcomes, "metrics")
    is_own_baseline = done.baselines is done.runs
    return row | {
        "transductive_metrics": metrics(done.runs, "transductive_metrics"),
        "steps_taken": figures(done.runs if entry.steps else {}, "steps"),
        "seconds": figures(done.runs, "seconds"),
        "cpu_seconds": figures(done.runs, "cpu_seconds"),
        "gain": None if is_own_baseline else paired(row["scores"], row["baseline_scores"], metric),
    }
