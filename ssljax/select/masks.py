"""The selection rules as array functions. Their bounds may be traced."""

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from ssljax.numerics import blocks
from ssljax.select import shards
from ssljax.types import InputError


def confidence_mask(probs: ArrayLike, threshold: ArrayLike) -> Array:
    """Marks the rows whose most likely class has a probability above `threshold`.

    Args:
        probs: Class probabilities, `[N, C]`.
        threshold: The bound, which is exclusive.

    Returns:
        A boolean mask, `[N]`.

    Example:
        >>> confidence_mask(jnp.array([[0.6, 0.4], [0.1, 0.9]]), 0.8).tolist()
        [False, True]
    """
    return jnp.asarray(probs).max(axis=-1) > threshold


def percentile_mask(
    scores: ArrayLike,
    percentile: ArrayLike,
    among: ArrayLike | None = None,
    *,
    axis_name: shards.AxisName = None,
) -> Array:
    """Marks the rows in `among` that score at least `numpy.percentile(scores[among], percentile)`.

    Args:
        scores: `[N]`. NaN ranks lowest.
        percentile: From 0, which keeps all, to 100, which keeps the best. Four decimals count.
        among: The rows that compete, `bool[N]`. By default, all.
        axis_name: Inside `shard_map` or `pmap`, the axis whose shards all compete.

    Returns:
        A boolean mask, `[N]`.

    Example:
        >>> percentile_mask(jnp.array([3.0, 1.0, 4.0, 2.0]), 50).tolist()
        [True, False, True, False]
    """
    order, among = _ranked(scores, among)
    count = shards.total(among.sum(), axis_name)
    # The percentile lies between two scores, so it admits the same rows as the higher of them.
    k = count - _ceil_percent(count - 1, percentile)
    return among & (order >= _kth_largest(order, k, among, axis_name))


def top_k_mask(
    scores: ArrayLike,
    k: ArrayLike,
    among: ArrayLike | None = None,
    *,
    axis_name: shards.AxisName = None,
) -> Array:
    """Marks the `k` rows in `among` that score highest, or all of them if there are fewer.

    Args:
        scores: `[N]`. Ties go to the lower index, and NaN ranks lowest.
        k: How many rows to mark.
        among: The rows that compete, `bool[N]`. By default, all.
        axis_name: Inside `shard_map` or `pmap`, the axis whose shards all compete.

    Returns:
        A boolean mask, `[N]`.

    Example:
        >>> top_k_mask(jnp.array([3.0, 1.0, 4.0, 3.0]), 2).tolist()
        [True, False, True, False]
    """
    order, among = _ranked(scores, among)
    num_rows = len(order) * shards.count(axis_name)
    bound = _kth_largest(order, k, among, axis_name)
    above, tied = among & (order > bound), among & (order == bound)
    row = shards.position(axis_name) * len(order) + jnp.arange(len(order))
    earliness = (num_rows - 1 - row).astype(jnp.uint32)
    missing = k - shards.total(above.sum(), axis_name)
    return above | (tied & (earliness >= _kth_largest(earliness, missing, tied, axis_name)))


def dominated_clusters(
    cluster: ArrayLike,
    labels: ArrayLike,
    labeled: ArrayLike,
    *,
    num_clusters: int,
    num_classes: int,
    purity: ArrayLike,
    axis_name: shards.AxisName = None,
) -> tuple[Array, Array]:
    """Finds the clusters in which one class holds more than `purity` of the labeled rows.

    Args:
        cluster: Each row's cluster, `int[N]`.
        labels: Each row's class, `int[N]`. Ignored where `labeled` is false.
        labeled: `bool[N]`.
        num_clusters: K.
        num_classes: C.
        purity: The paper's distribution threshold, which is exclusive.
        axis_name: Inside `shard_map` or `pmap`, the axis over whose shards the labels are counted.

    Returns:
        Whether each cluster is dominated, `bool[K]`, and its majority class, `int[K]`. A cluster
        without labeled rows is never dominated.

    Example:
        >>> cluster, labels = jnp.array([0, 0, 1, 1]), jnp.array([1, 1, 0, 1])
        >>> dominated, majority = dominated_clusters(
        ...     cluster, labels, labels >= 0, num_clusters=2, num_classes=2, purity=0.87
        ... )
        >>> dominated.tolist(), majority.tolist()
        ([True, False], [1, 0])
    """

    def tally(block: tuple[Array, ...], real: Array) -> Array:
        cluster, labels, labeled = block
        votes = jax.nn.one_hot(labels, num_classes, dtype=jnp.int32)
        votes = jnp.where((labeled * real > 0)[:, None], votes, 0)
        return jax.ops.segment_sum(votes, cluster, num_clusters)

    rows = tuple(jnp.asarray(a) for a in (cluster, labels, labeled))
    counts = shards.total(blocks.sum_rows(tally, rows, blocks.block_size(num_classes)), axis_name)
    total = counts.sum(axis=1)
    share = counts.max(axis=1) / jnp.maximum(total, 1)
    return (total > 0) & (share > purity), counts.argmax(axis=1)


def _ranked(scores: ArrayLike, among: ArrayLike | None) -> tuple[Array, Array]:
    """Maps the scores to unsigned integers in the same order, and fills in `among`."""
    x = jnp.asarray(scores)
    among = jnp.ones(x.shape, bool) if among is None else jnp.asarray(among, bool)
    if x.ndim != 1 or among.shape != x.shape:
        raise InputError(f"scores and among must both be [N], not {x.shape} and {among.shape}.")
    if x.dtype == bool or jnp.issubdtype(x.dtype, jnp.unsignedinteger):
        return x.astype(jnp.promote_types(x.dtype, jnp.uint8)), among
    width = 8 * x.dtype.itemsize
    unsigned = jnp.dtype(f"uint{width}")
    bits, sign = lax.bitcast_convert_type(x, unsigned), unsigned.type(1 << (width - 1))
    if jnp.issubdtype(x.dtype, jnp.signedinteger):
        return bits ^ sign, among
    return jnp.where(jnp.isnan(x), 0, jnp.where(x < 0, ~bits, bits | sign)), among


def _kth_largest(order: Array, k: ArrayLike, among: Array, axis_name: shards.AxisName) -> Array:
    """The largest bound that `k` rows reach, found bit by bit.

    Unlike a sort, this only counts rows, so that they can stay on their devices.
    """

    def try_bit(_: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        bound, bit = carry
        reached = shards.total(jnp.sum(among & (order >= bound | bit)), axis_name) >= k
        return jnp.where(reached, bound | bit, bound), bit >> 1

    width = 8 * order.dtype.itemsize
    start = (jnp.zeros((), order.dtype), jnp.array(1 << (width - 1), order.dtype))
    return lax.fori_loop(0, width, try_bit, start)[0]


def _ceil_percent(count: Array, percent: ArrayLike) -> Array:
    """`ceil(count · percent / 100)` by long multiplication: float32 would be a row off."""
    millionths = jnp.floor(jnp.clip(percent, 0, 100) * 1e4 + 0.25).astype(jnp.int32)
    millions, thousands, ones = count // 10**6, count // 1000 % 1000, count % 1000
    carry = (ones * millionths + 999) // 1000
    return millions * millionths + (thousands * millionths + carry + 999) // 1000
