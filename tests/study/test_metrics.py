"""The metrics of classes, and the influence of each row on them."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics as reference

from ssljax.data import metrics
from ssljax.data.tasks import Classification


def sample(shares, rows, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.choice(len(shares), rows, p=shares)
    return rng.normal(size=(rows, len(shares))).round(1) + 1.5 * np.eye(len(shares))[y], y


def test_the_metrics_of_two_classes_are_those_of_scikit_learn():
    logits, y = sample([0.2, 0.8], 300)
    logits = logits.round()  # Ties count half.
    predicted = logits[:, 1] > logits[:, 0] + 1.5
    assert Classification((0, 1), bias=(1.5, 0), rarest=0).metrics(logits, y) == pytest.approx(
        {
            "accuracy": reference.accuracy_score(y, predicted),
            "balanced_accuracy": reference.balanced_accuracy_score(y, predicted),
            "f1": reference.f1_score(y, predicted, pos_label=0),
            "roc_auc": reference.roc_auc_score(y, logits[:, 1] - logits[:, 0]),
        }
    )


def test_more_classes_are_averaged():
    logits, y = sample([0.1, 0.3, 0.6], 300)
    weights = np.array([0.5, 2, 1])[y]
    found = Classification((0, 1, 2)).metrics(logits, y, weights / weights.mean())
    f1 = reference.f1_score(y, logits.argmax(axis=1), average="macro", sample_weight=weights)
    area = reference.roc_auc_score(y, softmax(logits, axis=1), multi_class="ovr")
    assert (found["f1"], found["roc_auc"]) == pytest.approx((f1, area))


def test_rows_of_one_class_have_no_roc_curve():
    assert "roc_auc" not in Classification((0, 1)).metrics(np.eye(2), np.zeros(2, int))


@pytest.mark.parametrize("shares", [[0.9, 0.1], [0.1, 0.3, 0.6]])
@pytest.mark.parametrize("metric", metrics.OF_CLASSES)
def test_the_influences_tell_how_much_a_metric_varies(metric, shares):
    task = Classification(tuple(range(len(shares))))
    found = [task.measure(metric, *sample(shares, 400, seed)) for seed in range(300)]
    expected = np.mean([measure.influence.std() for measure in found]) / np.sqrt(400)
    assert np.std([measure.value for measure in found]) == pytest.approx(expected, rel=0.12)
    assert found[0].influence.mean() == pytest.approx(0, abs=1e-9)
