"""Runs every selector on the same rows in each layout, for `test_everywhere.py` to compare.

It is a program of its own, since it needs four devices. Each layout starts the selectors on the
first of two batches, updates them on both, and hands back flat selections and the last states.
"""

import pickle
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.sharding import NamedSharding
from jax.sharding import PartitionSpec as P

from ssljax import select
from ssljax.numerics import blocks

ROWS, PADDED_ROWS = 120, 176
# Of four shards, the first holds nothing but padding, and the third has a gap.
VALID = np.isin(np.arange(PADDED_ROWS), np.r_[48:90, 98:176])


class AboveAverage:
    """A user's selector: no pytree, and written for flat rows."""

    def init(self, key, evidence):
        return evidence.mean(evidence.probs.max(axis=1))

    def update(self, state, evidence, selection=None):
        keep = evidence.probs.max(axis=1) > state
        return select.narrow(evidence, select.proposal(evidence, selection), keep), state


class AboveAverageOfAnyShape:
    """A user's selector that reduces over the last axis, and so needs no chain around it."""

    def init(self, key, evidence):
        return ()

    def update(self, state, evidence, selection=None):
        proposed, confidence = select.proposal(evidence, selection), evidence.probs.max(axis=-1)
        return select.narrow(evidence, proposed, confidence > evidence.mean(confidence)), state


SELECTORS = {
    "Confidence": select.Confidence(0.8),
    "Percentile": select.Percentile(60, rank_labeled=True),
    "per_class": select.Percentile(50, per_class=True),
    "TopK": select.TopK(40),
    "Weighted": select.Weighted(),
    "Curriculum": select.Curriculum(0.6),
    "SelfAdaptive": select.SelfAdaptive(0.2),
    "SoftWeight": select.SoftWeight(0.2),
    "Aligned": select.Aligned(select.Confidence(0.8), decay=0.2),
    "AlignedSoftWeight": select.AlignedSoftWeight(0.6, decay=0.2),
    "RelativeConfidence": select.RelativeConfidence(0.9, decay=0.2),
    "FallingLoss": select.FallingLoss(100, warm_up=0.01),
    "Rebalanced": select.Rebalanced(2.0),
    "EqualShare": select.EqualShare(0.8, memory=50),
    "Refined": select.chain(select.Confidence(0.6), select.Refined(2, 0.5, memory=50)),
    "Sharpened": select.chain(select.Confidence(0.6), select.Sharpened()),
    "Trusted": select.Trusted(max_error=0.2, confidence=0.8),
    "Familiar": select.Familiar(cells=8, reach=0.9, label_share=0.5),
    "GMM": select.GMM(4, 0.6, 0.7, density_percentile=20, max_iter=3, refit_iter=1),
    "chain": select.chain(select.Confidence(0.6), select.Agree(), select.TopK(30)),
    "own_alone": AboveAverageOfAnyShape(),
    "own": select.chain(AboveAverage(), select.Confidence(0.6)),
}


def batches(seed=0):
    """Evidence `[2, ROWS]`. Its logits and features are quarters, which tie and fit bfloat16."""
    rng = np.random.default_rng(seed)
    truth, row = rng.integers(3, size=ROWS), rng.permutation(ROWS)

    def noisy(scale):
        return np.float32(np.round(4 * (scale * np.eye(3)[truth] + rng.normal(size=(2, ROWS, 3)))))

    labels = np.select([row < 24, row < 28], [truth, -100], -1)
    held_out = np.where(row >= 70, truth, -1)
    labels, index, held_out = np.int32([[a, a] for a in (labels, np.arange(ROWS), held_out)])
    return select.Evidence(labels, noisy(2) / 4, noisy(4) / 4, index, held_out)


def padded(evidence):
    """Adds rows that would spoil everything if they counted."""

    def pad(x):
        junk = [np.nan, 1e30, 9, -9, 0] if x.dtype == np.float32 else [-1, 0]
        wide = np.resize(junk, (2, PADDED_ROWS, *x.shape[2:])).astype(x.dtype)
        wide[:, VALID] = x
        return wide

    evidence = replace(evidence, index=np.int32(np.flatnonzero(VALID))[evidence.index])
    return replace(jax.tree.map(pad, evidence), valid=np.int32([VALID, VALID]))


def shaped(evidence, *shape):
    return jax.tree.map(lambda x: x.reshape(2, *shape, *x.shape[2:]), evidence)


def run(key, evidence, selectors=SELECTORS):
    def step(states, batch):
        results = {name: s.update(states[name], batch) for name, s in selectors.items()}
        return tuple({name: pair[i] for name, pair in results.items()} for i in (1, 0))

    first = jax.tree.map(lambda x: x[0], evidence)
    states = {name: selector.init(key, first) for name, selector in selectors.items()}
    return lax.scan(step, states, evidence)[::-1]


def flattened(result, *shape):
    """Checks that the selections have the leading `shape`, and takes the padding out."""

    def rows(x):
        assert x.shape[1 : 1 + len(shape)] == shape
        return x.reshape(2, -1, *x.shape[1 + len(shape) :])

    selections, states = jax.device_get(result)
    selections = jax.tree.map(rows, selections)
    if np.prod(shape) == PADDED_ROWS:
        for selection in selections.values():
            assert not selection.weight[:, ~VALID].any() and np.isfinite(selection.target).all()
        selections = jax.tree.map(lambda x: x[:, VALID], selections)
        states["Curriculum"] = states["Curriculum"][VALID]
        # Familiar has room for a cell in every twenty rows, and leaves the padding's cells unused.
        coverage, cells = states["Familiar"], ROWS // 20
        assert (coverage.reach[cells:] == -1).all()
        kept = {"centers": coverage.centers[:cells], "reach": coverage.reach[:cells]}
        states["Familiar"] = replace(coverage, **kept)
    return selections, states


