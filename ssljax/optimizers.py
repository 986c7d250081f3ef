"""The update rules of gradient training, as Optax transformations.

Each takes the current step's learning rate and momentum, and the weight decay.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
import optax
from jax import Array
from jax.typing import ArrayLike

from ssljax.types import PyTree

# The polynomial of Jordan et al. (2024), which drives singular values toward 1.
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_NEWTON_SCHULZ_STEPS = 3


def adamw(
    learning_rate: ArrayLike, momentum: ArrayLike, weight_decay: ArrayLike
) -> optax.GradientTransformation:
    """AdamW (Loshchilov and Hutter 2019), which decays every parameter."""
    return optax.adamw(learning_rate, b1=momentum, weight_decay=weight_decay)


def sgd(
    learning_rate: ArrayLike, momentum: ArrayLike, weight_decay: ArrayLike
) -> optax.GradientTransformation:
    """SGD with Nesterov momentum and an L2 penalty that spares biases and normalization."""
    return optax.chain(
        optax.add_decayed_weights(weight_decay, mask=_kernels),
        optax.sgd(learning_rate, momentum, nesterov=True),
    )


def muon(
    learning_rate: ArrayLike, momentum: ArrayLike, weight_decay: ArrayLike
) -> optax.GradientTransformation:
    """Muon (Jordan et al. 2024) on kernels of fixed norm, and SGD for the other parameters.

    A hidden layer's kernel is rescaled until its units have a mean squared norm of 1, and then
    moves against its orthogonalized Nesterov momentum. So `learning_rate` is about the share by
    which it changes in a step. Only the other parameters, which include the layer named `logits`,
    are decayed.
    """

    def move(path: tuple, direction: Array, weights: Array) -> Array:
        if weights.ndim < 2 or "logits" in jax.tree_util.keystr(path):
            return -(direction + weights * weight_decay) * learning_rate
        rescaled = weights * jax.lax.rsqrt(jnp.sum(weights**2) / weights.shape[-1] + 1e-12)
        return rescaled - weights - learning_rate * orthogonalize(direction)

    return optax.chain(
        optax.trace(momentum, nesterov=True),
        optax.stateless(
            lambda directions, params: jax.tree.map_with_path(move, directions, params)
        ),
    )


def orthogonalize(kernel: Array) -> Array:
    """Moves the singular values of `kernel`, as a matrix with a column a unit, toward 1."""
    # Optax's version has an inner loop, which would cut a GPU's step into many launches.
    a, b, c = _NEWTON_SCHULZ
    matrix = kernel.reshape(-1, kernel.shape[-1])
    matrix /= jnp.linalg.norm(matrix) + 1e-7
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = matrix.T @ matrix
        matrix = a * matrix + matrix @ (b * gram + c * gram @ gram)
    return matrix.reshape(kernel.shape)


def moving_average(average: PyTree, params: PyTree, decay: ArrayLike, step: Array) -> PyTree:
    """Moves `average` toward `params`, with a decay of `min(decay, (step + 1) / (step + 10))`.

    The lower decay of the first steps keeps a short run from ending near its random start.
    """
    return optax.incremental_update(
        params, average, 1 - jnp.minimum(decay, (step + 1) / (step + 10))
    )


def _kernels(params: PyTree) -> PyTree:
    return jax.tree.map(lambda weights: weights.ndim > 1, params)


UPDATE_RULES: dict[str, Callable[..., optax.GradientTransformation]] = {
    "adamw": adamw,
    "sgd": sgd,
    "muon": muon,
}
USUAL_RATES = {
    "adamw": {"learning_rate": 3e-3, "weight_decay": 0.05},
    "sgd": {"learning_rate": 0.03, "weight_decay": 5e-4},
    "muon": {"learning_rate": 0.04, "weight_decay": 5e-3},
}
