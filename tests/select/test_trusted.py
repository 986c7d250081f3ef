import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from ssljax import select
from ssljax.select import trusted
from ssljax.types import InputError


def simulate(count, error_at, others=2000, runs=400):
    """Scores are uniform. Returns each run's threshold, and whether its other rows break it."""
    rng = np.random.default_rng(count)
    scores = rng.random((runs, count + others))
    wrong, held_out = rng.random(scores.shape) < error_at(scores), np.arange(count + others) < count
    search = jax.jit(jax.vmap(select.trust_threshold, (0, None, 0)))
    thresholds = np.asarray(search(scores, held_out, wrong))
    kept = (scores > thresholds[:, None]) & ~held_out
    return thresholds, np.sum(kept & wrong, axis=1) > 0.05 * kept.sum(axis=1)


@pytest.mark.parametrize("count", [65, 1000])
def test_an_error_just_above_the_bound_is_trusted_in_at_most_one_run_of_twenty(count):
    share = np.mean(simulate(count, lambda scores: 0.0501)[0] < np.inf)
    assert 0 < share <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / 400)


def test_the_search_keeps_the_bound_and_trusts_most_of_what_it_can():
    # Above a threshold t, the error is 0.3 (1 - t)² / 3, which is 5% at t = 0.293.
    thresholds, _ = simulate(1000, lambda scores: 0.3 * (1 - scores) ** 2)
    assert np.mean(thresholds < 0.293) <= 0.05
    assert np.median(1 - thresholds) > 2 / 3 * (1 - 0.293)


def test_the_bound_holds_for_a_few_rows_and_not_only_for_their_population():
    # One run in five has three or more mistakes among its 50 rows.
    assert simulate(1000, lambda scores: 0.03, others=50)[1].mean() <= 0.05


def test_the_test_for_the_rows_at_hand_is_the_hypergeometric_one():
    errors, labels, rows = np.array([[0, 59, 10], [30, 1000, 50], [3, 200, 999], [0, 5000, 1]]).T
    too_many = np.floor(0.05 * rows) + 1
    expected = stats.hypergeom.cdf(errors, labels + rows, errors + too_many, labels)
    found = jax.jit(jax.vmap(trusted._hypergeometric, (0, 0, 0, None)))
    np.testing.assert_allclose(found(errors, labels - errors, rows, 0.05), expected, rtol=0.02)


@pytest.mark.parametrize(("count", "kept"), [(58, 0), (59, 4941)])
def test_fifty_nine_faultless_labels_are_the_fewest(count, kept):
    truth = jnp.arange(5000) % 2
    logits = jax.nn.one_hot(truth, 2) * (1 + jnp.arange(5000)[:, None] % 7)
    selector = select.Trusted(max_error=0.05)
    evidence = select.Evidence(0 * truth - 1, logits, held_out=truth.at[count:].set(-1))
    state = jax.jit(select.Trusted.init)(selector, jax.random.key(0), evidence)
    assert selector.update(state, evidence)[0].mask[count:].sum() == kept
    assert select.labels_needed(0.05) == 59


def test_copies_count_once():
    scores, held_out, wrong = np.ones(1000), np.arange(1000) < 120, np.zeros(1000, bool)
    search = jax.jit(select.trust_threshold)
    assert search(scores, held_out, wrong, weights=np.full(1000, 1.0)) == -np.inf
    assert search(scores, held_out, wrong, weights=np.full(1000, 1 / 3)) == np.inf


@pytest.mark.parametrize("max_error", [0, 5])
def test_a_bound_that_is_no_share_is_refused(max_error):
    with pytest.raises(InputError, match="between 0 and 1"):
        select.labels_needed(max_error)
