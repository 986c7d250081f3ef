"""A job beside its baseline, for each seed, as stored cells."""

import time
from dataclasses import replace
from typing import Any

import numpy as np
from absl import flags
from numpy.typing import NDArray

from harness import cells, command, markdown
from ssljax import hyperparameters
from ssljax.data import arrays
from ssljax.data.dataset import Dataset
from ssljax.job import Job
from ssljax.types import InputError

_QUICK_ROWS = 1000
_QUICK_STEPS = 20


def images(values: flags.FlagValues) -> Dataset:
    """The data set of `--data`, or a sample of it with `--quick`."""
    dataset = Job(data=values.data, data_dir=values.data_dir, encoder="none").load()
    if dataset.x_test is None or not (dataset.encoder and dataset.encoder.kind.is_grid):
        raise InputError(f"This needs images with a test set, and {values.data} is not that.")
    if not values.quick:
        return dataset

    def some(rows: Any) -> Any:
        return rows[np.random.default_rng(0).permutation(len(rows))[:_QUICK_ROWS]]

    names = ("x", "y", "x_test", "y_test")
    return replace(dataset, **{name: some(getattr(dataset, name)) for name in names})


def of_arrays(*content: NDArray) -> Dataset:
    """The encoded data set of `x` and `y`, and optionally `x_test` and `y_test`."""
    return Job().encode(arrays.read(arrays.Arrays(*content)))


def measure(values: flags.FlagValues, job: Job, dataset: Dataset) -> list[cells.Cell]:
    """The `accuracy`, the same for the labels alone, the `transductive` one and the `seconds`.

    Those are CPU time, summed over the threads, for compiling, training and testing the run.
    """

    def cell(job: Job) -> cells.Cell:
        prepared = job.prepare(dataset)
        problem, trainer = prepared.problem, prepared.trainer

        def run(_: object) -> cells.Cell:
            started = time.process_time()
            predictor = trainer.fit(problem)
            accuracy = predictor.test_metrics(problem)["accuracy"]
            seconds = time.process_time() - started
            baseline = trainer.baseline(problem, predictor.history).fit(problem)
            alone = baseline.test_metrics(problem)["accuracy"]
            hidden = predictor.outputs(problem.x[problem.hidden])
            transductive = problem.task.metrics(hidden, problem.truth[problem.hidden])["accuracy"]
            title = f"{job.method}, {job.labels} labels, seed {job.seed}"
            print(f"{accuracy:7.2%} ({alone:.2%}) {seconds:5.0f} s  {title}", flush=True)
            figures = {"accuracy": accuracy, "accuracy_alone": alone, "seconds": seconds}
            return figures | {"transductive": transductive}

        settings = cells.describe(prepared) | {"with_baseline": True}
        return cells.stored(command.folder(values), settings, run)

    if values.quick and "round_steps" in hyperparameters.values(job.prepare(dataset).learner):
        job = replace(job, steps=_QUICK_STEPS)
    return [cell(replace(job, seed=seed)) for seed in command.seeds(values)]


def percent(done: list[cells.Cell], key: str) -> str:
    return markdown.percent([cell[key] for cell in done if cell.get(key) is not None])


def seconds(done: list[cells.Cell]) -> str:
    median = np.median([cell["seconds"] for cell in done])
    return f"{median:.{1 if median < 10 else 0}f}"
