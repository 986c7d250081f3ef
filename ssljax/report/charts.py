"""The report's curves, as SVG images. No text of the user's enters them."""

import base64
import io
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, PercentFormatter, StrMethodFormatter
from numpy.typing import NDArray
from PIL import Image

from ssljax.run.history import Record

_RUN, _BASELINE, _WRONG, _UNKNOWN = "#1f6fb2", "#8a8a8a", "#d9730d", "#b9cfe3"
_TERMS = {
    "cross_entropy": "Cross-entropy",
    "consistency": "Consistency",
    "reconstruction": "Reconstruction",
    "hinge": "Hinge loss of the labeled rows",
    "hat": "Hat loss of the unlabeled rows",
    "discriminator": "Real or generated",
    "generator": "Feature matching",
}


def losses(run: Sequence[Record], baseline: Sequence[Record]) -> dict[str, str]:
    """An image for each term of the loss, under its title."""
    logged = {name for record in run for name in record}
    terms = {name: title for name, title in _TERMS.items() if name in logged}
    if not terms and "loss" in logged:
        terms = {"loss": "Loss"}
    images = {}
    for name, title in terms.items():
        axes = _axes("Step")
        for label, records, color in (
            ("labels alone", baseline, _BASELINE),
            ("this run", run, _RUN),
        ):
            if points := [(r["step"], r[name]) for r in records if r.get(name, 0) > 0]:
                marker = "o" if len(points) < 5 else ""
                axes.plot(*zip(*points, strict=True), color=color, marker=marker, label=label)
        if axes.lines:
            _log_scale(axes)
            images[title] = _image(axes)
    return images


def accuracy_by_round(rounds: Sequence[Record], baseline: float | None) -> str:
    axes = _axes("Round")
    if baseline is not None:
        axes.axhline(baseline, color=_BASELINE, linestyle="--", label="labels alone, at the end")
    numbers, accuracies = ([r[key] for r in rounds] for key in ("round", "test_accuracy"))
    axes.plot(numbers, accuracies, "o-", color=_RUN, label="this run")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return _image(axes)


def objective(rounds: Sequence[Record]) -> str:
    axes = _axes("Round")
    numbers, values = ([r[key] for r in rounds] for key in ("round", "objective"))
    axes.plot(numbers, values, "o-", color=_RUN, label="this run")
    return _image(axes)


def predicted_against_true(predicted: NDArray, true: NDArray) -> str:
    """A regression's predictions, for up to 1,000 rows."""
    axes, every = _axes("True value"), len(true) // 1000 + 1
    axes.axline(
        (true.min(), true.min()), slope=1, color=_BASELINE, linestyle="--", label="no error"
    )
    axes.plot(true[::every], predicted[::every], ".", color=_RUN, alpha=0.5, label="a row")
    axes.set_ylabel("Predicted value")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(4))
        axis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    return _image(axes)


def sheet(images: NDArray) -> str:
    """Up to 64 images `[N, H, W, channels]` from 0 to 1, in rows of 16."""
    columns = min(len(images), 16)
    images = np.pad(
        images[: min(len(images), 64) // columns * columns], [(0, 0), (1, 1), (1, 1), (0, 0)]
    )
    grid = np.vstack([np.hstack(list(row)) for row in np.split(images, len(images) // columns)])
    pixels = np.round(255 * (grid if grid.shape[2] == 3 else grid.mean(axis=2))).astype(np.uint8)
    png = io.BytesIO()
    Image.fromarray(pixels).save(png, "PNG")
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()


def added_by_round(rounds: Sequence[Record]) -> str:
    axes = _axes("Round")
    parts: Mapping[tuple[str, str], list[int]] = {
        ("right", _RUN): [r["correct"] for r in rounds],
        ("wrong", _WRONG): [r["checked"] - r["correct"] for r in rounds],
        ("true class unknown", _UNKNOWN): [r["added"] - r["checked"] for r in rounds],
    }
    bottom = [0] * len(rounds)
    for (label, color), counts in parts.items():
        if any(counts):
            axes.bar([r["round"] for r in rounds], counts, 0.8, bottom, color=color, label=label)
            bottom = [a + b for a, b in zip(bottom, counts, strict=True)]
    _whole_numbers(axes, "y")
    return _image(axes)


def _axes(x_label: str) -> Axes:
    axes = Figure(figsize=(4.6, 2.9), layout="constrained").subplots()
    axes.set_xlabel(x_label)
    axes.spines[["top", "right"]].set_visible(False)
    _whole_numbers(axes, "x")
    return axes


def _log_scale(axes: Axes) -> None:
    """With plain numbers, and enough of them if the curves span little."""
    axes.set_yscale("log")
    low, high = axes.get_ylim()
    steps = (1,) if high > 300 * low else (1, 2, 5) if high > 8 * low else range(1, 10)
    axes.yaxis.set_major_locator(LogLocator(subs=steps))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.minorticks_off()


def _whole_numbers(axes: Axes, name: str) -> None:
    axis = getattr(axes, f"{name}axis")
    axis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    axis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def _image(axes: Axes) -> str:
    axes.legend(frameon=False, loc="lower left", bbox_to_anchor=(0, 1), ncols=3, borderpad=0)
    svg = io.BytesIO()
    assert isinstance(axes.figure, Figure)
    axes.figure.savefig(svg, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(svg.getvalue()).decode()
