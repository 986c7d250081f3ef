import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from ssljax.data.tasks import Classification, Regression
from ssljax.study import scorecard
from ssljax.study.judge import Outputs


def of_classes(y, predicted, metric="accuracy", groups=None, weights=None, size=2):
    groups = np.arange(len(y)) if groups is None else groups
    rows = Outputs(y, np.eye(size)[predicted], None, groups, weights)
    return scorecard.of_classes(Classification(tuple(range(size)), metric), rows)


def wilson(right, count):
    low, high = stats.binomtest(right, count).proportion_ci(method="wilson")
    return pytest.approx({"value": right / count, "low": low, "high": high}, abs=1e-4)


Y = np.repeat([0, 0, 1, 1], [40, 5, 0, 10])
PREDICTED = np.repeat([0, 1, 0, 1], [40, 5, 0, 10])


@pytest.mark.parametrize("copies", [1, 3])
def test_shares_get_wilson_s_interval_and_copies_count_once(copies):
    groups = np.tile(np.arange(55), copies)
    card = of_classes(Y[groups], PREDICTED[groups], groups=groups)
    assert card["score"] == wilson(50, 55)
    assert [c["recall"] for c in card["classes"]] == [wilson(40, 45), wilson(10, 10)]
    assert [c["precision"] for c in card["classes"]] == [wilson(40, 40), wilson(10, 15)]


def test_ten_faultless_labels_of_each_class_do_not_vouch_for_a_rare_class_s_precision():
    y = np.repeat([0, 1], 10)
    common, rare = of_classes(y, y, weights=np.array([1.9, 0.1])[y])["classes"]
    assert rare["precision"]["low"] < 0.3 < 0.7 < common["precision"]["low"]


@pytest.mark.parametrize("metric", ["accuracy", "balanced_accuracy", "f1", "roc_auc"])
def test_the_constant_score_is_scikit_learn_s_for_the_better_constant(metric):
    best = max(getattr(metrics, f"{metric}_score")(Y, np.full(55, c)) for c in (0, 1))
    assert of_classes(Y, PREDICTED, metric)["constant"] == pytest.approx(best)


@pytest.mark.parametrize(
    ("metric", "true"), [("balanced_accuracy", 0.8), ("f1", 2 * 0.035 / (0.05 + 0.035 + 0.095))]
)
def test_the_interval_covers_the_true_score_of_a_rare_class(metric, true):
    rng, covered = np.random.default_rng(0), []
    for _ in range(300):
        y = (rng.random(300) < 0.05).astype(int)
        predicted = np.where(rng.random(300) < np.array([0.9, 0.7])[y], y, 1 - y)
        score = of_classes(y, predicted, metric)["score"]
        covered.append(score["low"] <= true <= score["high"])
    assert 0.92 < np.mean(covered) < 0.995


def test_the_interval_covers_the_true_r2():
    rng, covered = np.random.default_rng(0), []
    for _ in range(300):
        signal, noise = rng.normal(size=(2, 100))
        rows = Outputs(signal + noise / 2, signal[:, None], None, np.arange(100))
        score = scorecard.of_values(Regression(0, 1), rows)["score"]
        covered.append(score["low"] <= 0.8 <= score["high"])
    assert score["value"] == pytest.approx(metrics.r2_score(rows.y, signal))
    assert 0.92 < np.mean(covered) < 0.995
