"""The content of `result.json`."""

import importlib
from typing import Any

import jax

from ssljax import hyperparameters
from ssljax.study import scorecard
from ssljax.study.judge import Findings

_PACKAGES = {name: name for name in ("ssljax", "jax", "jaxlib", "flax", "optax", "numpy")}
_PACKAGES["scikit-learn"] = "sklearn"


def of(findings: Findings, config: dict[str, Any]) -> dict[str, Any]:
    """What was found, and how the run was made. `config` is that of `run.json`."""
    history, task = findings.predictor.history, findings.problem.task
    test, baseline_test = findings.metrics(findings.test)
    hidden, baseline_hidden = findings.metrics(findings.hidden)
    held_out, baseline_held_out = findings.metrics(findings.held_out)
    shown = {key: value for key, value in config.items() if key not in ("settings", "fingerprint")}
    return {
        "method": config["method"],
        "model": config["model"],
        "task": task.name,
        "encoder": config["encoder"],
        "encoder_revision": config["encoder_revision"],
        "metric": task.metric,
        "metric_reason": findings.metric_reason,
        "class_shares": None if findings.class_shares is None else findings.class_shares.tolist(),
        "seed": config["seed"],
        "steps": history.steps,
        "test_accuracy": test.get("accuracy"),
        "baseline_accuracy": baseline_test.get("accuracy"),
        "transductive_accuracy": hidden.get("accuracy"),
        "baseline_transductive_accuracy": baseline_hidden.get("accuracy"),
        "test_metrics": test,
        "baseline_metrics": baseline_test,
        "transductive_metrics": hidden,
        "baseline_transductive_metrics": baseline_hidden,
        "held_out_metrics": held_out,
        "baseline_held_out_metrics": baseline_held_out,
        "scorecard": scorecard.of(findings),
        **findings.verdict.as_json(),
        "trust": findings.trust_basis,
        "warnings": findings.warnings,
        "stop_reason": history.stop_reason,
        "pseudo_labels": history.pseudo_labels,
        "train_seconds": history.seconds,
        "devices": jax.device_count(),
        "device_kind": jax.devices()[0].device_kind,
        "resumed_from_step": history.resumed_from_step,
        "config": shown | hyperparameters.shortened(config["settings"], taken=shown),
        "versions": {
            name: importlib.import_module(module).__version__ for name, module in _PACKAGES.items()
        },
    }