@jax.jit
def start(key, batch):
    return {name: selector.init(key, batch) for name, selector in SELECTORS.items()}


@jax.jit
def update(states, batch):
    return {name: selector.update(states[name], batch) for name, selector in SELECTORS.items()}


def flat(key, evidence):
    """The reference: flat float32 rows on one device, a call at a time."""
    first, second = (jax.tree.map(lambda x, i=i: x[i], evidence) for i in range(2))
    one = update(start(key, first), first)
    two = update({name: state for name, (_, state) in one.items()}, second)
    selections = {n: jax.tree.map(lambda *x: np.stack(x), one[n][0], two[n][0]) for n in one}
    return selections, {name: state for name, (_, state) in two.items()}


def stacked(results, selection_axis):
    return tuple(
        jax.tree.map(lambda *x, axis=axis: np.stack(x, axis), *parts)
        for parts, axis in zip(zip(*results, strict=True), (selection_axis, 0), strict=True)
    )


def padded_tokens_in_bfloat16(key):
    evidence = shaped(padded(batches()), 4, 4, 11)
    halved = {name: jnp.bfloat16(getattr(evidence, name)) for name in ("logits", "features")}
    return flattened(jax.jit(run)(key, replace(evidence, **halved)), 4, 4, 11), flat(key, batches())


def vmap(key):
    problems = batches(0), batches(1)
    together = jax.tree.map(lambda *x: np.stack(x), *problems)
    found = jax.jit(jax.vmap(run, (None, 0)))(key, together)
    return found, stacked([flat(key, problem) for problem in problems], 0)


def shard_map(key):
    mesh, rows = jax.make_mesh((2, 2), ("a", "b")), P(None, ("a", "b"))
    evidence = replace(shaped(padded(batches()), 8, 22), axis_name=("a", "b"))
    sharded = jax.shard_map(run, mesh=mesh, in_specs=(P(), rows), out_specs=(rows, P()))
    found = jax.jit(sharded)(key, jax.device_put(evidence, NamedSharding(mesh, rows)))
    return flattened(found, 8, 22), flat(key, batches())


def pmap(key):
    """Each device has a key of its own, and all must end with the same state."""
    keys = jnp.concatenate([key[None], jax.random.split(key, 3)])
    evidence = jax.tree.map(lambda x: x.swapaxes(0, 1), shaped(batches(), 4, 30))
    selections, states = jax.device_get(jax.pmap(run, "d")(keys, replace(evidence, axis_name="d")))
    assert all((x == x[0]).all() for x in jax.tree.leaves(states))
    selections = jax.tree.map(lambda x: x.swapaxes(0, 1), selections)
    found = flattened((selections, jax.tree.map(lambda x: x[0], states)), 4, 30)
    return found, flat(key, batches())


def explicit_mesh(key):
    with jax.set_mesh(jax.make_mesh((2, 2), ("a", "b"))):
        found = jax.jit(run)(
            key, jax.device_put(shaped(padded(batches()), 8, 22), P(None, "a", "b"))
        )
    assert all(s.weight.sharding.spec == P(None, "a", "b") for s in found[0].values())
    return flattened(found, 8, 22), flat(key, batches())


def explicit_mesh_that_is_not_set(key):
    """Only the arrays know of the mesh, and the averages start outside `jit`."""
    rows = NamedSharding(jax.make_mesh((4,), ("d",)), P(None, "d"))
    evidence = jax.device_put(batches(), rows)
    found = jax.jit(run)(key, evidence)
    started = select.SelfAdaptive().init(key, evidence)
    assert started[1].sharding.is_fully_replicated and len(started[1].devices()) == 4
    return found, flat(key, batches())


def per_label_on_a_mesh(key):
    def binary(classes):
        return np.where(classes[..., None] < 0, classes[..., None], classes[..., None] == range(3))

    one = batches()
    many = replace(
        one, labels=binary(one.labels), logits=one.logits - 1, held_out=binary(one.held_out)
    )
    selectors = {name: select.PerLabel(selector) for name, selector in SELECTORS.items()}
    with jax.set_mesh(jax.make_mesh((4,), ("d",))):
        sharded = jax.device_put(shaped(many, 4, 30), P(None, "d"))
        found = jax.jit(partial(run, selectors=selectors))(key, sharded)
    columns = [
        replace(
            many,
            labels=many.labels[..., c],
            logits=many.logits[..., c, None] * np.float32([0, 1]),
            held_out=many.held_out[..., c],
        )
        for c in range(3)
    ]
    return flattened(found, 4, 30), stacked([flat(key, column) for column in columns], 2)


LAYOUTS = (
    padded_tokens_in_bfloat16,
    vmap,
    shard_map,
    pmap,
    explicit_mesh,
    explicit_mesh_that_is_not_set,
    per_label_on_a_mesh,
)

if __name__ == "__main__":
    jax.config.update("jax_num_cpu_devices", 4)
    blocks.block_size = lambda _: 32  # So that these few rows take several blocks, as many would.
    results = {layout.__name__: layout(jax.random.key(0)) for layout in LAYOUTS}
    Path(sys.argv[1]).write_bytes(pickle.dumps(jax.device_get(results)))
