import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ssljax import select


def simulate(count, error_at, runs=1000):
    """Scores are uniform. Returns each run's threshold."""
    rng = np.random.default_rng(count)
    scores = rng.random((runs, count + 500))
    wrong, held_out = rng.random(scores.shape) < error_at(scores), np.arange(count + 500) < count
    search = jax.jit(jax.vmap(select.trust_threshold, (0, None, 0)))
    return np.asarray(search(scores, held_out, wrong))


@pytest.mark.parametrize("count", [59, 150, 1000])
def test_an_error_just_above_the_bound_is_trusted_in_at_most_one_run_of_twenty(count):
    share = np.mean(simulate(count, lambda scores: 0.0501) < np.inf)
    assert 0 < share <= 0.05 + 2 * np.sqrt(0.05 * 0.95 / 1000)


def test_the_search_keeps_the_bound_and_trusts_most_of_what_it_can():
    # Above a threshold t, the error is 0.3 (1 - t)² / 3, which is 5% at t = 0.293.
    thresholds = simulate(1000, lambda scores: 0.3 * (1 - scores) ** 2)
    assert np.mean(thresholds < 0.293) <= 0.05
    assert np.median(1 - thresholds) > 2 / 3 * (1 - 0.293)


@pytest.mark.parametrize(("count", "trusted"), [(58, 0), (59, 10)])
def test_fifty_nine_faultless_labels_are_the_fewest(count, trusted):
    truth = jnp.arange(count + 10) % 2
    logits = jax.nn.one_hot(truth, 2) * (1 + jnp.arange(count + 10)[:, None] % 7)
    selector = select.Trusted(max_error=0.05)
    evidence = select.Evidence(0 * truth - 1, logits, held_out=truth.at[count:].set(-1))
    selection, _ = selector.update(selector.init(jax.random.key(0), evidence), evidence)
    assert selection.mask[count:].sum() == trusted
    assert select.labels_needed(0.05) == 59
