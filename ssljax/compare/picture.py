"""A comparison as a picture: each method beside its baseline, and its gain with the interval."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ssljax.compare import tables
from ssljax.compare.summary import BySeed

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_Row = dict[str, Any]
_MARKERS = "osD^v"
_GRAY = "0.45"


def draw(result: tables.Result) -> "Figure":
    """For one number of labels, a line for each method. For several, curves against that number."""
    from matplotlib.figure import Figure

    rows, factor = result["rows"], tables.scale(result)
    curves = len({row["labels"] for row in rows}) > 1
    height = 4.2 if curves else 1.5 + 0.32 * len(rows)
    figure = Figure(figsize=(9, height), layout="constrained")
    scores, gains = figure.subplots(1, 2, sharex=curves, sharey=not curves)
    percent = factor == 100
    titles = tables.title(result) + (" (%)" if percent else "")
    gain = f"Gain over the labels alone ({'points, ' if percent else ''}95% interval)"
    if curves:
        _curves(scores, gains, rows, factor)
        figure.legend(loc="outside right center", frameon=False)
    else:
        _dots(scores, gains, rows, factor)
        figure.legend(loc="outside lower center", frameon=False, ncols=3)
    for axes, text in ((scores, titles), (gains, gain)):
        axes.set_title(text, fontsize=10, loc="left")
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(axis="y", color="0.92")
        axes.set_axisbelow(True)
    if not any(row["gain"] for row in rows):
        gains.set_visible(False)
    return figure


def _dots(scores: "Axes", gains: "Axes", rows: Sequence[_Row], factor: int) -> None:
    places = np.arange(len(rows))
    alone, each = (
        factor * np.array([r[k] for r in rows], float) for k in ("baseline_scores", "scores")
    )
    scores.plot(_means(rows, "scores", factor), places, "o", label="Mean", zorder=3)
    seeds = np.repeat(places, each.shape[1])
    scores.plot(each.ravel(), seeds, "|", color="C0", alpha=0.6, ms=10, label="Each seed")
    if not np.isnan(alone).all():
        means = _means(rows, "baseline_scores", factor)
        scores.plot(means, places, "o", color=_GRAY, mfc="white", ms=8, label="Labels alone")
    middles, reaches = _gains(rows, factor)
    gains.errorbar(middles, places, xerr=reaches, fmt="o", capsize=3)
    gains.axvline(0, color=_GRAY, linewidth=0.8)
    scores.set_yticks(places, list(map(_name, rows)))
    scores.set_ylim(len(rows) - 0.5, -0.5)


def _curves(scores: "Axes", gains: "Axes", rows: Sequence[_Row], factor: int) -> None:
    methods = list(dict.fromkeys(row["method"] for row in rows))
    counts = np.unique([row["labels"] for row in rows])
    for number, method in enumerate(methods):
        own = sorted((r for r in rows if r["method"] == method), key=lambda r: r["labels"])
        style: dict[str, Any] = {"color": f"C{number}", "marker": _MARKERS[number // 10 % 5]}
        places = np.array([row["labels"] for row in own])
        scores.plot(places, _means(own, "scores", factor), label=_name(own[-1]), **style)
        scores.plot(places, _means(own, "baseline_scores", factor), ":", mfc="white", **style)
        # The intervals stand a little apart, so that none hides another.
        shift = (counts[-1] / counts[0]) ** (0.1 * ((number + 0.5) / len(methods) - 0.5))
        middles, reaches = _gains(own, factor)
        gains.errorbar(places * shift, middles, yerr=reaches, capsize=2, linewidth=1, **style)
    scores.plot([], [], "o:", color=_GRAY, mfc="white", label="Labels alone")
    gains.axhline(0, color=_GRAY, linewidth=0.8)
    for axes in (scores, gains):
        axes.set(xscale="log", xlabel="Labels")
        axes.set_xticks(counts, [f"{count:,}" for count in counts])
        axes.minorticks_off()


def _name(row: _Row) -> str:
    """Matplotlib would read dollars as math, and hide a name that begins with an underscore."""
    name = " " + row["method"].replace("$", r"\$")
    return name if tables.present(row["scores"]) else f"{name} (failed)"


def _means(rows: Sequence[_Row], key: str, factor: int) -> list[float]:
    def mean(values: BySeed) -> float:
        return float(np.mean(tables.present(values) or np.nan))

    return [factor * mean(row[key]) for row in rows]


def _gains(rows: Sequence[_Row], factor: int) -> tuple[NDArray, NDArray]:
    """Each row's mean gain `[N]`, and how far its interval reaches down and up, `[2, N]`."""
    means, ends = np.full(len(rows), np.nan), np.full((2, len(rows)), np.nan)
    for place, gain in enumerate(row["gain"] for row in rows):
        if gain is not None:
            means[place], ends[:, place] = gain["mean"], gain["interval"] or np.nan
    return factor * means, factor * abs(ends - means)
