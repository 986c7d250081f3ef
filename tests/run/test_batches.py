import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ssljax.learners import Plan
from ssljax.run import batches
from ssljax.types import Data, Scaling, Selection

KEY = jax.random.key(0)


@pytest.mark.parametrize(("num_rows", "count"), [(1, 4), (3, 8), (64, 16), (65, 13), (1000, 48)])
def test_an_epoch_visits_every_row(num_rows, count):
    steps = jnp.arange(-(-num_rows // count))
    index = jax.vmap(lambda step: batches.shuffled_rows(KEY, step, num_rows, count))(steps).ravel()
    assert sorted(index[:num_rows].tolist()) == list(range(num_rows))
    assert index.max() < num_rows


def test_epochs_are_shuffled_differently():
    first, second = (batches.shuffled_rows(KEY, jnp.array(e), 5000, 5000) for e in (0, 1))
    assert np.abs(np.corrcoef([first, second, np.arange(5000)]) - np.eye(3)).max() < 0.06


def test_rows_are_drawn_in_proportion_to_their_weight():
    sampler = batches.sampler(Selection(None, jnp.array([0, 1, 0, 0.25, 0.75, 0])))
    shares = np.bincount(batches.weighted_rows(KEY, 0, sampler, 20_000), minlength=6) / 20_000
    np.testing.assert_allclose(shares, [0, 0.5, 0, 0.125, 0.375, 0], rtol=0.06)


def test_a_batch_carries_each_row_s_own_input_and_target():
    labels = jnp.array([-1, 1, -1, 0])
    data = Data(jnp.arange(4.0)[:, None], labels, Scaling(1.0, 2.0), 2)
    plan, sampler = Plan(1, 1, 4, 4), batches.sampler(data.given)
    index = batches.rows(plan, KEY, jnp.array(0), sampler)
    batch = batches.gather(plan, index, data.given, data, sampler)
    np.testing.assert_array_equal(batch.x[:, 0], (batch.index - 1) / 2)
    np.testing.assert_array_equal(Selection(batch.target, batch.weight).labels, labels[batch.index])
    assert batch.weight.sum() == 6
    assert batch.labeled_share == 0.75
