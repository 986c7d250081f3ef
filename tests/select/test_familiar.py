import jax
import numpy as np
import pytest

from ssljax import select
from ssljax.types import InputError

RNG = np.random.default_rng(0)
SELECTOR = select.Familiar(cells=10)
LABELS = np.where(np.arange(440) < 80, np.arange(440) % 2, -1)
BLOBS = RNG.normal(size=(440, 6)) + 4 * (np.arange(440) % 2)[:, None]


def evidence_of(x):
    return select.Evidence(LABELS, np.zeros((440, 2)), np.float32(x))


def coverage_of(x):
    return jax.jit(select.Familiar.init)(SELECTOR, jax.random.key(0), evidence_of(x))


@pytest.mark.parametrize("size", [3, 40])
def test_an_island_without_labels_is_dropped_and_the_rest_is_kept(size):
    x = BLOBS.copy()
    x[-size:] += 30
    kept = SELECTOR.update(coverage_of(x), evidence_of(x))[0].mask
    assert not kept[-size:].any()
    assert kept[80:-size].mean() > 0.9


def test_new_rows_are_judged_alike_in_numpy_and_a_wild_value_is_named():
    coverage, new = jax.device_get(coverage_of(BLOBS)), RNG.normal(size=(200, 6))
    new[0, 4] = 20
    assert isinstance(coverage.covers(new), np.ndarray)
    assert coverage.covers(new).mean() > 0.9
    assert np.argwhere(coverage.out_of_range(new)).tolist() == [[0, 4]]


def test_the_state_gives_no_row_away_even_if_it_is_repeated_far_from_the_others():
    x = np.float32(BLOBS)
    x[-40:] = x[-1] + 30
    coverage = coverage_of(x)
    assert np.linalg.norm(coverage.centers[:, None] - x, axis=2).min() > 0.3
    assert not np.isin([coverage.low, coverage.high], x).any()


def test_rows_with_fewer_than_ten_distinct_values_are_still_familiar():
    x = RNG.integers(2, size=(440, 6)) * [1, 1, 1, 0, 0, 0]
    assert coverage_of(x).covers(x).all()


def test_features_are_required():
    with pytest.raises(InputError, match="needs features"):
        SELECTOR.init(jax.random.key(0), select.Evidence(LABELS, np.zeros((440, 2))))


def test_one_stray_label_does_not_make_a_class_known():
    x = BLOBS.copy()
    x[-120:] += 30
    x[0] += 30  # Its cell has over a quarter of the rows, and one of the 80 labels.
    for share, kept in ((0.0, True), (0.5, False)):
        selector = select.Familiar(cells=3, label_share=share)
        coverage = jax.jit(select.Familiar.init)(selector, jax.random.key(0), evidence_of(x))
        assert coverage.covers(x)[-120:].any() == kept
        assert coverage.covers(x)[80:-120].mean() > 0.9
