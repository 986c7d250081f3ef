"""Which rows a step sees: a pure function of the key, the step and the selection."""

import jax.numpy as jnp
from jax import Array, lax

from ssljax.learners import Plan
from ssljax.numerics import noise
from ssljax.types import Batch, Data, Selection, pytree

_FEISTEL_ROUNDS = 4


@pytree
class Sampler:
    """A selection, prepared once a round so that a step costs the same however many rows exist.

    Attributes:
        cumulative: Running totals of the weights, `[N]`. They are integers, so that their sums
            do not depend on the order in which devices add them.
        labeled_share: The mean weight.
    """

    cumulative: Array
    labeled_share: Array


def sampler(selection: Selection) -> Sampler:
    weight = selection.weight
    resolution = max(min(2**26 // len(weight), 1024), 1)
    cumulative = jnp.cumsum(jnp.ceil(weight * resolution).astype(jnp.int32))
    return Sampler(cumulative, cumulative[-1] / (resolution * len(weight)))


def weighted_rows(key: Array, step: Array, sampler: Sampler, count: int) -> Array:
    """Draws rows with replacement, in proportion to their weight."""
    total = sampler.cumulative[-1].astype(jnp.uint32)
    tickets = (noise.bits(key, (count,), step) % total).astype(jnp.int32)
    return jnp.searchsorted(sampler.cumulative, tickets, side="right")


def shuffled_rows(key: Array, step: Array, num_rows: int, count: int) -> Array:
    """The next `count` rows of an endless series of epochs, each in its own order.

    An epoch is `ceil(N / count)` steps. Its last batch is filled up from its first.
    """
    epoch, position = jnp.divmod(step, -(-num_rows // count))
    half = max((num_rows - 1).bit_length() + 1, 2) // 2
    low = jnp.uint32((1 << half) - 1)

    # A Feistel network permutes the integers below 4^half without a table of N entries.
    def permute(index: Array) -> Array:
        left, right = index >> half, index & low
        for i in range(_FEISTEL_ROUNDS):
            stream = -1 - (epoch * _FEISTEL_ROUNDS + i)
            left, right = right, left ^ (noise.hash_counter(key, right, stream) & low)
        return (left << half) | right

    # Applying it until an index is back in range permutes the integers below N.
    index = lax.while_loop(
        lambda index: jnp.any(index >= num_rows),
        lambda index: jnp.where(index >= num_rows, permute(index), index),
        permute(((position * count + jnp.arange(count)) % num_rows).astype(jnp.uint32)),
    )
    return index.astype(jnp.int32)


def rows(plan: Plan, key: Array, step: Array, sampler: Sampler) -> Array:
    """Where the rows of a step's batch stand: first the weighted rows, then the shuffled ones."""
    parts = []
    if plan.labeled_batch:
        parts.append(weighted_rows(key, step, sampler, plan.labeled_batch))
    if plan.unlabeled_batch:
        parts.append(shuffled_rows(key, step, len(sampler.cumulative), plan.unlabeled_batch))
    return jnp.concatenate(parts)


def gather(plan: Plan, index: Array, selection: Selection, data: Data, sampler: Sampler) -> Batch:
    """The batch of the rows that `rows` has drawn."""
    labeled, unlabeled = plan.labeled_batch, plan.unlabeled_batch
    # A weight that has decided how often a row is drawn must not count a second time.
    weight = jnp.where(jnp.arange(len(index)) < labeled, 1, selection.weight[index])
    return Batch(
        x=data.inputs(index),
        target=selection.target[index],
        weight=weight,
        index=index,
        labeled_share=(labeled + unlabeled * sampler.labeled_share) / len(index),
    )
