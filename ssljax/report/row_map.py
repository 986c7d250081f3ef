"""The report's map: a sample of the rows, laid out by what they look like."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ssljax.data.kinds import Kind
from ssljax.data.problem import Problem
from ssljax.data.tasks import Regression
from ssljax.numerics import layout
from ssljax.report import tallies
from ssljax.study.judge import Findings

_FEWEST_ROWS, _MOST_ROWS = 10, 700
_MOST_VALUES = 2**27  # Wider rows get a smaller sample.
_LONGEST_SIDE, _MOST_COLUMNS = 64, 1024
_ROWS_AT_ONCE = 32
# These colors, mostly Paul Tol's, stay distinct under the common kinds of color blindness.
_CLASS_COLORS = (
    *("#77aadd", "#d55e00", "#117733", "#ddaa33", "#aa3377"),
    *("#332288", "#44bb99", "#ee99aa", "#888888", "#663311"),
)
_RAMP = ("#d55e00", "#f0b060", "#b8bcc2", "#77aadd", "#1a4f94")
_CONFIDENCES = (0.25, 0.5, 0.75, 0.9)


class Dot(NamedTuple):
    """A row, at a place from 0 to 1. Its `answer` is its label, or else the prediction."""

    x: float
    y: float
    color: str
    labeled: bool
    row: int
    answer: object


class Map(NamedTuple):
    """The `dots` in the order to draw them, and what their colors mean."""

    dots: list[Dot]
    colored_by: str
    legend: list[tuple[str, object]]


def of(findings: Findings, seed: int) -> Map | None:
    """It takes bounded time and memory, whatever the number of rows. Too few rows get no map."""
    problem, task, rng = findings.problem, findings.predictor.task, np.random.default_rng(seed)
    labeled = problem.labeled
    if len(labeled) < _FEWEST_ROWS:
        return None
    count = int(np.clip(_MOST_VALUES // math.prod(problem.x.shape[1:]), _FEWEST_ROWS, _MOST_ROWS))
    rows = _sample(labeled, count, rng)
    outputs, labeled = findings.unseen_outputs[rows], labeled[rows]
    y = np.where(labeled, problem.y[rows], task.decide(outputs))
    if isinstance(task, Regression):
        edges, names = tallies.ranges(y, most=len(_RAMP))
        colored_by, answers = "value", [f"{value:,.6g}" for value in y]
        shades, legend = _ramp(np.digitize(y, edges), names)
    elif task.num_outputs > len(_CLASS_COLORS):
        confidence = task.probabilities(outputs)[np.arange(len(y)), y]
        colored_by, answers = "confidence", task.as_written(y).tolist()
        names = tallies.range_names([f"{edge:.0%}" for edge in _CONFIDENCES])
        shades, legend = _ramp(np.digitize(confidence, _CONFIDENCES), names)
    else:
        # The commonest class gets the palest color.
        order = np.argsort(-np.bincount(y, minlength=task.num_outputs), kind="stable")
        colors = np.array(_CLASS_COLORS)[np.argsort(order)]
        colored_by, answers = "class", task.as_written(y).tolist()
        shades, legend = colors[y], list(zip(colors.tolist(), task.classes, strict=True))

    # The distance between token ids means nothing, so their outputs stand in for them.
    features = outputs if problem.kind == Kind.TOKENS else _features(problem, rows, seed)
    places = layout.tsne(features, seed)
    columns = (*places.T.tolist(), shades.tolist(), labeled.tolist())
    dots = list(map(Dot, *columns, problem.source_rows[rows].tolist(), answers))
    sizes = dict(zip(*np.unique(shades, return_counts=True), strict=True))
    return Map(sorted(dots, key=lambda dot: (dot.labeled, -sizes[dot.color])), colored_by, legend)


def _sample(labeled: NDArray, count: int, rng: np.random.Generator) -> NDArray:
    """A fifth of the sample is labeled, unless there are too few rows of one kind."""
    known, unknown = np.flatnonzero(labeled), np.flatnonzero(~labeled)
    known = rng.choice(known, min(len(known), max(count // 5, count - len(unknown))), replace=False)
    unknown = rng.choice(unknown, min(len(unknown), count - len(known)), replace=False)
    return np.sort(np.concatenate([known, unknown]))


def _features(problem: Problem, rows: NDArray, seed: int) -> NDArray:
    """The rows as the model sees them. Wide ones are hashed, which roughly keeps distances."""

    def shortened(part: NDArray) -> NDArray:
        values = np.asarray(problem.x[part])
        if problem.kind.is_grid:
            down, across = (math.ceil(side / _LONGEST_SIDE) for side in values.shape[1:3])
            values = values[:, ::down, ::across]
        values = problem.units(values).reshape(len(part), -1)
        width = values.shape[1]
        signs = np.random.default_rng(seed).choice(np.array([-1, 1], np.float32), width)
        starts = np.linspace(0, width, min(width, _MOST_COLUMNS), endpoint=False).astype(int)
        return np.add.reduceat(values * signs, starts, axis=1)

    parts = np.array_split(rows, math.ceil(len(rows) / _ROWS_AT_ONCE))
    return np.concatenate([shortened(part) for part in parts])


def _ramp(ranges: NDArray, names: list[str]) -> tuple[NDArray, list[tuple[str, object]]]:
    """The color of each row's range, and the legend."""
    colors = np.array(_RAMP)[np.linspace(0, len(_RAMP) - 1, len(names)).round().astype(int)]
    return colors[ranges], list(zip(colors.tolist(), names, strict=True))
