"""The estimate of the unlabeled rows' class shares, and what `BalancedMatch` does with it."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ssljax import learners, methods, models, select
from ssljax.augment import Identity
from ssljax.numerics import class_shares, graph
from ssljax.numerics.embedding import Embedding
from ssljax.types import Batch, Data, Scaling

KEY = jax.random.key(0)
estimate = jax.jit(class_shares.pool_over_labels)


def pool(rare, gap=6.0, labels=10, seed=0):
    """400 unlabeled rows, of which `rare` have class 1, and as many `labels` for either class."""
    truth = np.repeat([0, 1, 0, 1], [labels, labels, 400 - rare, rare])
    x = np.random.default_rng(seed).normal(size=(len(truth), 4)).astype("f")
    x[:, 0] += gap * truth
    return Data(x, np.where(np.arange(len(x)) < 2 * labels, truth, -1), Scaling(0.0, 1.0), 2)


def ratio_of(data):
    return np.asarray(estimate(KEY, data, Embedding(0)))


@pytest.mark.parametrize("rare", [20, 100, 380])
def test_unequal_shares_are_found(rare):
    np.testing.assert_allclose(200 * ratio_of(pool(rare)), [400 - rare, rare], atol=4)


@pytest.mark.parametrize("gap", [0.0, 1.0, 6.0])
def test_equal_shares_are_kept_exactly_however_weak_the_graph_is(gap):
    changed = [(ratio_of(pool(200, gap, seed=seed)) != 1).any() for seed in range(40)]
    assert sum(changed) <= 2


def test_copies_of_the_labeled_rows_do_not_make_a_weak_graph_look_strong():
    copies = np.concatenate([np.repeat([0, 1, 2, 3, 4, 10, 11, 12, 13, 14], 2), np.arange(20, 420)])
    pools = [pool(200, gap=0.0, seed=seed) for seed in range(40)]
    changed = [(ratio_of(replace(data, x=data.x[copies])) != 1).any() for data in pools]
    assert sum(changed) <= 2


def test_without_unlabeled_rows_or_a_label_to_hold_out_the_shares_are_kept():
    data, rows = pool(20), np.arange(420)
    assert (ratio_of(replace(data, labels=(data.x[:, 0] > 3).astype(int))) == 1).all()
    one_each = np.where((rows == 0) | (rows == 10), data.labels, -1)
    assert (ratio_of(replace(data, labels=one_each)) == 1).all()


def test_a_sample_keeps_the_few_labels_and_gives_the_same_estimate(monkeypatch):
    monkeypatch.setattr(class_shares, "_SAMPLE_ROWS", 220)
    sampled = jax.jit(lambda data: class_shares.pool_over_labels(KEY, data, Embedding(0)))
    np.testing.assert_allclose(sampled(pool(80)), [1.6, 0.4], atol=0.1)


def test_the_harmonic_classes_on_a_chain_and_an_island():
    # Rows 0 to 5 form a chain, in which a held-out label takes the class of the nearer other one.
    neighbors = jnp.array([[1], [2], [3], [4], [5], [5], [7], [7]])
    edges = graph.Graph(neighbors, (neighbors != jnp.arange(8)[:, None]).astype(float))
    labels = jnp.array([0, 0, -1, -1, 1, 1, -1, -1])
    classes = jax.jit(class_shares.held_out_classes, static_argnums=2)
    assert classes(edges, labels, 2).tolist() == [0, 0, 0, 1, 1, 1, -1, -1]
    assert classes(edges, jnp.array([1, 0, 0, -1, 1, 1, -1, -1]), 2)[0] == 0


@pytest.mark.parametrize(
    ("counts", "hits", "expected"),
    [
        ([70, 30], [9, 9], True),  # Equal shares would allow 16 hits.
        ([70, 30], [9, 8], False),
        ([11] * 9 + [1], [9] * 10, True),  # They would allow one hit in the last class.
        ([11] * 9 + [1], [9] * 9 + [3], False),
    ],
)
def test_shares_differ_where_more_labels_are_hit_than_the_count_allows(counts, hits, expected):
    labels = jnp.full(len(hits), 10.0)
    assert class_shares.differ(jnp.array(counts, float), labels, jnp.array(hits, float)) == expected


def balanced(prior=(), **settings):
    selector = select.Aligned(select.Confidence(0.7), prior)
    return methods.BalancedMatch(Identity(), selector, grid=False, **settings)


def test_a_shifted_pool_is_aligned_to_its_own_shares_and_gets_no_head_start():
    network = learners.Gradient(models.MODELS["logistic"], balanced())
    learner = learners.HeadStart(network, learners.Poisson(models.NearestNeighbors(Embedding(0))))
    init = jax.jit(learner.init)
    equal, shifted = init(KEY, pool(200)), init(KEY, pool(20))
    assert equal.method[0][0].tolist() == [0.5, 0.5]
    assert (equal.selector >= 0).all()
    assert shifted.method[0][0][1] == pytest.approx(1 / (1 + 19**0.65), abs=0.02)
    np.testing.assert_array_equal(shifted.selector, pool(20).labels)


def unlabeled_loss(method, rare, progress):
    """On 20 unlabeled rows, of which the network is sure that `rare` have class 1."""
    logits = 30 * jax.nn.one_hot((jnp.arange(20) < rare).astype(int), 2)
    batch = Batch(logits, jnp.zeros((20, 2)), jnp.zeros(20), jnp.arange(20), 1.0)
    state = method.init(KEY, None, pool(20))
    return float(method.loss(lambda keys, x: x, state, KEY, batch, jnp.array(progress))[0])


@pytest.mark.parametrize(("estimate_shares", "best"), [(True, 2), (False, 10)])
def test_the_information_term_is_best_at_the_pool_s_shares(estimate_shares, best):
    method = balanced((0.9, 0.1), information=1.0, estimate_shares=estimate_shares)
    assert min((1, 2, 3, 9, 10, 11), key=lambda rare: unlabeled_loss(method, rare, 0.9)) == best


def test_only_a_shifted_pool_waits_for_the_labels():
    shifted, equal = (balanced(prior, information=1.0) for prior in ((0.9, 0.1), (0.5, 0.5)))
    losses = [unlabeled_loss(shifted, 2, progress) for progress in (0.1, 0.225, 0.9)]
    assert losses == pytest.approx([0, np.log(0.9) / 2, np.log(0.9)], abs=1e-5)
    assert unlabeled_loss(equal, 10, 0.0) == pytest.approx(-np.log(2), abs=1e-5)


def test_the_estimate_changes_no_gradient_in_a_balanced_pool():
    data, rows = pool(200), np.arange(0, 420, 7)
    batch = Batch(data.x[rows, :2], data.given.target[rows], data.given.weight[rows], rows, 0.05)

    def loss(weights, method, data):
        state = method.init(KEY, None, data)
        return method.loss(lambda keys, x: x @ weights, state, KEY, batch, jnp.array(0.05))[0]

    both = [balanced(information=1.0, estimate_shares=value) for value in (True, False)]
    on, off = (jax.jit(jax.grad(loss))(jnp.eye(2), method, data) for method in both)
    np.testing.assert_allclose(on, off, rtol=1e-6)
