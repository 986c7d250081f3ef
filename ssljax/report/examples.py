"""The rows that the report shows: sure ones, unsure ones, and labels that may be wrong."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ssljax.data.dataset import Dataset
from ssljax.data.tasks import Classification, Task
from ssljax.report import charts, rows
from ssljax.run.trust import margins
from ssljax.study.judge import Findings
from ssljax.study.suspects import Suspects
from ssljax.study.verdict import readable

_COUNT = 6
_POOL = 5000
_SIDE, _SECONDS = 160, 3  # Of pictures and sounds, which make most of a page's size.


class Example(NamedTuple):
    """A row with the model's `answer`, and the `other` class or label that it is weighed against.

    The `probability` is that of the answer, if it is a class.
    """

    shown: rows.Shown
    answer: object
    probability: float | None = None
    other: object = None


def of(
    findings: Findings, dataset: Dataset, suspects: Suspects | None, seed: int
) -> dict[str, list[Example]]:
    """The `sure`, `unsure` and `suspect` rows, or under regression `low`, `high` and `suspect`."""
    problem, task = findings.problem, findings.predictor.task
    pool = np.flatnonzero(~problem.labeled)
    pool = np.random.default_rng(seed).choice(pool, min(len(pool), _POOL), replace=False)
    pool = pool[np.unique(problem.groups[pool], return_index=True)[1]]  # Copies appear once.
    outputs, count = findings.outputs[pool], min(_COUNT, (len(pool) + 1) // 2)

    def show(chosen: NDArray, *columns: list) -> list[Example]:
        shown = rows.show(dataset, problem.source_rows[chosen], side=_SIDE, seconds=_SECONDS)
        # Lists of cells take much room, and sounds many bytes.
        small = any(row.picture or row.texts for row in shown)
        return list(map(Example, shown if small else shown[: _COUNT // 2], *columns))

    found, y = {}, task.decide(outputs)
    if isinstance(task, Classification):
        scores = task.scores(outputs)
        order = np.argsort(margins(scores), kind="stable")
        unsure, sure = order[:count], _in_turns(order[count:][::-1], y)[:count]
        for name, chosen in (("sure", sure), ("unsure", unsure)):
            chances = task.probabilities(outputs[chosen])[np.arange(len(chosen)), y[chosen]]
            columns = [_written(task, y[chosen]), chances.tolist()]
            if name == "unsure":
                columns.append(_written(task, np.argsort(-scores[chosen], kind="stable")[:, 1]))
            found[name] = show(pool[chosen], *columns)
    else:
        order = np.argsort(y, kind="stable")
        for name, chosen in (("low", order[:count]), ("high", order[count:][::-1][:count])):
            found[name] = show(pool[chosen], _written(task, y[chosen]))
    if suspects is not None:
        chosen, likely = suspects.rows[:_COUNT], _written(task, suspects.likely[:_COUNT])
        given = task.as_written(problem.y[chosen]).tolist()
        if not isinstance(task, Classification):
            given = list(map(charts.number, given))
        found["suspect"] = show(chosen, likely, [None] * _COUNT, given)
    return {name: examples for name, examples in found.items() if examples}


def _in_turns(order: NDArray, y: NDArray) -> NDArray:
    """Lets every class have its first row in the `order` before any has its second."""
    turns = np.zeros(len(order), int)
    for label in np.unique(y[order]):
        own = y[order] == label
        turns[own] = np.arange(own.sum())
    return order[np.argsort(turns, kind="stable")]


def _written(task: Task, y: NDArray) -> list:
    if isinstance(task, Classification):
        return task.as_written(y).tolist()
    return [f"-{readable(-value)}" if value < 0 else readable(value) for value in y]
