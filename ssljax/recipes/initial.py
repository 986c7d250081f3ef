"""Starts a learner from the user's weights, in place of random ones."""

import dataclasses
import os
from typing import Any

import flax.linen as nn
import jax
import numpy as np

from ssljax import models
from ssljax.data.problem import Problem
from ssljax.learners import Gradient, Learner
from ssljax.models.functions import by_name
from ssljax.run.predictor import Predictor
from ssljax.types import InputError, PyTree


def starting_from(learner: Learner, source: Any, problem: Problem) -> Learner:
    """The learner with `source` as its initial weights: a pytree, or an earlier run's workdir."""
    model = learner.model
    if not isinstance(model, models.Network):
        raise InputError(
            f"`initial_weights` needs a method that trains one network, and this one has a "
            f"{type(model).__name__} model. Leave it out."
        )
    weights = _saved(source, model, problem) if isinstance(source, str | os.PathLike) else source
    like = jax.eval_shape(lambda: model.init(jax.random.key(0), problem.head(3).data))
    initial = _shaped_like(like, nn.meta.unbox(weights), model.name)

    def is_gradient(node: Any) -> bool:
        return isinstance(node, Gradient)

    if not any(map(is_gradient, jax.tree.leaves(learner, is_leaf=is_gradient))):
        raise InputError("`initial_weights` has no effect on this method. Leave it out.")
    return jax.tree.map(
        lambda node: dataclasses.replace(node, initial=initial) if is_gradient(node) else node,
        learner,
        is_leaf=is_gradient,
    )


def _saved(folder: str | os.PathLike, model: models.Network, problem: Problem) -> PyTree:
    module = model.architecture if isinstance(model, models.OwnNetwork) else None
    saved = Predictor.load(os.fspath(folder), module)
    facts = {
        "model": (saved.model.name, model.name),
        "shape of a row": (saved.row_shape, problem.x.shape[1:]),
        "classes": [getattr(task, "classes", "none") for task in (saved.task, problem.task)],
        "columns": [
            list(getattr(encoder, "feature_columns", ()))
            for encoder in (saved.reader and saved.reader.encoder, problem.encoder)
        ],
    }
    for name, (theirs, ours) in facts.items():
        if theirs != ours:
            raise InputError(
                f"`initial_weights` does not fit: the run in {folder} has the {name} "
                f"{theirs!s:.200}, and this one {ours!s:.200}. Give a run that has the same."
            )
    return saved.variables


def _shaped_like(like: PyTree, weights: PyTree, model: str) -> PyTree:
    """The given collections in the structure of `like`. `params` must be among them."""
    given = by_name(weights)
    collections = {"params"} | {collection for collection, _ in given}
    like = {name: tree for name, tree in like.items() if name in collections}
    needed = by_name(like)

    def refusal(name: tuple[str, str], fault: str) -> InputError:
        return InputError(
            f"`initial_weights` does not fit the model {model}: {'/'.join(name)} {fault}. Give "
            "the weights of this model, for rows and classes like these."
        )

    for name, leaf in needed.items():
        if name not in given:
            raise refusal(name, "is missing")
        array = given[name] = np.asarray(given[name])
        if array.shape != leaf.shape:
            raise refusal(name, f"has shape {array.shape}, and needs {leaf.shape}")
        if array.dtype.kind in "OSU" or not np.isfinite(array).all():
            raise refusal(name, "holds something other than finite numbers")
    if extra := [name for name in given if name not in needed]:
        raise refusal(extra[0], "is no part of it")
    leaves = [given[name].astype(leaf.dtype) for name, leaf in needed.items()]
    return jax.tree.unflatten(jax.tree.structure(like), leaves)
