"""Semi-supervised regression on a spiral, and on a real table.

    python experiments/regression.py

The table is scikit-learn's diabetes data (Efron, Hastie, Johnstone and Tibshirani 2004).
"""

import numpy as np
from absl import flags
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.datasets import load_diabetes

from harness import command, markdown
from ssljax import SemiSupervisedRegressor

_LABELS = 30
_METHODS = ("laplacian", "pi", "auto")


def spiral(seed: int) -> tuple[NDArray, NDArray]:
    """The value changes slowly along the curve, and is opposite on neighboring arms."""
    rng = np.random.default_rng(seed)
    t = np.sqrt(rng.uniform(9, 250, 1600))
    return np.column_stack([t * np.cos(t), t * np.sin(t)]) + 0.2 * rng.normal(
        size=(1600, 2)
    ), np.cos(t / 2)


def scores(method: str, table: tuple[NDArray, NDArray], seed: int) -> tuple[float, float]:
    """R² on a quarter of the rows, with the unlabeled rows and without."""
    x, y = table
    test, known, unknown = np.split(
        np.random.default_rng(seed).permutation(len(y)), [len(y) // 4, len(y) // 4 + _LABELS]
    )
    model = SemiSupervisedRegressor(method, random_state=seed)
    values = np.concatenate([y[known], np.full(len(unknown), np.nan)])
    both = model.fit(x[np.concatenate([known, unknown])], values).score(x[test], y[test])
    return both, model.fit(x[known], y[known]).score(x[test], y[test])


def main(values: flags.FlagValues) -> None:
    figure, lines = Figure(figsize=(8, 2.6), layout="constrained"), []
    sets = {"Spiral": spiral, "Diabetes": lambda seed: load_diabetes(return_X_y=True)}
    methods = _METHODS[:1] if values.quick else _METHODS
    for axes, (name, load) in zip(figure.subplots(1, 2, sharey=True), sets.items(), strict=True):
        for row, method in enumerate(methods):
            both, alone = np.array([scores(method, load(s), s) for s in command.seeds(values)]).T
            lines.append(
                [
                    name,
                    f"`{method}`",
                    *(f"{a.mean():.3f} ± {a.std(ddof=len(a) > 1):.3f}" for a in (both, alone)),
                ]
            )
            dots = axes.plot(both, 0 * both + row - 0.12, "o", alone, 0 * alone + row + 0.12, "o")
            dots[0].set(color="#1f6fb2")
            dots[1].set(color="#1f6fb2", fillstyle="none")
        axes.set(title=f"{name}, {_LABELS} labels", xlabel="R² on new rows, a dot for each seed")
        axes.set_yticks(range(len(methods)), methods)
        axes.spines[["top", "right"]].set_visible(False)
    names = ["With the unlabeled rows", "Labels alone"]
    figure.legend(dots, names, loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(command.folder(values) / "regression.png", dpi=100)
    command.show(
        values, "regression", markdown.table(["Data", "Method", "R²", "Labels alone"], lines)
    )


if __name__ == "__main__":
    command.run(main, "regression")
