import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import KMeans

from ssljax import ConstrainedKMeans
from ssljax.numerics import lloyd
from ssljax.types import InputError

X = np.array([[0.0], [0.1], [1], [1.1], [5], [5.1]])
PAIRS = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), max_size=6)


def keeps(labels, must, cannot):
    together = all(labels[a] == labels[b] for a, b in must)
    return together and all(labels[a] != labels[b] for a, b in cannot)


@settings(max_examples=60)
@given(PAIRS.map(lambda pairs: pairs[:2]), PAIRS)
def test_it_keeps_every_pair_whenever_that_is_possible(must, cannot):
    model = ConstrainedKMeans(2, n_init=1)
    if any(keeps(labels, must, cannot) for labels in itertools.product(range(2), repeat=6)):
        assert keeps(model.fit(X, must_link=must, cannot_link=cannot).labels_, must, cannot)
    else:
        with pytest.raises(InputError):
            model.fit(X, must_link=must, cannot_link=cannot)


def test_a_pair_moves_the_rows_that_cost_least():
    model = ConstrainedKMeans(2).fit(X, cannot_link=[(0, 3)])
    assert (model.labels_ == model.labels_[0]).tolist() == [True] * 3 + [False] * 3
    np.testing.assert_allclose(sorted(model.cluster_centers_[:, 0]), [1.1 / 3, 11.2 / 3])


def test_skipping_the_points_that_cannot_move_gives_scikit_learn_s_clusters():
    rng = np.random.default_rng(0)
    x, weights = rng.normal(size=(3000, 4)), rng.integers(1, 4, size=3000)
    ours = lloyd.Clustering(x, weights, centers=x[:7])
    ours.improve(max_iter=300, tolerance=0)
    theirs = KMeans(7, init=x[:7], tol=0).fit(x, sample_weight=weights)
    np.testing.assert_array_equal(ours.labels, theirs.labels_)
    np.testing.assert_allclose(ours.centers, theirs.cluster_centers_, atol=1e-9)
    assert ours.inertia() == pytest.approx(theirs.inertia_)


def test_a_few_far_rows_get_a_cluster_though_the_sample_may_miss_them():
    x = np.random.default_rng(0).normal(size=(20_000, 2))
    x[:2] += 1e4
    labels = ConstrainedKMeans(2, n_init=1).fit(x).labels_
    assert np.flatnonzero(labels == labels[0]).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        ({"must_link": [(0, 1), (4, 1)], "cannot_link": [(0, 4)]}, r"\(0, 4\).*rows 0 - 1 - 4"),
        ({"cannot_link": [(0, 1), (1, 5), (0, 5)]}, "rows 0, 1, 5 cannot all be kept"),
        ({"must_link": [(0, -1)]}, "names row -1"),
        ({"must_link": [0, 1]}, "pairs of row numbers"),
    ],
)
def test_bad_pairs_are_named(pairs, message):
    with pytest.raises(InputError, match=message):
        ConstrainedKMeans(2).fit(X, **pairs)
