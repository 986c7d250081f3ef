"""Decision boundaries in two dimensions, with and without the unlabeled points.

python experiments/gallery.py
"""

from dataclasses import replace

import numpy as np
from absl import flags
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.datasets import make_circles, make_moons

from harness import command, studies
from ssljax import training
from ssljax.data.problem import Problem
from ssljax.job import Job
from ssljax.run.predictor import Predictor

_COLORS = ListedColormap(["#1f6fb2", "#d9730d"])
_POINTS = 600


def gaussians(
    centers: list[list[float]], spread: list[float], seed: int
) -> tuple[NDArray, NDArray]:
    """The centers belong to the two classes in turn."""
    group, rng = np.arange(2 * _POINTS) % len(centers), np.random.default_rng(seed)
    return np.array(centers)[group] + spread * rng.normal(size=(len(group), 2)), group % 2


def cases(seed: int) -> list[tuple[str, Job, tuple[NDArray, NDArray]]]:
    moons = make_moons(2 * _POINTS, noise=0.07, random_state=seed)
    circles = make_circles(2 * _POINTS, noise=0.05, factor=0.45, random_state=seed)
    turn = np.array([[1, 1], [-1, 1]])
    x, y = gaussians([[0, -1], [0, 1]], [3, 0.25], seed)
    stripes = x @ turn, y
    x, y = gaussians([[0, -1], [0, 1]], [2.4, 0.25], seed)
    ovals = x @ turn, y
    # The classes are low and high, but each has a larger and a smaller group, far apart.
    pairs = gaussians([[-4, -0.5], [4, 0.5]] * 2 + [[4, -0.5], [-4, 0.5]], [0.6, 0.42], seed)
    one_gaussian = {"components": 1, "prior_rows": 2, "rounds": 200, "unlabeled_weight": 1}
    return [
        ("label_spreading", Job(method="label_spreading", labels=4), moons),
        ("poisson", Job(method="poisson", labels=2), circles),
        (
            "cluster_label",
            Job(method="cluster_label", labels=16, settings={"num_clusters": 8}),
            moons,
        ),
        ("s3vm", Job(method="s3vm", model="logistic", augment="none", labels=2), ovals),
        ("em", Job(method="em", labels=2, settings=one_gaussian), stripes),
        ("em, on the wrong model", Job(method="em", labels=10, settings=one_gaussian), pairs),
    ]


def draw(axes: Axes, model: Predictor, problem: Problem, unlabeled: bool) -> None:
    x, labels, accuracy = problem.x, problem.y, model.test_metrics(problem)["accuracy"]
    low, high = x.min(axis=0) - 0.1 * np.ptp(x, axis=0), x.max(axis=0) + 0.1 * np.ptp(x, axis=0)
    grid = np.meshgrid(*np.linspace(low, high, 150).T)
    logits = model.outputs(np.stack(grid, axis=-1).reshape(-1, 2))
    side = (logits[:, 1] - logits[:, 0]).reshape(grid[0].shape)
    axes.contourf(*grid, side, [-np.inf, 0, np.inf], colors=["#d7e6f3", "#fae6d2"])
    if unlabeled:
        axes.plot(*x[labels < 0].T, ".", color="0.45", markersize=2)
    known = labels >= 0
    axes.scatter(
        x[known, 0], x[known, 1], c=labels[known], cmap=_COLORS, s=55, edgecolors="white", zorder=3
    )
    axes.set(xticks=[], yticks=[], xlabel=f"{accuracy:.0%} of new points right")


def main(values: flags.FlagValues) -> None:
    seed = command.seeds(values)[0]
    shown = cases(seed)[-1:] if values.quick else cases(seed)
    figure = Figure(figsize=(2.1 * len(shown) + 0.4, 4.8), layout="constrained")
    grid = figure.subplots(2, len(shown), squeeze=False)
    for (title, job, (x, y)), column in zip(shown, grid.T, strict=True):
        x = x.astype(np.float32)
        dataset = studies.of_arrays(x[:_POINTS], y[:_POINTS], x[_POINTS:], y[_POINTS:])
        findings = training.evaluate(replace(job, seed=seed), dataset)
        assert findings.baseline
        draw(column[0], findings.baseline, findings.problem, unlabeled=False)
        draw(column[1], findings.predictor, findings.problem, unlabeled=True)
        column[0].set_title(title, fontsize=11)
        print(f"{title}: {findings.verdict.sentence}", flush=True)
    grid[0, 0].set_ylabel("Labels alone", fontsize=11)
    grid[1, 0].set_ylabel("With the gray points", fontsize=11)
    figure.savefig(command.folder(values) / "gallery.png", dpi=100)


if __name__ == "__main__":
    command.run(main, "gallery")
