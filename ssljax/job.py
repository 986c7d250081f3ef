"""A whole training job: the run, its matched baseline, and the files that they leave."""

import dataclasses
import importlib.metadata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from ssljax import hyperparameters, recipes
from ssljax.data import sources, split
from ssljax.data.dataset import Dataset
from ssljax.run import devices, display, documents, fitting, predictions, report, verdict, workdir
from ssljax.run.fitting import Fit, Training
from ssljax.types import UNLABELED, InputError

_PACKAGES = ("ssljax", "jax", "jaxlib", "flax", "optax", "numpy")


@dataclasses.dataclass(frozen=True)
class Job:
    """The flags of `ssljax train`. `settings` holds those of `--set`."""

    data: str = "digits"
    data_dir: str = sources.DEFAULT_DATA_DIR
    labels: int | None = None
    unlabeled: int | None = None
    validation: int | None = None
    method: str = "auto"
    model: str | None = None
    preset: str = "default"
    augment: str = "default"
    seed: int = 0
    steps: int | None = None
    settings: Mapping[str, hyperparameters.Value] = dataclasses.field(default_factory=dict)
    baseline: bool = True
    workdir: str | None = None

    def load(self) -> Dataset:
        dataset = sources.load(self.data, self.data_dir)
        return dataset if self.validation is None else split.hold_out(dataset, self.validation)

    def prepare(self, dataset: Dataset) -> Training:
        """The problem that this job poses on `dataset`, and its learner."""
        problem = split.split(dataset, self.seed, self.labels, self.unlabeled)
        choices = (self.method, self.model, self.preset, self.augment, self.steps, self.settings)
        learner = recipes.build(problem.data, *choices)
        return Training(problem, learner, learner.plan, self.seed)


def train(job: Job) -> dict[str, Any]:
    """Runs or resumes the job, and returns the content of its `result.json`."""
    method = recipes.resolve(job.method)
    if job.workdir is None and jax.process_count() > 1:
        raise InputError("Several hosts need a --workdir that all of them can write to.")
    dataset = job.load()
    training = job.prepare(dataset)
    config = _config(job, method, training)
    folder = Path(job.workdir).expanduser() if job.workdir else workdir.create_default(method)
    with devices.use(), workdir.claim(folder, config):
        display.say(
            f"{method} with {config['model']}: {config['labels']:,} labeled and "
            f"{config['unlabeled']:,} unlabeled rows, in {folder}"
        )
        if devices.leader_says((folder / "result.json").exists()):
            display.say("This run has already finished.")
            result = documents.read(folder / "result.json")
        else:
            result = _run(job, dataset, training, config, folder)
    display.say(display.summary(result))
    display.say(f"Report: {folder / 'report.html'}")
    return result


def _run(
    job: Job, dataset: Dataset, training: Training, config: dict[str, Any], folder: Path
) -> dict[str, Any]:
    method, problem = config["method"], training.problem
    run = fitting.fit(training, folder, method)
    if devices.is_leader() and not (folder / "model").exists():
        run.predictor.save(folder / "model")
    if dataset.own:
        probs = run.predictor.probabilities(dataset.x)
        if devices.is_leader():
            predictions.write(folder / "predictions.csv", probs, problem.classes, problem.given)

    baseline = None
    differs = config["unlabeled"] and recipes.RECIPES[method].uses_unlabeled
    if job.baseline and differs and problem.x_test is not None:
        alone = training.baseline(run.progress.step)
        baseline = fitting.fit(alone, folder / "baseline", "labels alone")

    result = _result({"data": job.data} | config, run, baseline)
    if devices.is_leader():
        report.write(folder / "report.html", result, problem, run, baseline)
        documents.write(folder / "result.json", result)
    return result


def _result(config: dict[str, Any], run: Fit, baseline: Fit | None) -> dict[str, Any]:
    added = run.num_selected - config["labels"] if "rounds" in config else None
    comparison = verdict.compare(run.right, baseline.right if baseline else None)
    if baseline and added == 0:
        comparison["verdict"] = "inconclusive"  # No pseudo-label can explain a difference.
    return {
        "method": config["method"],
        "model": config["model"],
        "seed": config["seed"],
        "steps": run.progress.step,
        "test_accuracy": run.accuracy,
        "baseline_accuracy": baseline.accuracy if baseline else None,
        **comparison,
        "stop_reason": run.progress.stop_reason,
        "pseudo_labels": added,
        "train_seconds": run.progress.seconds,
        "devices": jax.device_count(),
        "device_kind": jax.devices()[0].device_kind,
        "resumed_from_step": run.resumed_from_step,
        "config": config,
        "versions": {name: importlib.metadata.version(name) for name in _PACKAGES},
    }


def _config(job: Job, method: str, training: Training) -> dict[str, Any]:
    """All that decides the result. A folder resumes only for the same one."""
    labels = np.asarray(training.problem.data.labels)
    return {
        "method": method,
        "model": training.learner.model.name,
        "preset": job.preset,
        "augment": job.augment,
        "seed": job.seed,
        "labels": int(np.sum(labels != UNLABELED)),
        "unlabeled": int(np.sum(labels == UNLABELED)),
        "validation": job.validation,
        "baseline": job.baseline,
        "data_checksum": split.checksum(training.problem),
        **hyperparameters.values(training.learner),
    }
