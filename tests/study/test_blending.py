"""The weights of a blend."""

import numpy as np

from ssljax.data import metrics
from ssljax.models.tabular import Blend
from ssljax.study import blending


def test_picking_among_many_guessers_does_not_look_like_skill():
    rng, y, parts = np.random.default_rng(0), np.arange(40) % 2, np.split(np.arange(40), 5)
    honest, flattered = [], []
    for logits in np.log(rng.dirichlet([1, 1], (60, 30, 40))):
        weigh = blending.for_classes(logits, y)
        honest.append(blending.held_out(weigh, Blend, logits, parts).argmax(axis=1) == y)
        flattered.append(blending.mix(Blend, weigh(y >= 0), logits).argmax(axis=1) == y)
    assert abs(np.mean(honest) - 0.5) < 0.04 < 0.1 < np.mean(flattered) - 0.5


def test_the_blend_favors_the_candidate_that_is_right():
    y = np.arange(30) % 3
    logits = 20 * np.stack([np.eye(3)[y], np.eye(3)[(y + 1) % 3], np.zeros((30, 3))])
    assert blending.for_classes(logits, y)(y >= 0)["weights"].tolist() == [1, 0, 0]


def test_the_metric_favors_the_candidate_that_does_well_at_it():
    # The first finds both rare rows and doubts ten others. The second is surer, and misses one.
    y, odds = np.repeat([1, 0], [2, 98]), np.full((2, 100), -4.0)
    odds[0, :12], odds[1, 0] = 0.5, 4
    logits = np.stack([0 * odds, odds], axis=2)

    def score(own, y):
        return metrics.balanced_accuracy(own.argmax(axis=1), y)

    plain, tilted = (blending.for_classes(logits, y, score=s)(y >= 0) for s in (None, score))
    assert tilted["weights"][0] > plain["weights"][0]


def test_regressors_with_opposite_errors_share_the_weight():
    y = np.linspace(-1, 1, 20)
    values = np.stack([y + 1, y - 1, y + 5 * np.cos(20 * y)])[..., None]
    np.testing.assert_allclose(blending.for_values(values, y)["weights"], [0.5, 0.5, 0], atol=0.01)
    np.testing.assert_allclose(blending.for_values(values[:, :0], y[:0])["weights"], 1 / 3)
