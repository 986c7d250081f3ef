"""In every layout of the rows, every selector gives what it gives for flat rows on one device."""

import os
import pickle
import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import jax
import numpy as np
import pytest

from ssljax import select
from ssljax.types import InputError

from . import layouts

KEY = jax.random.key(0)
TOKENS = select.Evidence(np.full((2, 5), -1), np.zeros((2, 5, 3), np.float32))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """For each layout, the selections and states that were found, and those of the flat rows."""
    path = tmp_path_factory.mktemp("layouts") / "results.pickle"
    environment = os.environ | {
        "JAX_PLATFORMS": "cpu",
        "PYTHONPATH": str(Path(select.__file__).parents[2]),
        "XLA_FLAGS": os.environ["XLA_FLAGS"] + " --xla_backend_optimization_level=0",
        # A CPU device blocks a thread in each collective. With too few threads, they can deadlock.
        "PJRT_NPROC": "32",
    }
    subprocess.run([sys.executable, layouts.__file__, path], env=environment, check=True)
    return pickle.loads(path.read_bytes())


@pytest.mark.parametrize("name", layouts.SELECTORS)
@pytest.mark.parametrize("layout", [layout.__name__ for layout in layouts.LAYOUTS])
def test_selections_and_states_are_those_of_flat_rows_on_one_device(results, layout, name):
    found, expected = ([part[name] for part in result] for result in results[layout])
    close = partial(np.testing.assert_allclose, rtol=1e-4, atol=1e-5, strict=True)
    jax.tree.map(close, found, expected)
    np.testing.assert_array_equal(found[0].mask, expected[0].mask)


@pytest.mark.parametrize("name", layouts.SELECTORS)
def test_the_contract_s_rows_give_each_selector_something_to_decide(results, name):
    weights = results["pmap"][1][0][name].weight[layouts.batches().labels == -1]
    assert weights.max() - weights.min() > 0.5


def test_the_contract_has_every_selector():
    public = {getattr(select, name) for name in select.__all__} - {select.Selector, select.PerLabel}
    parts = [part for s in layouts.SELECTORS.values() for part in getattr(s, "selectors", [s])]
    assert {cls for cls in public if hasattr(cls, "update")} <= {type(part) for part in parts}


def test_top_k_keeps_k_rows_of_all_the_shards_and_ties_go_to_the_first():
    def chosen(evidence):
        return select.TopK(7).update((), replace(evidence, axis_name="d"))[0].mask

    assert jax.jit(jax.vmap(chosen, axis_name="d"))(TOKENS).tolist() == [
        [True, True, True, True, True],
        [True, True, False, False, False],
    ]


def test_a_batch_of_nothing_but_padding_changes_no_state():
    batch = jax.tree.map(lambda x: x[0], layouts.batches())
    selector = select.chain(select.GMM(2, covariance="diag", refit_iter=1), select.SoftWeight(0.5))
    state = jax.jit(selector.init)(KEY, batch)
    selection, after = jax.jit(selector.update)(state, replace(batch, valid=batch.index < 0))
    jax.tree.map(np.testing.assert_array_equal, after, state)
    assert not selection.mask.any()


@pytest.mark.parametrize(
    ("valid", "labels"),
    [
        (None, [[1, 0], [-1, -1], [0, 1]]),
        (np.array([False, True, True]), [[-1, -1], [0, -1], [0, 1]]),
        (np.array([[True, True], [True, True], [True, False]]), [[1, 0], [-1, 1], [0, -1]]),
    ],
)
def test_per_label_ranks_each_class_apart(valid, labels):
    given, logits = np.array([[-1, 0], [-1, -1], [0, -1]]), np.float32([[3, 9], [-2, 1], [9, 4]])
    update = jax.jit(select.PerLabel(select.TopK(1)).update)
    assert update((), select.Evidence(given, logits, valid=valid))[0].labels.tolist() == labels


@pytest.mark.parametrize(
    ("selector", "changes", "words"),
    [
        (select.Confidence(), {"labels": np.full(10, -1)}, r"not \(10,\) and \(2, 5, 3\)"),
        (select.Confidence(), {"labels": np.full((2, 5, 3), -1)}, "put select.PerLabel around"),
        (select.SoftWeight(), {"valid": np.ones(5, bool)}, r"valid needs .* \(2, 5\), not \(5,\)"),
        (select.Curriculum(), {"index": np.arange(10)}, "index needs the labels' shape"),
        (select.Trusted(), {"held_out": np.arange(2)}, "held_out needs the labels' shape"),
        (select.GMM(), {"features": np.ones((10, 4))}, "features need the labels' shape"),
        (select.Confidence(), {"axis_name": "batch"}, "'batch' is not an axis here"),
        (select.GMM(), {}, "GMM needs features"),
        (select.Familiar(), {}, "Familiar needs features"),
        (select.Trusted(), {}, "Trusted needs Evidence.held_out"),
        (select.PerLabel(select.TopK()), {}, "labels and logits of one shape"),
        (
            select.PerLabel(select.TopK()),
            {"logits": np.zeros((2, 5)), "valid": np.ones(5)},
            r"valid \(2, 5\) or \(2,\)",
        ),
    ],
)
def test_bad_evidence_is_refused_when_tracing(selector, changes, words):
    def start_and_update(evidence):
        return selector.update(selector.init(KEY, evidence), evidence)

    with pytest.raises(InputError, match=words):
        jax.eval_shape(start_and_update, replace(TOKENS, **changes))


def test_what_does_not_fit_the_evidence_is_refused_when_tracing():
    with pytest.raises(InputError, match=r"Curriculum needs Evidence\(index"):
        jax.eval_shape(select.Curriculum().update, np.full(99, 3), TOKENS)
    other = select.Selection(np.zeros((10, 3)), np.zeros(10))
    with pytest.raises(InputError, match=r"selection with targets \(2, 5, 3\)"):
        jax.eval_shape(select.TopK().update, (), TOKENS, other)
    with pytest.raises(InputError, match="with axis=-1"):
        select.narrow(TOKENS, select.proposal(TOKENS, None), TOKENS.logits.max(axis=1) > 0)
    with pytest.raises(InputError, match="'batch' is not an axis here"):
        select.percentile_mask(np.ones(3), 50, axis_name="batch")
