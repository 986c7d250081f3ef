import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ssljax.select import confidence_mask, dominated_clusters, percentile_mask, top_k_mask

SCORES = jnp.array([0.1, 0.2, 0.3, 0.4])
# One length, so that one compilation serves all examples. Eighths give ties and exact sums.
scores = st.lists(st.integers(-40, 40).map(lambda n: n / 8), min_size=21, max_size=21)
among = st.lists(st.booleans(), min_size=21, max_size=21).filter(any)


def test_confidence_at_the_threshold_is_not_selected():
    probs = jnp.array([[0.5, 0.5], [0.25, 0.75], [0.0, 1.0]])
    assert confidence_mask(probs, 0.75).tolist() == [False, False, True]


def test_a_traced_percentile_keeps_all_a_quarter_or_the_best():
    masks = jax.vmap(percentile_mask, (None, 0))(SCORES, jnp.array([0, 50, 75, 100]))
    assert masks.astype(int).tolist() == [[1, 1, 1, 1], [0, 0, 1, 1], [0, 0, 0, 1], [0, 0, 0, 1]]


def test_nothing_is_kept_among_no_rows():
    nobody = jnp.zeros(4, bool)
    assert not percentile_mask(SCORES, 0, nobody).any()
    assert not top_k_mask(SCORES, 2, nobody).any()


@given(scores, among, st.integers(0, 200).map(lambda n: n / 2))
def test_percentile_agrees_with_numpy(scores, among, percentile):
    x, among = np.array(scores, np.float32), np.array(among)
    expected = among & (x >= np.percentile(x[among].astype(float), percentile).round(9))
    np.testing.assert_array_equal(jax.jit(percentile_mask)(x, percentile, among), expected)


@pytest.mark.parametrize("percentile", [0.01, 7, 33.3, 99.99])
def test_percentile_is_exact_on_a_million_rows(percentile):
    x = np.arange(1_234_568, dtype=np.int32)
    assert (
        jax.jit(percentile_mask)(x, percentile).sum() == (x >= np.percentile(x, percentile)).sum()
    )


@given(scores, among, st.integers(0, 25))
def test_top_k_agrees_with_a_stable_sort(scores, among, k):
    x, among = np.array(scores, np.float32), np.array(among)
    expected = [i for i in np.argsort(-x, kind="stable") if among[i]][:k]
    assert np.flatnonzero(jax.jit(top_k_mask)(x, k, among)).tolist() == sorted(expected)


@pytest.mark.parametrize("dtype", [jnp.float32, jnp.bfloat16])
def test_nan_ranks_below_minus_infinity_and_zeros_tie(dtype):
    x = jnp.array([jnp.nan, -jnp.inf, -0.0, 0.0, jnp.inf], dtype)
    assert top_k_mask(x, 2).tolist() == [False, False, True, False, True]
    assert top_k_mask(x, 4).tolist() == [False, True, True, True, True]


def test_scores_must_be_a_vector():
    with pytest.raises(ValueError, match=r"must both be \[N\]"):
        top_k_mask(jnp.ones((3, 2)), 1)


@pytest.mark.parametrize(("purity", "first"), [(0.75, False), (0.74, True)])
def test_a_cluster_is_dominated_strictly_above_the_purity(purity, first):
    cluster = jnp.array([0, 0, 0, 0, 1, 2, 2])
    labels = jnp.array([0, 0, 0, 1, -1, 1, 0])
    labeled = jnp.array([True, True, True, True, False, True, False])
    dominated, majority = dominated_clusters(
        cluster, labels, labeled, num_clusters=3, num_classes=2, purity=purity
    )
    assert dominated.tolist() == [first, False, True]
    assert majority[::2].tolist() == [0, 1]
