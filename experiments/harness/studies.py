"""A job beside its baseline, for each seed, as stored cells."""

import time
from dataclasses import replace

import numpy as np
from absl import flags

from harness import cells, command, markdown
from ssljax.data import sources
from ssljax.data.dataset import Dataset
from ssljax.job import Job
from ssljax.run import fitting
from ssljax.types import UNLABELED, InputError

_QUICK_ROWS = 1000
_QUICK_STEPS = 20


def images(values: flags.FlagValues) -> Dataset:
    """The data set of `--data`, or a sample of it with `--quick`."""
    dataset = sources.load(values.data, values.data_dir)
    if dataset.x_test is None or dataset.x.ndim != 4:
        raise InputError(f"This needs images with a test set, and {values.data} is not that.")

    def some(rows: np.ndarray | None) -> np.ndarray:
        rows = np.asarray(rows)
        return rows[np.random.default_rng(0).permutation(len(rows))[:_QUICK_ROWS]]

    names = ("x", "y", "x_test", "y_test") if values.quick else ()
    return replace(dataset, **{name: some(getattr(dataset, name)) for name in names})  # type: ignore[arg-type]


def measure(values: flags.FlagValues, job: Job, dataset: Dataset) -> list[cells.Cell]:
    """The `accuracy`, the same for the labels alone, the `transductive` one and the `seconds`.

    Those are CPU time, summed over the threads, for compiling, training and testing the run.
    """

    def cell(job: Job) -> cells.Cell:
        training = job.prepare(dataset)
        problem = training.problem

        def run(_: object) -> cells.Cell:
            started = time.process_time()
            fit = fitting.fit(training)
            seconds = time.process_time() - started
            alone = fitting.fit(training.baseline(fit.progress.step)).accuracy
            hidden = (problem.labels == UNLABELED) & (problem.truth != UNLABELED)
            predicted = fit.predictor.outputs(problem.x[hidden]).argmax(axis=1)
            title = f"{job.method}, {job.labels} labels, seed {job.seed}"
            print(f"{fit.accuracy:7.2%} ({alone:.2%}) {seconds:5.0f} s  {title}", flush=True)
            figures = {"accuracy": fit.accuracy, "accuracy_alone": alone, "seconds": seconds}
            return figures | {"transductive": np.mean(predicted == problem.truth[hidden])}

        return cells.stored(
            command.folder(values), cells.describe(training) | {"with_baseline": True}, run
        )

    job = replace(job, steps=_QUICK_STEPS) if values.quick else job
    return [cell(replace(job, seed=seed)) for seed in command.seeds(values)]


def percent(done: list[cells.Cell], key: str) -> str:
    return markdown.percent([cell[key] for cell in done if cell.get(key) is not None])


def seconds(done: list[cells.Cell]) -> str:
    median = np.median([cell["seconds"] for cell in done])
    return f"{median:.{1 if median < 10 else 0}f}"
