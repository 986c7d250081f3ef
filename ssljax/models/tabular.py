"""The models that `auto` fits on the host, as arrays that JAX predicts from."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from ssljax.models.model import Model
from ssljax.numerics.exact import einsum
from ssljax.types import Data, PyTree, pytree

_LEAST_SHARE = 0.02  # Shared among the classes: no member of a blend may rule one out.


class FittedOnHost:
    def init(self, key: Array, data: Data) -> PyTree:
        raise NotImplementedError("Its variables come from a fit on the host.")

    def row_cost(self, variables: PyTree, row_size: int) -> int:
        return 4 * max(row_size, 512)


@pytree
class Linear(FittedOnHost):
    """`x · kernel + bias`."""

    name = "linear"

    def predict(self, variables: PyTree, x: Array) -> Array:
        return einsum("bd,dc->bc", x, variables["kernel"]) + variables["bias"]


@pytree
class Kernel(FittedOnHost):
    """`exp(-gamma · ‖x - center‖²)` for each of the `centers`, times the `coefficients`."""

    name = "kernel"

    def predict(self, variables: PyTree, x: Array) -> Array:
        centers = variables["centers"]
        lengths = jnp.sum(x**2, axis=1)[:, None] + jnp.sum(centers**2, axis=1)
        distance = jnp.maximum(lengths - 2 * einsum("bd,md->bm", x, centers), 0)
        return einsum(
            "bm,mc->bc", jnp.exp(-variables["gamma"] * distance), variables["coefficients"]
        )


@pytree
class Forest(FittedOnHost):
    """The nodes of all the trees in one list, entered at the `roots`.

    A node sends a row to its first or second entry of `children`, as its `feature` is up to or
    above its `threshold`. A leaf is its own child, and its `leaf` is a row of `shares`.
    """

    name = "forest"

    def predict(self, variables: PyTree, x: Array) -> Array:
        def at(name: str, index: Array) -> Array:
            # Inside `shard_map`, JAX refuses to index an array from outside with brackets.
            return jnp.take(variables[name], index, axis=0)

        def descend(_: Array, node: Array) -> Array:
            above = jnp.take_along_axis(x, at("feature", node), axis=1) > at("threshold", node)
            return jnp.take(variables["children"], 2 * node + above)

        roots = jnp.broadcast_to(variables["roots"], (len(x), len(variables["roots"])))
        leaves = at("leaf", lax.fori_loop(0, variables["depth"], descend, roots))
        return jnp.log(at("shares", leaves).mean(axis=1) + 1e-9)

    def row_cost(self, variables: PyTree, row_size: int) -> int:
        return len(variables["roots"]) * variables["shares"].shape[1] + row_size


@pytree
class Whitened(FittedOnHost):
    """`model` on rows that are shrunk by `gain` along each of the orthogonal `axes`."""

    model: Model
    name = "whitened"

    def predict(self, variables: PyTree, x: Array) -> Array:
        along = einsum("bd,ad->ba", x, variables["axes"]) * (variables["gain"] - 1)
        return self.model.predict(
            variables["model"], x + einsum("ba,ad->bd", along, variables["axes"])
        )

    def row_cost(self, variables: PyTree, row_size: int) -> int:
        return self.model.row_cost(variables["model"], row_size)


@pytree
class Blend(FittedOnHost):
    """The mean of the members' probabilities by `weights`, each raised to its own `powers`."""

    members: tuple[Model, ...]
    name = "blend"

    def predict(self, variables: PyTree, x: Array) -> Array:
        logits = [member.predict(variables[str(i)], x) for i, member in enumerate(self.members)]
        probs = jax.nn.softmax(jnp.stack(logits))
        tempered = variables["powers"][:, None, None] * jnp.log(floored(probs))
        # As a matrix product, this would round the last rows of a batch differently.
        weighted = variables["weights"][:, None, None] * jax.nn.softmax(tempered)
        return jnp.log(weighted.sum(axis=0) + 1e-30)

    def row_cost(self, variables: PyTree, row_size: int) -> int:
        return max(m.row_cost(variables[str(i)], row_size) for i, m in enumerate(self.members))


def floored(probs: PyTree) -> PyTree:
    return probs + _LEAST_SHARE / probs.shape[-1]
