"""The metric, the calibration and the decision rule."""

import dataclasses

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import balanced_accuracy_score, f1_score

import problems
from ssljax import training
from ssljax.data.tasks import Classification, Regression
from ssljax.job import Job
from ssljax.run.history import HeldOut
from ssljax.run.predictor import Predictor
from ssljax.study import decision
from ssljax.types import InputError


def rare_class(rows, gap=1.0, share=0.1):
    """Rows, their classes, and the true log odds of the rare one."""
    rng = np.random.default_rng(0)
    y = (rng.random(rows) < share).astype(int)
    x = rng.normal(size=(rows, 2)) + gap * y[:, None]
    return x.astype("f"), y, gap * (x.sum(axis=1) - gap) + np.log(share / (1 - share))


@pytest.fixture(scope="module")
def overconfident():
    """A calibrated task for logits that are too large and lean to the rare class."""
    x, y, odds = rare_class(5000)
    held = HeldOut(np.arange(len(y)), np.column_stack([0 * odds, 5 * odds + 7]))
    return decision.calibrated(Classification((0, 1)), problems.problem(x, y), held), y, held, odds


@pytest.mark.parametrize(
    ("metric", "score"), [("balanced_accuracy", balanced_accuracy_score), ("f1", f1_score)]
)
def test_the_rule_is_near_the_best_and_leaves_the_probabilities_right(metric, score, overconfident):
    task, y, held, odds = overconfident
    task = decision.with_rule(task.judged_by(metric), held.outputs)
    best = max(score(y, odds > threshold) for threshold in np.linspace(-4, 0, 17))
    assert score(y, task.decide(held.outputs)) > best - 0.01 > score(y, odds > 0) + 0.05
    assert abs(task.probabilities(held.outputs)[:, 1] - expit(odds)).mean() < 0.01


def test_for_accuracy_the_prediction_is_the_likeliest_class(overconfident):
    task, _, held, _ = overconfident
    task = decision.with_rule(task, held.outputs)
    assert np.array_equal(
        task.decide(held.outputs), task.probabilities(held.outputs).argmax(axis=1)
    )


@pytest.mark.parametrize("method", ["auto", "label_spreading"])
def test_a_rare_class_is_found_by_default_and_by_the_saved_model(method, tmp_path):
    x, y, odds = rare_class(1200, gap=1.6)
    dataset = problems.dataset(x, np.where(np.arange(len(y)) < 400, y, -1))
    job = Job(method=method, max_error=0.05, settings={"trees": 5} if method == "auto" else {})
    found = training.evaluate(job, dataset)
    assert found.predictor.task.metric == "balanced_accuracy"
    assert found.class_shares == pytest.approx([0.9, 0.1], abs=0.015)
    assert f"the class 0 is estimated to hold {found.class_shares[0]:.1%}" in found.metric_reason
    assert "balanced accuracy changed" in found.verdict.sentence

    dataclasses.replace(found.predictor, reader=None).save(tmp_path / "model")
    model, x, y = Predictor.load(tmp_path / "model"), x[400:], y[400:]
    predicted, trusted = model.predict(x), model.trusted(x)
    assert balanced_accuracy_score(y, predicted) > 0.8
    assert model.probabilities(x)[:, 1].mean() == pytest.approx(expit(odds).mean(), abs=0.03)
    assert [(c["predictions"], c["trusted"]) for c in found.trust_basis["by_class"]] == [
        (np.sum(predicted == c), np.sum(trusted[predicted == c])) for c in (0, 1)
    ]
    assert np.mean(predicted[trusted] != y[trusted]) < 0.05


def test_regression_takes_no_metric_of_classes():
    with pytest.raises(InputError, match="is for classes"):
        Regression(0, 1).judged_by("f1")
