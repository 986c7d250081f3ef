"""Accuracy against the number of labels, for each method beside its matched baseline.

python experiments/few_labels.py --data=mnist --methods=auto --labels=10,20,100,600
python experiments/few_labels.py --data=fashion_mnist --augment=photo --methods=auto --labels=1000
"""

from dataclasses import replace

import numpy as np
from absl import flags
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from harness import command, markdown, studies
from ssljax.data.dataset import Dataset
from ssljax.job import Job
from ssljax.types import UNLABELED

_ALL = "pi,pseudo_label,mean_teacher,vat,balanced_match,fixmatch,flexmatch,freematch,softmatch"
_METHODS = flags.DEFINE_list("methods", _ALL, "Those of `ssljax methods`.")
_LABELS = flags.DEFINE_list("labels", "10,20,100,600", "The numbers of labels.")
flags.register_validator("labels", lambda v: all(map(str.isdecimal, v)), "Give whole numbers.")
_AUGMENT = flags.DEFINE_string("augment", "default", "As for `ssljax train`.")
_STEPS = flags.DEFINE_integer("steps", None, "As for `ssljax train`.")
_POOL = flags.DEFINE_enum(
    "pool",
    "whole",
    ["whole", "imbalanced", "foreign"],
    "imbalanced: the classes fall off from 10 to 1. foreign: a fifth of the rows are of no class.",
)


def disturbed(dataset: Dataset, pool: str) -> Dataset:
    """The labels that a run keeps are still balanced, and the test set is unchanged."""
    x, y, rng = dataset.x, np.asarray(dataset.y).astype(int), np.random.default_rng(0)
    if pool == "imbalanced":
        kept = rng.random(len(y)) < 0.1 ** (y / y.max())
        return replace(dataset, x=x[kept], y=y[kept])
    if pool == "foreign":
        # The top of one image over the bottom of another, turned on its side.
        foreign, half = np.flatnonzero(rng.random(len(y)) < 0.2), x.shape[1] // 2
        x = x.copy()
        x[foreign] = np.rot90(np.hstack([x[foreign, :half], x[foreign[::-1], half:]]), axes=(1, 2))
        y[foreign] = UNLABELED
    return replace(dataset, x=x, y=y)


def main(values: flags.FlagValues) -> None:
    dataset, counts = disturbed(studies.images(values), _POOL.value), list(map(int, _LABELS.value))
    figure, lines = Figure(figsize=(6.5, 3.8), layout="constrained"), []
    axes = figure.subplots()
    for number, method in enumerate(_METHODS.value):
        job = Job(method=method, augment=_AUGMENT.value, steps=_STEPS.value)
        runs = [studies.measure(values, replace(job, labels=n), dataset) for n in counts]
        for count, done in zip(counts, runs, strict=True):
            ours, alone = (studies.percent(done, key) for key in ("accuracy", "accuracy_alone"))
            worst = f"{100 * min(cell['accuracy'] for cell in done):.2f}"
            lines.append([f"`{method}`", f"{count:,}", ours, worst, alone, studies.seconds(done)])
        for key, style, label in (
            ("accuracy", "o-", method),
            ("accuracy_alone", "o:", "labels alone"),
        ):
            errors = [100 * (1 - np.mean([cell[key] for cell in done])) for done in runs]
            axes.loglog(counts, errors, style, color=f"C{number}", label=label)
    axes.set(xlabel="Labels", ylabel="Test error (%), mean of the seeds")
    axes.set_xticks(counts, list(map(str, counts)))
    axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.yaxis.set_major_formatter("{x:g}")
    axes.minorticks_off()
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right upper", frameon=False)
    figure.savefig(command.folder(values) / "few_labels.png", dpi=100)
    header = ["Method", "Labels", "Test", "Worst seed", "Labels alone", "CPU seconds"]
    command.show(values, "few_labels", markdown.table(header, lines))


if __name__ == "__main__":
    command.run(main, "few_labels", "mnist")
