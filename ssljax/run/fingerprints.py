"""A few numbers that tell one of a user's modules, optimizers or augmentations from another.

Such code has no name to store, and the text of a traced program changes with JAX's version. What
the code computes stays the same, up to rounding.
"""

import functools
import zlib
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from ssljax import hyperparameters, models
from ssljax.augment import Augment
from ssljax.augment.own import OwnAugment
from ssljax.data.problem import Problem
from ssljax.learners import Gradient, Learner
from ssljax.types import Data, PyTree

_PROBED_STEPS = (0, 1, 10, 100, 1000, 10_000, 100_000)
_ROWS = 8
_VIEWS = 32

_T = TypeVar("_T")


def of(
    learner: Learner, optimizer: optax.GradientTransformation | None, problem: Problem
) -> dict[str, Any]:
    """The entries of a run's config that stand for whatever the user has put into `learner`."""
    sizes = []
    if optimizer or _parts(learner, models.OwnNetwork):
        sizes += _of_model(learner.model, optimizer, problem)
    for augment in _parts(learner, OwnAugment)[:1]:
        sizes += _of_augment(augment, problem)
    return {"fingerprint": sizes or None, "initial_weights": _of_initial_weights(learner)}


def _of_model(
    model: models.Model, optimizer: optax.GradientTransformation | None, problem: Problem
) -> list[float]:
    """The sizes of the model's outputs for a few rows, and of the optimizer's updates over time."""
    # In float32 on every device, so that a run can move between a CPU and an accelerator.
    model = hyperparameters.override_where_present(model, {"path": "cpu"})

    def probe(data: Data) -> list[Array]:
        variables = model.init(jax.random.key(0), data)
        x = data.inputs(jnp.arange(len(data.x)))
        sizes = [_size(variables), _size(model.predict(variables, x))]
        if isinstance(model, models.Network):
            keys = jax.random.split(jax.random.key(0), len(x))
            sizes.append(_size(model.forward(variables, keys, x)))
        if optimizer:
            params = variables.get("first", variables)["params"]  # Of two views, the first.
            update_size = functools.partial(_update_size, optimizer, params)
            sizes.extend(jax.vmap(update_size)(jnp.array(_PROBED_STEPS)))
        return sizes

    with jax.default_matmul_precision("highest"):
        return [float(size) for size in jax.jit(probe)(problem.head(_ROWS).data)]


def _of_augment(own: OwnAugment, problem: Problem) -> list[float]:
    """The sizes of the weak and strong views of a few rows."""
    x = problem.head(_ROWS).data.inputs(jnp.arange(_VIEWS) % min(_ROWS, len(problem.x)))
    keys = jax.random.split(jax.random.key(0), len(x))
    # Each value has its own weight, so that flips and shifts show.
    weights = jax.random.uniform(jax.random.key(1), x.shape) ** 4

    def size(augment: Augment) -> float:
        return float(_size(weights * (jax.jit(jax.vmap(augment.__call__))(keys, x) - x)))

    return [size(own.scaled(0.0)), size(own)]


def _of_initial_weights(learner: Learner) -> str | None:
    """A checksum of the weights that the learner starts from, if the user gave them."""
    leaves = jax.tree.leaves([gradient.initial for gradient in _parts(learner, Gradient)])
    crc = functools.reduce(lambda crc, x: zlib.crc32(np.ascontiguousarray(x).data, crc), leaves, 0)
    return f"{crc:08x}" if leaves else None


def _parts(learner: Learner, cls: type[_T]) -> list[_T]:
    nodes = jax.tree.leaves(learner, is_leaf=lambda node: isinstance(node, cls))
    return [node for node in nodes if isinstance(node, cls)]


def _update_size(optimizer: optax.GradientTransformation, params: PyTree, step: Array) -> Array:
    """The size of the second update after `step`, so that momentum and schedules show."""
    state = jax.tree.map(
        lambda x: jnp.full_like(x, step) if x.dtype == jnp.int32 and not x.shape else x,
        optimizer.init(params),
    )
    for wave in (jnp.cos, jnp.sin):
        updates, state = optimizer.update(jax.tree.map(wave, params), state, params)
    return _size(updates)


def _size(tree: PyTree) -> Array:
    return jnp.stack([abs(x).sum().astype(jnp.float32) for x in jax.tree.leaves(tree)]).sum()
