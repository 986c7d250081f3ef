import jax
import numpy as np
import pytest

import problems
from ssljax.data import split
from ssljax.run import devices, loop, sweep
from ssljax.types import InputError


def trial(dataset, method, seed, **settings):
    problem = split.split(dataset, seed, labels=9)
    learner = problems.learner(problem, method, "logistic", steps=60, settings=settings)
    return sweep.Trial(learner, seed, problem.y), problem


@pytest.mark.parametrize("together", [1, 2])
@pytest.mark.parametrize(
    ("method", "name", "values"),
    [("temporal_ensembling", "w_max", (0, 10, 90)), ("self_training", "threshold", (0.4, 1, 0.5))],
)
def test_a_sweep_compiles_once_and_equals_single_runs(blobs, together, method, name, values):
    dataset = problems.dataset(*blobs(60))
    prepared = [trial(dataset, method, seed, **{name: v}) for seed, v in enumerate(values)]
    sweep._fit_group.clear_cache()
    with devices.use(), jax.default_matmul_precision("highest"):
        results = sweep.sweep([t for t, _ in prepared], prepared[0][1].data, together)
        assert sweep._fit_group._cache_size() == 1
        for (t, problem), result in zip(prepared, results, strict=True):
            state, progress = loop.train(t.learner, problem, t.seed)
            assert result.steps == progress.step
            expected = devices.to_host(state.variables)
            jax.tree.map(
                lambda a, b: np.testing.assert_allclose(a, b, atol=1e-4), result.variables, expected
            )


def test_a_trial_that_diverges_is_named(blobs):
    rates = (0.01, 1e9)
    prepared = [
        trial(problems.dataset(*blobs(60)), "supervised", 0, learning_rate=r) for r in rates
    ]
    with pytest.raises(InputError, match="Trial 2 of 2: Training diverged"):
        sweep.sweep([t for t, _ in prepared], prepared[0][1].data)


def test_settings_that_change_shapes_are_refused(blobs):
    prepared = [trial(problems.dataset(*blobs(60)), "pi", 0, labeled_batch=n) for n in (4, 8)]
    with pytest.raises(InputError, match="changes shapes"):
        sweep.sweep([t for t, _ in prepared], prepared[0][1].data)
