import pickle

import numpy as np
import pytest

from ssljax.study import blending, folds
from ssljax.study.verdict import Verdict


@pytest.mark.parametrize(
    ("gained", "lost", "word"),
    [(6, 0, "helped"), (0, 6, "hurt"), (5, 0, "inconclusive"), (0, 0, "inconclusive")],
)
def test_the_verdict_follows_its_interval(gained, lost, word):
    verdict = Verdict.of(np.repeat([1, -1, 0], [gained, lost, 100 - gained - lost]), "test rows")
    assert verdict == word
    assert verdict.interval[0] <= verdict.difference == (gained - lost) / 100 <= verdict.interval[1]


def test_the_interval_is_that_of_bonett_and_price():
    verdict = pickle.loads(pickle.dumps(Verdict.of(np.repeat([1, -1, 0], [59, 19, 920]), "rows")))
    reach = 1.96 * np.sqrt((0.08 - 0.04**2) / 1000)
    assert verdict.interval == pytest.approx((0.04 - reach, 0.04 + reach), abs=1e-4)
    assert "on 998 rows, accuracy changed by +4.01 points (95% interval +2.26" in verdict.sentence


@pytest.mark.parametrize("rows", [20, 100, 1000])
def test_equal_models_seldom_get_a_verdict(rows):
    gains = np.random.default_rng(0).choice([1, -1, 0], (1000, rows), p=[0.1, 0.1, 0.8])
    assert np.mean([Verdict.of(row, "rows") != "inconclusive" for row in gains]) < 0.06


def test_picking_among_many_guessers_does_not_look_like_skill():
    rng, y, parts = np.random.default_rng(0), np.arange(40) % 2, np.split(np.arange(40), 5)
    honest, flattered = [], []
    for probs in rng.dirichlet([1, 1], (60, 30, 40)):
        honest.append(blending.held_out_logits(probs, y, parts).argmax(axis=1) == y)
        flattered.append(blending.Weighting.fit(probs, y).logits(probs).argmax(axis=1) == y)
    assert abs(np.mean(honest) - 0.5) < 0.04 < 0.1 < np.mean(flattered) - 0.5


def test_the_blend_favors_the_candidate_that_is_right():
    y = np.arange(30) % 3
    probs = np.stack([np.eye(3)[y], np.eye(3)[(y + 1) % 3], np.full((30, 3), 1 / 3)])
    assert blending.Weighting.fit(probs, y).weights.tolist() == [1, 0, 0]


def test_folds_part_the_labels_and_leave_every_class_in_training():
    labels = np.repeat([-1, 0, 1, 2], [5, 20, 2, 1])
    parts = folds.deal(labels, 5, seed=0)
    assert sorted(np.concatenate(parts)) == list(range(5, 27))
    assert all(set(folds.hidden(labels, part)) == {-1, 0, 1, 2} for part in parts)
