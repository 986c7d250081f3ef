"""Keeps the rows that are like the labeled ones. A classifier can be sure of anything else."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from ssljax.numerics import blocks, exact, kmeans
from ssljax.select import shards
from ssljax.select.evidence import Evidence
from ssljax.select.rows import all_rows, on_rows
from ssljax.select.selector import narrow, proposal
from ssljax.types import InputError, Selection, pytree, static, traced

_FEWEST_ROWS = 10  # The mean of fewer rows would give them away.
_PRIOR_ROWS = 2


@pytree
class Coverage:
    """Where the labeled rows lie: the state of `Familiar`. It holds no row, so it can be shared.

    Its methods take rows `[N, D]`, and stay in NumPy if they and the state are NumPy arrays.

    Args:
        centers: Each cell's center, which is the mean of at least ten distinct rows, `[K, D]`.
        reach: How far from its center a familiar row may lie, or -1 if no row may, `[K]`.
        low: The least familiar value of each feature, `[D]`.
        high: The greatest, `[D]`.

    Example:
        >>> Familiar().init(key, evidence).covers(new_features)
    """

    centers: Any
    reach: Any
    low: Any
    high: Any

    def nearest(self, x: Any) -> tuple[Any, Any]:
        """Finds the cell of each row.

        Args:
            x: The rows, `[N, D]`.

        Returns:
            Each row's cell, `int[N]`, and its distance from that cell's center, `[N]`.
        """
        centers = self.centers - self.centers[0]  # Products of large values would lose digits.
        cell = ((centers**2).sum(axis=1) - 2 * (x - self.centers[0]) @ centers.T).argmin(axis=1)
        return cell, ((x - self.centers[cell]) ** 2).sum(axis=1) ** 0.5

    def out_of_range(self, x: Any) -> Any:
        """Marks the values that are out of their feature's range.

        Args:
            x: The rows, `[N, D]`.

        Returns:
            A boolean mask, `[N, D]`.
        """
        return (x < self.low) | (x > self.high)

    def covers(self, x: Any) -> Any:
        """Marks the rows that are within their cell's reach, and have no value out of range.

        Args:
            x: The rows, `[N, D]`.

        Returns:
            A boolean mask, `[N]`.
        """
        cell, distance = self.nearest(x)
        return (distance <= self.reach[cell]) & ~self.out_of_range(x).any(axis=1)


@on_rows
@pytree
class Familiar:
    """Keeps the rows that lie where labeled rows do.

    `init` divides `evidence.features` into cells by k-means. A row is familiar if its cell holds a
    labeled row, it is about as near the cell's center as labeled rows are, and each feature is
    near the range that `init` saw. The state is a `Coverage`, which also judges new rows.

    With a `label_share`, it is the selector for an open set: rows of no known class form cells
    that hold few labels or none.

    Args:
        cells: The most cells. About one for every eight labels works well.
        reach: How much further out than 95% of the labeled rows a row may lie, as a factor.
        margin: How far out of a feature's range a value may lie, as a share of that range.
        label_share: A cell needs more than this share of the labels that its rows would have if
            labels were spread evenly. For an open set, take 0.5, and about five cells a class.

    Example:
        >>> selector = chain(Confidence(0.95), Familiar(cells=12))
        >>> evidence = Evidence(labels, logits, features=x)
        >>> selection, _ = selector.update(selector.init(key, evidence), evidence)
    """

    cells: int = static(16, low=1)
    reach: float = traced(1.4)
    margin: float = traced(0.5)
    label_share: float = traced(0.0, high=1)

    def init(self, key: Array, evidence: Evidence) -> Coverage:
        key, evidence = shards.common_key(key, evidence.axis_name), all_rows(evidence)
        x, labeled, valid = _features(evidence), evidence.labeled, evidence.valid
        if valid is not None:
            # Copies of the first row, which is valid, add no distinct row and widen no range.
            x = jnp.where(valid[:, None], x, x[0])
        centers = _centers(key, x, valid, self.cells)
        coverage = Coverage(centers, None, *_ranges(x, self.margin))
        cell, distance = coverage.nearest(x)

        # Cells differ in size, so distances are measured in each cell's own radius.
        squares = jnp.where(labeled, distance**2, 0)
        labels = jnp.bincount(cell, labeled.astype(jnp.float32), length=len(centers))
        prior = _PRIOR_ROWS * squares.sum() / jnp.maximum(labels.sum(), 1)
        totals = jnp.bincount(cell, squares, length=len(centers))
        radius = jnp.sqrt((totals + prior) / (labels + _PRIOR_ROWS)) + 1e-30
        usual = jnp.nanquantile(jnp.where(labeled, distance / radius[cell], jnp.nan), 0.95)
        rows = jnp.bincount(cell, 1.0 * (labeled | evidence.unlabeled), length=len(centers))
        known = labels > self.label_share * labels.sum() * rows / jnp.maximum(rows.sum(), 1)
        reach = jnp.where(known, self.reach * usual * radius, -1)
        return Coverage(centers, reach, coverage.low, coverage.high)

    def update(
        self, state: Coverage, evidence: Evidence, selection: Selection | None = None
    ) -> tuple[Selection, Coverage]:
        keep = state.covers(_features(evidence))
        return narrow(evidence, proposal(evidence, selection), keep), state


def _features(evidence: Evidence) -> Array:
    if evidence.features is None:
        raise InputError("Familiar needs features: pass Evidence(features=...).")
    return lax.stop_gradient(jnp.asarray(evidence.features, jnp.float32))


def _centers(key: Array, x: Array, valid: Array | None, cells: int) -> Array:
    """k-means over the distinct rows. A cell of too few rows gives way to the largest cell."""
    count = min(cells, max(len(x) // (2 * _FEWEST_ROWS), 1))
    used = None if valid is None else jnp.maximum(valid.sum() // (2 * _FEWEST_ROWS), 1)
    distinct, mean = _distinct(x), blocks.mean_rows(x, valid)
    centered = x - mean
    cell = kmeans.nearest(centered, kmeans.fit(key, centered, count, valid=valid, used=used))
    member = jax.nn.one_hot(cell, count) * distinct[:, None]
    sizes = member.sum(axis=0)
    means = exact.matmul(member.T, centered) / jnp.maximum(sizes, 1)[:, None]
    largest = jnp.where(sizes.max() >= _FEWEST_ROWS, means[sizes.argmax()], 0)
    return mean + jnp.where(sizes[:, None] >= _FEWEST_ROWS, means, largest)


def _distinct(x: Array) -> Array:
    """Marks one of each set of equal rows, by a hash of their bits."""
    bits = lax.bitcast_convert_type(x, jnp.uint32)
    factors = jax.random.bits(jax.random.key(0), x.shape[1:], jnp.uint32) | 1
    hashes = jnp.sum((bits ^ (bits >> 16)) * factors, axis=1, dtype=jnp.uint32)
    order = jnp.argsort(hashes)
    first = jnp.append(True, hashes[order[1:]] != hashes[order[:-1]])
    return jnp.zeros(len(x), bool).at[order].set(first)


def _ranges(x: Array, margin: float) -> tuple[Array, Array]:
    """Each feature's range plus the margin, rounded outward so that it shows no row's value."""
    low, high = x.min(axis=0), x.max(axis=0)
    width = jnp.where(high > low, high - low, jnp.maximum(abs(high), 1))
    step = 2 ** jnp.floor(jnp.log2(width / 8))
    return (
        step * jnp.floor((low - margin * width) / step),
        step * jnp.ceil((high + margin * width) / step),
    )
