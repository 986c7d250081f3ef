"""A user's own Linen module as a network."""

import dataclasses
import inspect
from collections.abc import Callable
from typing import Any

import flax.errors
import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array

from ssljax.models import layers
from ssljax.models.functions import Functions
from ssljax.models.network import Network, with_floats_as
from ssljax.types import Data, InputError, PyTree, pytree


@pytree
class OwnNetwork(Network):
    """Calls `module(x)`, or `module(x, train=...)` if it takes that, for logits `[B, C]`.

    Its random stream is `dropout`, and its last `Dense` layer's input counts as its hidden layer.
    The setting `dropout` acts on its inputs. On an accelerator it trains on bfloat16 copies
    of its inputs and parameters, which Flax's layers follow unless they are given a `dtype`.
    """

    name: str = dataclasses.field(default="own", metadata={"static": True})
    architecture: Any = dataclasses.field(default=None, metadata={"static": True})

    @property
    def smallest_side(self) -> int:
        return 0

    @property
    def takes_tokens(self) -> bool:
        return True

    def init(self, key: Array, data: Data) -> PyTree:
        x = data.inputs(jnp.arange(min(len(data.x), 3)))
        try:
            variables = self.architecture.init(key, x, **self._mode(train=False))
            logits = self.architecture.apply(variables, x, **self._mode(train=False))
        except (TypeError, flax.errors.InvalidRngError) as error:
            usage = "The module must predict from x alone, or from x and train=False"
            if isinstance(self.architecture, Functions):
                usage = "The model's functions must be init(key, x) and apply(weights, x, key)"
            raise InputError(f"{usage}: {error}") from error
        if getattr(logits, "shape", None) != (len(x), data.num_classes):
            raise InputError(
                f"For {len(x)} rows in {data.num_classes} classes, the module must return logits "
                f"of shape {(len(x), data.num_classes)}, not {jax.tree.map(jnp.shape, logits)}."
            )
        return with_floats_as(nn.meta.unbox(variables), jnp.float32)

    def forward(self, variables: PyTree, keys: Array, x: Array) -> tuple[Array, Array]:
        hidden: list[Array] = []

        def note_input(call: Callable, args: tuple, kwargs: dict, context: Any) -> Any:
            if isinstance(context.module, nn.Dense):
                hidden.extend(args[:1])
            return call(*args, **kwargs)

        noisy = layers.dropout(keys, x, self.dropout, stream=0)
        params, noisy = self._in_training_type((variables["params"], noisy))
        variables = {**variables, "params": params}
        with nn.intercept_methods(note_input):
            logits = self._train(variables, keys[0], noisy)[0].astype(jnp.float32)
        return logits, (hidden[-1] if hidden else logits).reshape(len(x), -1).astype(jnp.float32)

    def calibrate(self, variables: PyTree, x: Array) -> PyTree:
        """Sets the batch statistics to those of `x`, whatever the module's momentum m.

        An update gives `m · old + (1 - m) · measured`, so two updates reveal both unknowns.
        """
        if "batch_stats" not in variables:
            return variables

        def update(old: float) -> PyTree:
            start = _map_moments(lambda a: jnp.full_like(a, old), variables["batch_stats"])
            return self._train({**variables, "batch_stats": start}, jax.random.key(0), x)[1]

        # A large start keeps the digits of 1 - m beside those of the statistics.
        big = 2.0**20
        solved = _map_moments(lambda a, b: a / (1 - (b - a) / big), update(0), update(big))
        return {**variables, **solved}

    def predict(self, variables: PyTree, x: Array) -> Array:
        return self.architecture.apply(variables, x, **self._mode(train=False)).astype(jnp.float32)

    def _train(self, variables: PyTree, key: Array, x: Array) -> PyTree:
        options = {"rngs": {"dropout": key}, "mutable": "batch_stats", **self._mode(train=True)}
        return self.architecture.apply(variables, x, **options)

    def _mode(self, train: bool) -> dict[str, bool]:
        takes_it = "train" in inspect.signature(self.architecture.__call__).parameters
        return {"train": train} if takes_it else {}


def _map_moments(fn: Callable[..., Array], *trees: PyTree) -> PyTree:
    """Maps `fn` over `batch_stats`, except for a spectral norm's state, which is no average."""

    def apply(path: tuple, *leaves: Array) -> Array:
        return leaves[0] if path[-1].key.endswith(("/u", "/sigma")) else fn(*leaves)

    return jax.tree.map_with_path(apply, *trees)
