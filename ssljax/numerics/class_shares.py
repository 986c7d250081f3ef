"""Each class's share of the unlabeled rows, estimated on a graph before any network has trained.

A graph labels a sample of the rows, and its classes are counted. Even where the shares are those
of the labels, the graph's mistakes make that count differ. So labels are held out to measure the
mistakes, and the count is believed only where they cannot explain it.
"""

import math
from dataclasses import replace

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.scipy.special import betainc
from jax.typing import ArrayLike

from ssljax.numerics import graph
from ssljax.numerics.embedding import Embedding
from ssljax.numerics.graph import Graph
from ssljax.types import UNLABELED, Data

_SAMPLE_ROWS = 4000
_UNLABELED_PER_LABEL = 3  # In the sample, where there are enough of both.
_NEIGHBORS = 10
_SHARPNESS = 4.0
_COPY_DISTANCE = 0.2  # Of that to a row's farthest neighbor.
_FOLDS = 5
_LEVEL = 0.005  # Of the test for one class.
_LEAST_FACTOR = 1.3


def pool_over_labels(key: Array, data: Data, embedding: Embedding) -> Array:
    """Estimates each class's share of the unlabeled rows, over its share of the labels.

    Args:
        key: Draws the sample and the folds.
        data: The rows.
        embedding: The features in which the graph is built.

    Returns:
        Positive ratios, `[C]`. All are exactly 1 unless the shares clearly differ.
    """
    rows = _sample(key, data.labels)
    sample = replace(data, x=data.x[rows], labels=data.labels[rows])
    features = embedding.fit(sample)[0]
    edges = graph.build(features, _NEIGHBORS, _SHARPNESS)
    labels = _without_copies(features, edges, sample.labels)
    predicted = held_out_classes(edges, labels, data.num_classes)

    def count(classes: Array, marked: ArrayLike = True) -> Array:
        classes = jnp.where(marked, classes, UNLABELED)
        return jax.nn.one_hot(classes, data.num_classes, dtype=jnp.float32).sum(axis=0)

    pool, hits = count(predicted, sample.labels == UNLABELED), count(labels, predicted == labels)
    ratio = _smoothed(pool) / _smoothed(count(sample.labels))
    return jnp.where(matters(ratio) & differ(pool, count(labels), hits), ratio, 1)


def matters(ratio: Array) -> Array:
    """Whether any of these ratios of shares is far enough from 1 to harm a training."""
    return jnp.max(abs(jnp.log(ratio))) > math.log(_LEAST_FACTOR)


def held_out_classes(edges: Graph, labels: Array, num_classes: int) -> Array:
    """Each row's class by the harmonic function (Zhu, Ghahramani and Lafferty 2003), `int[N]`.

    Unlike Poisson's equation and label spreading, it does not give each label a like amount of the
    rows. A labeled row's class is found without the labels of its fold, and each fold takes as
    much from every class. A row that no label reaches gets -1.
    """
    target = jax.nn.one_hot(labels, num_classes, dtype=jnp.float32)
    rank = jnp.sum(jnp.cumsum(target, axis=0) * target, axis=1).astype(jnp.int32)
    fold = jnp.where(labels == UNLABELED, _FOLDS, rank % _FOLDS)
    # All the folds are solved at once, with a block of C columns each. The last holds nothing out.
    fixed = (labels != UNLABELED)[:, None] & (fold[:, None] != jnp.arange(_FOLDS + 1))
    fixed = jnp.repeat(fixed, num_classes, axis=1)
    scale = jnp.where(fixed, 0, lax.rsqrt(edges.degree))
    source = scale * (edges @ (fixed * jnp.tile(target, _FOLDS + 1)))
    solved = graph.solve(lambda u: u - scale * (edges @ (scale * u)), source)
    scores = solved.reshape(len(labels), -1, num_classes)[jnp.arange(len(labels)), fold]
    return jnp.where(scores.max(axis=1) > 0, scores.argmax(axis=1), UNLABELED)


def differ(pool: Array, labels: Array, hits: Array) -> Array:
    """Whether a classifier is too often right for the pool to have the labels' shares.

    If it had them, a class that is predicted for half its share could be found half the time at
    best. The held-out labels may refute that bound for all the classes together, or for one.

    Args:
        pool: For each class, the unlabeled rows for which it is predicted, `[C]`.
        labels: Its labeled rows, `[C]`.
        hits: Those of them that were predicted right while they were held out, `[C]`.
    """
    best_recall = jnp.minimum(_smoothed(pool) / _smoothed(labels), 1)
    # One hit is spared, since a few labels can all be right by luck.
    together = hits.sum() - 1 > jnp.sum(best_recall * labels)
    chance = betainc(jnp.maximum(hits, 1), labels - hits + 1, best_recall)  # Of so many hits.
    return (together | jnp.any((hits > 0) & (chance < _LEVEL))) & (pool.sum() > 0)


def _without_copies(features: Array, edges: Graph, labels: Array) -> Array:
    """Keeps one label for each set of copies. Held out, a row would be found by its own copy."""
    distance = jnp.sum((features[edges.neighbors] - features[:, None]) ** 2, axis=2)
    copies = distance <= _COPY_DISTANCE**2 * distance.max(axis=1, keepdims=True)
    earlier = edges.neighbors < jnp.arange(len(labels))[:, None]
    repeated = jnp.any(copies & earlier & (labels[edges.neighbors] != UNLABELED), axis=1)
    return jnp.where(repeated, UNLABELED, labels)


def _smoothed(counts: Array) -> Array:
    """Shares, in which an empty class counts as one row."""
    counts = jnp.maximum(counts, 1)
    return counts / counts.sum()


def _sample(key: Array, labels: Array) -> Array:
    """Random rows in random order. They include all the labeled ones, if those are few."""
    order = jax.random.permutation(key, len(labels))
    labeled = labels[order] != UNLABELED
    turn = jnp.where(labeled, _UNLABELED_PER_LABEL * jnp.cumsum(labeled), jnp.cumsum(~labeled))
    return order[jnp.argsort(turn)[:_SAMPLE_ROWS]]
