import jax
import numpy as np
import pytest

from ssljax import recipes
from ssljax.data import split
from ssljax.data.dataset import Dataset
from ssljax.run import devices, loop, sweep
from ssljax.types import InputError


def trial(dataset, method, seed, **settings):
    data = split.split(dataset, seed, labels=9).data
    learner = recipes.build(data, method, "logistic", steps=60, settings=settings)
    return sweep.Trial(learner, seed, data.labels), data


@pytest.mark.parametrize("together", [1, 2])
@pytest.mark.parametrize(
    ("method", "name", "values"),
    [("temporal_ensembling", "w_max", (0, 10, 90)), ("self_training", "threshold", (0.4, 1, 0.5))],
)
def test_a_sweep_compiles_once_and_equals_single_runs(blobs, together, method, name, values):
    dataset = Dataset(*blobs(60))
    prepared = [trial(dataset, method, seed, **{name: v}) for seed, v in enumerate(values)]
    sweep._fit_group.clear_cache()
    with devices.use(), jax.default_matmul_precision("highest"):
        results = sweep.sweep([t for t, _ in prepared], prepared[0][1], together)
        assert sweep._fit_group._cache_size() == 1
        for (t, data), result in zip(prepared, results, strict=True):
            state, progress = loop.train(t.learner, data, t.seed)
            assert result.steps == progress.step
            expected = devices.to_host(state.variables)
            jax.tree.map(
                lambda a, b: np.testing.assert_allclose(a, b, atol=1e-4), result.variables, expected
            )


def test_a_trial_that_diverges_is_named(blobs):
    rates = (0.01, 1e9)
    prepared = [trial(Dataset(*blobs(60)), "supervised", 0, learning_rate=r) for r in rates]
    with pytest.raises(InputError, match="Trial 2 of 2: Training diverged"):
        sweep.sweep([t for t, _ in prepared], prepared[0][1])


def test_settings_that_change_shapes_are_refused(blobs):
    prepared = [trial(Dataset(*blobs(60)), "pi", 0, labeled_batch=n) for n in (4, 8)]
    with pytest.raises(InputError, match="changes shapes"):
        sweep.sweep([t for t, _ in prepared], prepared[0][1])
