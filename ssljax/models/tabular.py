"""The models that `auto` fits on the host, and saves as arrays.

Each `predict` takes NumPy or JAX arrays. Cross-validation runs it in NumPy, with nothing to
compile, and so judges the very code that a saved model runs in JAX.
"""

from typing import Any

import numpy as np
from jax import Array, lax

from ssljax.models.model import Model
from ssljax.types import Data, PyTree, pytree

_LEAST_SHARE = 0.02  # Shared among the classes: no member of a blend may rule one out.

AnyArray = Any  # Of NumPy or of JAX.


class FittedOnHost:
    def init(self, key: Array, data: Data) -> PyTree:
        raise NotImplementedError("Its variables come from a fit on the host.")

    def row_cost(self, variables: PyTree, row_size: int) -> int:
        return 4 * max(row_size, 512)


@pytree
class Linear(FittedOnHost):
    """`x · kernel + bias`."""

    name = "linear"

    def predict(self, variables: PyTree, x: AnyArray) -> AnyArray:
        return x @ variables["kernel"] + variables["bias"]


@pytree
class Kernel(FittedOnHost):
    """`exp(-gamma · ‖x - center‖²)` for each of the `centers`, times the `coefficients`.

    If the variables have `axes` `[D, K]`, the rows are first projected onto those.
    """

    name = "kernel"

    def predict(self, variables: PyTree, x: AnyArray) -> AnyArray:
        if "axes" in variables:
            x = x @ variables["axes"]
        return similarity(x, variables["centers"], variables["gamma"]) @ variables["coefficients"]


@pytree
class RegressionForest(FittedOnHost):
    """The mean of some trees, whose nodes are all in one list and are entered at the `roots`.

    A node sends a row to its first or second entry of `children`, as its `feature` is up to or
    above its `threshold`. A leaf is its own child, and its `leaf` is a row of `shares`.
    """

    name = "regression_forest"

    def predict(self, variables: PyTree, x: AnyArray) -> AnyArray:
        xp = x.__array_namespace__()

        def at(name: str, index: AnyArray) -> AnyArray:
            # Inside `shard_map`, JAX refuses to index an array from outside with brackets.
            return xp.take(variables[name], index, axis=0)

        def descend(_: Any, node: AnyArray) -> AnyArray:
            above = xp.take_along_axis(x, at("feature", node), axis=1) > at("threshold", node)
            return xp.take(variables["children"], 2 * node + above)

        node = xp.broadcast_to(variables["roots"], (len(x), len(variables["roots"])))
        if xp is np:
            for level in range(variables["depth"]):
                node = descend(level, node)
        else:
            node = lax.fori_loop(0, variables["depth"], descend, node)
        return at("shares", at("leaf", node)).mean(axis=1)

    def row_cost(self, variables: PyTree, row_size: int) -> int:
        return len(variables["roots"]) * variables["shares"].shape[1] + row_size


@pytree
class Forest(RegressionForest):
    """The same for classes: a leaf holds their shares."""

    name = "forest"

    def predict(self, variables: PyTree, x: AnyArray) -> AnyArray:
        return x.__array_namespace__().log(super().predict(variables, x) + 1e-9)


@pytree
class Whitened(FittedOnHost):
    """`model` on rows that are shrunk by `gain` along each of the orthogonal `axes`."""

    model: Model
    name = "whitened"

    @staticmethod
    def transform(variables: PyTree, x: AnyArray) -> AnyArray:
        """The rows that `model` sees."""
        return x + (x @ variables["axes"].T * (variables["gain"] - 1)) @ variables["axes"]

    def predict(self, variables: PyTree, x: AnyArray) -> AnyArray:
        return self.model.predict(variables["model"], self.transform(variables, x))

    def row_cost(self, variables: PyTree, row_size: int) -> int:
        return self.model.row_cost(variables["model"], row_size)


@pytree
class Normalized(Whitened):
    """`model` on the columns of `mask`, with each row scaled to length 1."""

    name = "normalized"

    @staticmethod
    def transform(variables: PyTree, x: AnyArray) -> AnyArray:
        """The rows that `model` sees."""
        x = x * variables["mask"]
        return x / ((x**2).sum(axis=1, keepdims=True) + 1e-20) ** 0.5


@pytree
class RegressionBlend(FittedOnHost):
    """The mean of the members' values by `weights`. Member `i` has the variables `str(i)`."""

    members: tuple[Model, ...]
    name = "regression_blend"

    @staticmethod
    def mix(variables: PyTree, outputs: AnyArray) -> AnyArray:
        """Joins the members' `outputs` `[K, B, C]`."""
        # As a matrix product, this would round the last rows of a batch differently.
        return (variables["weights"][:, None, None] * outputs).sum(axis=0)

    def predict(self, variables: PyTree, x: AnyArray) -> AnyArray:
        outputs = [member.predict(variables[str(i)], x) for i, member in enumerate(self.members)]
        return self.mix(variables, x.__array_namespace__().stack(outputs))

    def row_cost(self, variables: PyTree, row_size: int) -> int:
        return max(m.row_cost(variables[str(i)], row_size) for i, m in enumerate(self.members))


@pytree
class Blend(RegressionBlend):
    """The mean of the members' probabilities by `weights`, each raised to its own `powers`.

    For a pool whose classes have other shares than the labels, its logits are then multiplied by
    `sharpness`, and `shift` `[C]` is added.
    """

    name = "blend"

    @staticmethod
    def mix(variables: PyTree, outputs: AnyArray) -> AnyArray:
        xp = outputs.__array_namespace__()
        probs = RegressionBlend.mix(
            variables, tempered(outputs, variables["powers"][:, None, None])
        )
        return variables.get("sharpness", 1) * xp.log(probs + 1e-30) + variables.get("shift", 0)


def similarity(x: AnyArray, centers: AnyArray, gamma: AnyArray) -> AnyArray:
    """`exp(-gamma · ‖x - center‖²)`, `[B, M]`."""
    xp = x.__array_namespace__()
    lengths = xp.sum(x**2, axis=1)[:, None] + xp.sum(centers**2, axis=1)
    # Smaller values would be denormal, and slow.
    return xp.exp(-xp.clip(gamma * (lengths - 2 * x @ centers.T), 0, 40))


def tempered(logits: AnyArray, power: AnyArray) -> AnyArray:
    """Probabilities that rule no class out, raised to `power` and scaled to sum to 1."""
    xp = logits.__array_namespace__()
    return _softmax(power * xp.log(_softmax(logits) + _LEAST_SHARE / logits.shape[-1]))


def _softmax(logits: AnyArray) -> AnyArray:
    odds = logits.__array_namespace__().exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)
