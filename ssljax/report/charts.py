"""Where a chart's points and ticks lie. `figures.html` draws them as SVG."""

import dataclasses
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

_MOST_POINTS = 500
_MARGIN = 0.04  # Of an axis's range, at each end.

Scale = Literal["linear", "log", "percent"]


class Series(NamedTuple):
    """Points under one `label`. Their `color` is a variable of the stylesheet."""

    label: str
    x: ArrayLike
    y: ArrayLike
    color: str = "blue"
    style: Literal["line", "dashes", "dots"] = "line"


class Tick(NamedTuple):
    place: float
    text: str


@dataclasses.dataclass(frozen=True)
class Chart:
    """All coordinates, the series' too, run from 0 to 1 along their axis."""

    title: str
    x_title: str
    y_title: str
    x_ticks: list[Tick]
    y_ticks: list[Tick]
    series: list[Series]


def plot(
    title: str,
    x_title: str,
    series: Sequence[Series],
    y_scale: Scale = "linear",
    y_title: str = "",
) -> Chart:
    """Fits the axes to the series. A long one is thinned, and an empty one is left out."""
    thinned = [s._replace(x=_thinned(s.x), y=_thinned(s.y)) for s in series if np.size(s.x)]
    xs, ys = np.hstack([s.x for s in thinned]), np.hstack([s.y for s in thinned])
    x_axis = _Axis(xs.min(), xs.max())
    y_axis = _Axis(ys.min(), ys.max(), log=y_scale == "log")
    return Chart(
        title=title,
        x_title=x_title,
        y_title=y_title,
        x_ticks=x_axis.ticks(whole=bool(np.all(xs % 1 == 0))),
        y_ticks=y_axis.ticks(whole=bool(np.all(ys % 1 == 0)), percent=y_scale == "percent"),
        series=[s._replace(x=x_axis.place(s.x), y=y_axis.place(s.y)) for s in thinned],
    )


def round_numbers(low: float, high: float, most: int, whole: bool = False) -> NDArray:
    """Evenly spaced round numbers from `low` to `high`, with at most so many steps between them.

    Example:
        >>> round_numbers(3, 47, most=5).tolist()
        [10.0, 20.0, 30.0, 40.0]
    """
    least = max((high - low) / most, float(whole))
    if least == 0:
        return np.array([low])
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(least))
    step = steps[np.argmax(steps >= least)]
    return step * np.arange(np.ceil(low / step), np.floor(high / step) + 1) + 0.0


def number(value: float) -> str:
    """With commas, and without the noise that arithmetic leaves in the last digits."""
    return f"{value:,.12g}"


class _Axis(NamedTuple):
    least: float
    most: float
    log: bool = False

    def place(self, values: ArrayLike) -> NDArray:
        scale = np.log if self.log else np.asarray
        low, high = scale([self.least, self.most])
        if low == high:
            return np.full(np.shape(values), 0.5)
        return _MARGIN + (1 - 2 * _MARGIN) * (scale(values) - low) / (high - low)

    def ticks(self, whole: bool, percent: bool = False) -> list[Tick]:
        if self.log and self.most > 10 * self.least:
            powers = 10 ** np.arange(np.floor(np.log10(self.least)), np.log10(self.most) + 1)
            if self.most < 300 * self.least:
                powers = np.outer(powers, [1, 2, 5]).ravel()
            values = powers[:: len(powers) // 13 + 1]
        else:
            margin = _MARGIN * (self.most - self.least) * (not self.log)
            steps = 4 if max(abs(self.least), self.most) >= 1e6 else 6  # Long numbers need room.
            values = round_numbers(self.least - margin, self.most + margin, steps, whole)
        return [
            Tick(place, f"{100 * value:.4g}%" if percent else number(value))
            for value, place in zip(values, self.place(values), strict=True)
            if 0 <= place <= 1
        ]


def _thinned(values: ArrayLike) -> NDArray:
    values = np.asarray(values, float)
    return values[np.linspace(0, len(values) - 1, min(len(values), _MOST_POINTS)).astype(int)]
