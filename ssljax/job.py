"""A whole training job: the run, its matched baseline, and the files that they leave."""

import dataclasses
import importlib.metadata
import zlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import jax
import numpy as np
from numpy.typing import NDArray

from ssljax import hyperparameters, recipes
from ssljax.data import sources, split
from ssljax.data.dataset import Dataset, chunks
from ssljax.data.split import Split
from ssljax.learners import Learner, Plan, State
from ssljax.run import devices, display, documents, loop, predictions, programs, verdict, workdir
from ssljax.run.checkpoints import Checkpoints
from ssljax.run.predictor import Predictor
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

    def prepare(self, dataset: Dataset) -> tuple[Split, Learner]:
        """The problem that this job poses on `dataset`, and its learner."""
        problem = split.split(dataset, self.seed, self.labels, self.unlabeled)
        choices = (self.method, self.model, self.preset, self.augment, self.steps, self.settings)
        return problem, recipes.build(problem.data, *choices)


@dataclasses.dataclass(frozen=True)
class _Fit:
    predictor: Predictor
    progress: loop.Progress
    resumed_from_step: int
    num_selected: int
    right: NDArray | None

    @property
    def accuracy(self) -> float | None:
        return None if self.right is None else float(self.right.mean())


def train(job: Job) -> dict[str, Any]:
    """Runs or resumes the job, and returns the content of its `result.json`."""
    method = recipes.resolve(job.method)
    if job.workdir is None and jax.process_count() > 1:
        raise InputError("Several hosts need a --workdir that all of them can write to.")
    dataset = job.load()
    problem, learner = job.prepare(dataset)
    config = _config(job, method, problem, learner)
    folder = Path(job.workdir).expanduser() if job.workdir else workdir.create_default(method)
    with devices.use(), workdir.claim(folder, config):
        display.say(
            f"{method} with {learner.model.name}: {config['labels']:,} labeled and "
            f"{config['unlabeled']:,} unlabeled rows, in {folder}"
        )
        if devices.leader_says((folder / "result.json").exists()):
            display.say("This run has already finished.")
            result = documents.read(folder / "result.json")
        else:
            result = _run(job, dataset, problem, learner, config, folder)
    display.say(display.summary(result))
    return result


def _run(
    job: Job,
    dataset: Dataset,
    problem: Split,
    learner: Learner,
    config: dict[str, Any],
    folder: Path,
) -> dict[str, Any]:
    method = config["method"]
    run = _fit(method, learner, learner.plan, problem, job.seed, folder)
    if devices.is_leader() and not (folder / "model").exists():
        run.predictor.save(folder / "model")
    if dataset.own:
        probs = run.predictor.probabilities(dataset.x)
        if devices.is_leader():
            predictions.write(folder / "predictions.csv", probs, problem.classes, problem.given)

    baseline = None
    differs = config["unlabeled"] and recipes.RECIPES[method].uses_unlabeled
    if job.baseline and differs and problem.x_test is not None:
        alone = learner.baseline(config["labels"] / len(problem.truth))
        plan = replace(alone.plan, round_steps=run.progress.step)
        labeled = split.labeled_only(problem)
        baseline = _fit("labels alone", alone, plan, labeled, job.seed, folder / "baseline")

    added = run.num_selected - config["labels"] if "rounds" in config else None
    comparison = verdict.compare(run.right, baseline.right if baseline else None)
    if baseline and added == 0:
        comparison["verdict"] = "inconclusive"  # No pseudo-label can explain a difference.
    result = {
        "method": method,
        "model": learner.model.name,
        "seed": job.seed,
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
        "config": {"data": job.data} | config,
        "versions": {name: importlib.metadata.version(name) for name in _PACKAGES},
    }
    if devices.is_leader():
        documents.write(folder / "result.json", result)
    return result


def _fit(title: str, learner: Learner, plan: Plan, problem: Split, seed: int, folder: Path) -> _Fit:
    log = workdir.MetricsLog(folder / "metrics.jsonl")
    starts = []

    def diagnose(state: State, added: NDArray) -> loop.Record:
        checked = (added != UNLABELED) & (problem.truth != UNLABELED)
        right = Predictor.of(learner, devices.to_host(state.variables), problem).right(problem)
        return {
            "checked": int(checked.sum()),
            "correct": int(np.sum(added[checked] == problem.truth[checked])),
            "test_accuracy": None if right is None else float(right.mean()),
        }

    def on_start(step: int) -> None:
        starts.append(step)
        log.rewind(step)
        if step:
            display.say(f"{title}: resuming from step {step:,}")

    with display.progress_bar(title, plan.rounds * plan.round_steps, plan.rounds > 1) as show:

        def on_record(record: loop.Record) -> None:
            log.append(record)
            show(record)

        hooks = loop.Hooks(on_start, on_record, diagnose)
        checkpoints = Checkpoints(folder / "checkpoints")
        state, progress = loop.train(learner, problem.data, seed, plan, checkpoints, hooks)
    predictor = Predictor.of(learner, devices.to_host(state.variables), problem)
    num_selected = int(np.sum(np.asarray(programs.selected_labels(state)) != UNLABELED))
    return _Fit(predictor, progress, starts[0], num_selected, predictor.right(problem))


def _config(job: Job, method: str, problem: Split, learner: Learner) -> dict[str, Any]:
    """All that decides the result. A folder resumes only for the same one."""
    labels = np.asarray(problem.data.labels)
    checksum = zlib.crc32(repr(problem.classes).encode())
    for array in (problem.data.x, problem.truth, problem.x_test, problem.y_test):
        for _, rows in chunks(np.asarray(array)) if array is not None else ():
            checksum = zlib.crc32(np.ascontiguousarray(rows).data, checksum)
    return {
        "method": method,
        "model": learner.model.name,
        "preset": job.preset,
        "augment": job.augment,
        "seed": job.seed,
        "labels": int(np.sum(labels != UNLABELED)),
        "unlabeled": int(np.sum(labels == UNLABELED)),
        "validation": job.validation,
        "baseline": job.baseline,
        "data_checksum": f"{checksum:08x}",
        **hyperparameters.values(learner),
    }
