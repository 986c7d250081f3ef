"""The weights of a blend."""

import numpy as np

from ssljax.models.tabular import Blend
from ssljax.study import blending


def test_picking_among_many_guessers_does_not_look_like_skill():
    rng, y, parts = np.random.default_rng(0), np.arange(40) % 2, np.split(np.arange(40), 5)
    honest, flattered = [], []
    for logits in np.log(rng.dirichlet([1, 1], (60, 30, 40))):
        held_out = blending.held_out(blending.for_classes, Blend, logits, y, parts)
        honest.append(held_out.argmax(axis=1) == y)
        flattered.append(Blend.mix(blending.for_classes(logits, y), logits).argmax(axis=1) == y)
    assert abs(np.mean(honest) - 0.5) < 0.04 < 0.1 < np.mean(flattered) - 0.5


def test_the_blend_favors_the_candidate_that_is_right():
    y = np.arange(30) % 3
    logits = 20 * np.stack([np.eye(3)[y], np.eye(3)[(y + 1) % 3], np.zeros((30, 3))])
    assert blending.for_classes(logits, y)["weights"].tolist() == [1, 0, 0]


def test_regressors_with_opposite_errors_share_the_weight():
    y = np.linspace(-1, 1, 20)
    values = np.stack([y + 1, y - 1, y + 5 * np.cos(20 * y)])[..., None]
    np.testing.assert_allclose(blending.for_values(values, y)["weights"], [0.5, 0.5, 0], atol=0.01)
    np.testing.assert_allclose(blending.for_values(values[:, :0], y[:0])["weights"], 1 / 3)
