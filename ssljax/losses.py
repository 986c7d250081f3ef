"""Loss terms, scaled as in the code of Laine and Aila (2017), which the paper used."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike


def cross_entropy(logits: Array, target: Array, weight: Array) -> Array:
    """The weighted cross-entropy, summed over the rows and divided by B.

    Args:
        logits: `[B, C]`.
        target: Distributions over the classes, `[B, C]`.
        weight: `[B]`. Rows with weight 0 add nothing, and still count in B.

    Returns:
        A scalar.

    Example:
        >>> cross_entropy(logits, batch.target, batch.weight) / batch.labeled_share
    """
    return jnp.mean(weight * errors(logits, target))


def errors(logits: Array, target: Array) -> Array:
    """The cross-entropy of each row.

    Args:
        logits: `[B, C]`.
        target: Distributions over the classes, `[B, C]`.

    Returns:
        `[B]`.

    Example:
        >>> batch.unlabeled_mean(selection.weight * errors(logits, selection.target))
    """
    return -jnp.sum(target * jax.nn.log_softmax(logits), axis=-1)


def consistency(probs: Array, target: Array, weight: ArrayLike = 1.0) -> Array:
    """The squared error between two sets of probabilities, divided by B·C.

    Args:
        probs, target: `[B, C]`.
        weight: For each row, `[B]`, or for all.

    Returns:
        A scalar.

    Example:
        >>> consistency(jax.nn.softmax(student), jax.nn.softmax(teacher))
    """
    return jnp.mean(weight * jnp.mean((probs - target) ** 2, axis=-1))
