"""Estimating the shares of the classes in a pool."""

import numpy as np
import pytest
from scipy.special import softmax

from ssljax.study import shares


def probs(labels, num_classes, rng, gap=2.5, power=1.0):
    """The posterior of unit Gaussians with equal shares, sharpened by `power`."""
    x = gap * np.eye(num_classes)[labels] + rng.normal(size=(len(labels), num_classes))
    return softmax(power * gap * x, axis=1)


@pytest.mark.parametrize("power", [0.3, 1.0, 3.0])
@pytest.mark.parametrize("truth", [(0.95, 0.05), (0.1, 0.6, 0.3)])
def test_the_shares_are_found_even_from_a_miscalibrated_model(truth, power):
    rng, count = np.random.default_rng(0), len(truth)
    labels, pool = np.arange(100 * count) % count, rng.choice(count, 4000, p=truth)
    held_out, unlabeled = (probs(y, count, rng, power=power) for y in (labels, pool))
    np.testing.assert_allclose(shares.estimate(held_out, labels, unlabeled), truth, atol=0.035)


@pytest.mark.parametrize(("count", "each"), [(2, 10), (10, 4), (3, 100)])
def test_a_pool_like_the_labels_seldom_moves_the_shares(count, each):
    rng, labels = np.random.default_rng(0), np.arange(count * each) % count
    pools = (probs(rng.choice(count, 500), count, rng, gap=1.5) for _ in range(100))
    found = [shares.estimate(probs(labels, count, rng, gap=1.5), labels, pool) for pool in pools]
    assert np.mean(np.ptp(found, axis=1) > 0) <= 0.08


def test_without_evidence_the_shares_are_those_of_the_labels():
    flat, labels = np.full((9, 3), 1 / 3), np.repeat([0, 1], [6, 3])
    np.testing.assert_allclose(shares.estimate(flat, labels, flat), [0.6, 0.3, 0.1])
    np.testing.assert_allclose(shares.estimate(flat, labels, flat[:0]), [0.6, 0.3, 0.1])
    np.testing.assert_allclose(shares.estimate(flat[:0], labels[:0], flat), [1 / 3] * 3)


def test_the_chance_shares_of_random_labels_seldom_pass_for_a_shift():
    rng, shifted = np.random.default_rng(0), 0
    for _ in range(100):
        y = (rng.random(2300) < 0.25).astype(int)
        odds = 3 * (rng.normal(size=2300) + 3 * y) - 4.5 - np.log(3)
        probs = 1 / (1 + np.exp(odds[:, None] * [1, -1]))
        found = shares.estimate(probs[:300], y[:300], probs[300:])
        shifted += not np.array_equal(found, shares.of_labels(y[:300], 2))
    assert shifted <= 5
