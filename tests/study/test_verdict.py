import pickle

import numpy as np
import pytest

from ssljax.data import metrics
from ssljax.data.tasks import Classification
from ssljax.study import folds
from ssljax.study.verdict import Verdict


def verdict_of(gains, where, groups=None):
    """The `gains` are 1 where only the run is right, and -1 where only the baseline is."""
    ones = np.ones(len(gains))
    run, baseline = (metrics.accuracy(gains == sign, ones, ones) for sign in (1, -1))
    return Verdict.of(run, baseline, "accuracy", where, groups)


@pytest.mark.parametrize(
    ("gained", "lost", "word"),
    [(6, 0, "helped"), (0, 6, "hurt"), (5, 0, "inconclusive"), (0, 0, "inconclusive")],
)
def test_the_verdict_follows_its_interval(gained, lost, word):
    verdict = verdict_of(np.repeat([1, -1, 0], [gained, lost, 100 - gained - lost]), "test rows")
    assert verdict == word
    assert verdict.interval[0] <= verdict.difference == (gained - lost) / 100 <= verdict.interval[1]


def test_the_interval_is_that_of_bonett_and_price():
    verdict = pickle.loads(pickle.dumps(verdict_of(np.repeat([1, -1, 0], [59, 19, 920]), "rows")))
    reach = 1.96 * np.sqrt((0.08 - 0.04**2) / 1000)
    assert verdict.interval == pytest.approx((0.04 - reach, 0.04 + reach), abs=1e-4)
    assert "on 998 rows, accuracy changed by +4.01 points (95% interval +2.26" in verdict.sentence


@pytest.mark.parametrize("rows", [20, 100, 1000])
def test_equal_models_seldom_get_a_verdict(rows):
    gains = np.random.default_rng(0).choice([1, -1, 0], (1000, rows), p=[0.1, 0.1, 0.8])
    assert np.mean([verdict_of(row, "rows") != "inconclusive" for row in gains]) < 0.06


@pytest.mark.parametrize("metric", metrics.OF_CLASSES[1:])
@pytest.mark.parametrize(("rows", "lead", "least", "most"), [(100, 0, 0, 15), (1000, 1, 285, 300)])
def test_with_a_rare_class_only_a_real_lead_gets_a_verdict(metric, rows, lead, least, most):
    rng, task, words = np.random.default_rng(0), Classification((0, 1)), []
    y = (np.arange(rows) % 20 == 0).astype(int)
    for _ in range(300):
        logits = [rng.normal(size=(rows, 2)) + gap * np.eye(2)[y] for gap in (1 + 2 * lead, 1)]
        words.append(Verdict.of(*(task.measure(metric, x, y) for x in logits), metric, "rows"))
    assert least <= words.count("helped") + (1 - lead) * words.count("hurt") <= most


def test_folds_part_the_labels_and_leave_every_class_in_training():
    labels = np.repeat([-1, 0, 1, 2], [5, 20, 2, 1])
    parts = folds.stratified_folds(labels, np.arange(28), 5, seed=0)
    assert sorted(np.concatenate(parts)) == list(range(5, 27))
    assert all(set(np.delete(labels, part)) == {-1, 0, 1, 2} for part in parts)


def test_copies_count_once():
    gains = np.repeat([1, 0], [4, 76])
    copied = verdict_of(np.repeat(gains, 3), "rows", groups=np.arange(240) // 3)
    assert verdict_of(np.repeat(gains, 3), "rows") == "helped"
    assert (copied, copied.rows) == ("inconclusive", 80)
    assert copied.interval == pytest.approx(verdict_of(gains, "rows").interval)


@pytest.mark.parametrize("rows", [20, 60, 200])
def test_skewed_errors_of_equally_good_regressors_seldom_seem_to_help(rows):
    # One predicts too low and the other too high, and the lower one wins on most rows.
    errors = np.random.default_rng(0).lognormal(size=(500, rows)) - np.exp(0.5)
    words = [Verdict.of_errors((e + 0.5) ** 2, (e - 0.5) ** 2, "rows") for e in errors]
    assert words.count("helped") <= 0.025 * 500


def test_a_clear_gain_in_regression_is_stated_in_the_units_of_the_target():
    verdict = Verdict.of_errors(np.full(100, 30_000.0**2), np.full(100, 50_000.0**2), "test rows")
    assert (verdict, verdict.difference) == ("helped", pytest.approx(20_000))
    assert "the root mean squared error is 30,000 (95% interval 2" in verdict.sentence
    assert verdict.sentence.endswith("against 50,000 from the labels alone.")
