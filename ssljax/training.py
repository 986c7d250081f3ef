"""`ssljax train`: a job in its folder, and the files that it leaves."""

import importlib.metadata
import math
import re
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import flax.linen as nn
import jax
import numpy as np
from numpy.typing import NDArray

from ssljax import hyperparameters, recipes, report
from ssljax.data import split
from ssljax.data.dataset import Dataset
from ssljax.data.split import Split
from ssljax.job import Job
from ssljax.report import predictions
from ssljax.report import sentences as findings
from ssljax.run import devices, display, documents, workdir
from ssljax.run.fitting import Training
from ssljax.study import label_next
from ssljax.study.study import Study
from ssljax.types import UNLABELED, Data, InputError

_PACKAGES = ("ssljax", "jax", "jaxlib", "flax", "optax", "numpy", "scikit-learn")


def train(job: Job) -> dict[str, Any]:
    """Runs or resumes the job, and returns the content of its `result.json`."""
    if job.workdir is None and jax.process_count() > 1:
        raise InputError("Several hosts need a --workdir that all of them can write to.")
    dataset = job.load()
    for note in dataset.notes:
        display.say(note)
    problem = job.pose(dataset)
    config = _config(job, dataset, problem)
    if dataset.own:
        display.say(_classes(problem))
    folder = (
        Path(job.workdir).expanduser() if job.workdir else workdir.create_default(config["method"])
    )
    with devices.use(), workdir.claim(folder, config):
        display.say(
            f"{config['method']} with {config['model']}: {config['labels']:,} labeled and "
            f"{config['unlabeled']:,} unlabeled rows, in {folder}"
        )
        if devices.leader_says((folder / "result.json").exists()):
            display.say("This run has already finished.")
            result = documents.read(folder / "result.json")
        else:
            study = job.conduct(problem, dataset.own, folder)
            whole = len(study.logits) == len(dataset.x) or not dataset.own
            logits = study.logits if whole else study.run.predictor.outputs(dataset.x)
            given = problem.given if dataset.own else problem.labels
            result = _result({"data": job.data} | config, study, logits[given == UNLABELED])
            _write(folder, dataset, problem, study, logits, result)
    display.say(findings.summary(result))
    if dataset.own:
        display.say(f"Predictions: {folder / 'predictions.csv'}")
    display.say(f"Report: {folder / 'report.html'}")
    return result


def _classes(problem: Split) -> str:
    counts = np.bincount(problem.given[problem.given != UNLABELED])
    listed = [f"{problem.classes[c]!r} ({counts[c]:,})" for c in np.argsort(-counts, kind="stable")]
    return f"{len(listed):,} classes: {', '.join(listed[:10])}" + ", …" * (len(listed) > 10)


def _write(
    folder: Path, dataset: Dataset, problem: Split, study: Study, logits: NDArray, result: dict
) -> None:
    # Every process takes part in what is computed, and one writes.
    next_rows = label_next.choose(problem, study.logits, result["seed"]) if dataset.own else None
    if not devices.is_leader():
        return
    predictor = replace(study.run.predictor, reader=dataset.reader)
    if not (folder / "model").exists():
        predictor.save(folder / "model")
    if dataset.own:
        rows = problem.source_rows[next_rows]
        for name, chosen in (("predictions.csv", None), ("label_next.csv", rows)):
            predictions.write(folder / name, predictor, logits, dataset.ids, problem.given, chosen)
    report.write(folder / "report.html", result, problem, study.run, study.baseline)
    documents.write(folder / "result.json", result)


def _result(config: dict[str, Any], study: Study, unlabeled: NDArray) -> dict[str, Any]:
    run = study.run
    threshold = run.predictor.trust_threshold
    trusted = {
        "threshold": threshold if math.isfinite(threshold) else None,
        "rows": int(run.predictor.trusts(unlabeled).sum()),
        "predictions": len(unlabeled),
    }
    return {
        "method": config["method"],
        "model": config["model"],
        "seed": config["seed"],
        "steps": run.progress.step,
        "test_accuracy": run.accuracy,
        "baseline_accuracy": study.baseline.accuracy if study.baseline else None,
        "transductive_accuracy": study.transductive[0],
        "baseline_transductive_accuracy": study.transductive[1],
        **study.verdict.as_json(),
        "trust": study.trust | trusted,
        "warnings": study.warnings,
        "stop_reason": run.progress.stop_reason,
        "pseudo_labels": run.pseudo_labels,
        "train_seconds": run.progress.seconds,
        "devices": jax.device_count(),
        "device_kind": jax.devices()[0].device_kind,
        "resumed_from_step": run.resumed_from_step,
        "config": config,
        "versions": {name: importlib.metadata.version(name) for name in _PACKAGES},
    }


def _config(job: Job, dataset: Dataset, problem: Split) -> dict[str, Any]:
    """All that decides the result. A folder resumes only for the same one."""
    labels = problem.labels
    if search := job.search(problem):
        method, model, settings = "auto", "blend", hyperparameters.values(search)
        if job.steps:
            display.say(
                "The search over a table's candidates has no steps, so --steps is not used."
            )
    else:
        training = job.training(problem)
        method = recipes.resolve(job.method, problem.data, job.model, job.preset)
        model, settings = training.learner.model.name, hyperparameters.values(training.learner)
        settings |= _own_parts(job, training)
    return {
        "method": method,
        "model": model,
        **{name: getattr(job, name) for name in ("preset", "augment", "seed", "validation")},
        "labels": int(np.sum(labels != UNLABELED)),
        "unlabeled": int(np.sum(labels == UNLABELED)),
        **{name: getattr(job, name) for name in ("baseline", "max_error", "strict_trust")},
        "data_checksum": split.checksum(problem),
        "id_checksum": dataset.ids and _checksum(repr(dataset.ids)),
        **settings,
    }


def _own_parts(job: Job, training: Training) -> dict[str, str]:
    """Checksums of what a user's module and optimizer compute, since neither has a name."""
    model = training.learner.model
    if job.optimizer is None and not isinstance(job.model, nn.Module):
        return {}

    def exercise(data: Data) -> Any:
        variables = model.init(jax.random.key(0), data)
        params = variables.get("first", variables).get("params")
        update = job.optimizer and job.optimizer.update(params, job.optimizer.init(params), params)
        return model.predict(variables, data.scaling(data.x[:1])), update

    return {
        "code_checksum": _checksum(
            re.sub(r"0x\w+", "", f"{job.model}{jax.make_jaxpr(exercise)(training.problem.data)}")
        )
    }


def _checksum(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='backslashreplace')):08x}"
