"""Any model, as a pair of an `init` and an `apply` function."""

from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from ssljax.types import InputError, PyTree


class Functions(nn.Module):
    """Gives a pair of functions the `init` and the `apply` of a Linen module.

    The user's weights may be any pytree. They are trained and saved as flat dictionaries, and
    their structure is found again by tracing `init_weights`.

    Attributes:
        init_weights: Takes a key and some rows. It returns the weights, or a dictionary with the
            trained ones under `params`.
        logits: Takes the weights, the rows, and a key in training or None in prediction. If the
            weights have `batch_stats`, it returns the logits and their new values.
    """

    init_weights: Callable[[Array, Array], PyTree]
    logits: Callable[[PyTree, Array, Array | None], Any]

    def __call__(self, x: Array, train: bool) -> Array:
        raise NotImplementedError("Only `init` and `apply` call the user's functions.")

    @nn.nowrap
    def init(self, *key_and_rows: Any, **mode: Any) -> PyTree:
        weights = self.init_weights(*key_and_rows)
        variables: dict[str, dict[str, Array]] = {}
        for (collection, name), leaf in by_name(weights).items():
            dtype = getattr(leaf, "dtype", None)
            if dtype is None or jnp.issubdtype(dtype, jax.dtypes.prng_key):
                raise InputError(
                    f"The model's init must return arrays of numbers, and {name!r} is "
                    f"{dtype or type(leaf).__name__}. Keep all else in apply, as nnx.split and "
                    "eqx.partition allow."
                )
            if collection == "params" and not jnp.issubdtype(dtype, jnp.floating):
                raise InputError(
                    f"The weight {name!r} is {dtype}, and has no gradient. Let init return "
                    "{'params': the trained weights, 'constants': the others}."
                )
            variables.setdefault(collection, {})[name] = leaf
        if "params" not in variables:
            raise InputError("The model's init returned no weights. Return a pytree of arrays.")
        return variables

    @nn.nowrap
    def apply(self, variables: Any, *rows: Any, **mode: Any) -> Any:
        (x,), key = rows, mode["rngs"]["dropout"] if mode["train"] else None
        like = jax.eval_shape(lambda x: self.init_weights(jax.random.key(0), x), x)
        leaves = [variables[collection][name] for collection, name in by_name(like)]
        logits = self.logits(jax.tree.unflatten(jax.tree.structure(like), leaves), x, key)
        changed = {}
        if "batch_stats" in variables:
            if not isinstance(logits, tuple):
                raise InputError("With batch_stats, apply must return (logits, batch_stats).")
            logits, moments = logits
            names = [name for collection, name in by_name(like) if collection == "batch_stats"]
            changed["batch_stats"] = dict(zip(names, jax.tree.leaves(moments), strict=True))
        return (logits, changed) if mode["train"] else logits


def as_module(model: Any) -> Any:
    """Turns a pair of functions into a module. Any other choice of a model stays as it is."""
    is_pair = isinstance(model, tuple | list) and len(model) == 2 and all(map(callable, model))
    return Functions(*model) if is_pair else model


def by_name(weights: PyTree) -> dict[tuple[str, str], Any]:
    """Each leaf under its collection and its path. Without a key `params`, all are `params`."""
    if not (hasattr(weights, "keys") and "params" in weights):
        weights = {"params": weights}
    return {
        (path[0].key, jax.tree_util.keystr(path[1:], simple=True, separator="/")): leaf
        for path, leaf in jax.tree.leaves_with_path(dict(weights))
    }
