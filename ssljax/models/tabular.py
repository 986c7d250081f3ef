"""The models that `auto` fits on the host, and saves as arrays.

They predict in NumPy, with nothing to compile, in cross-validation and once they are saved.
"""

from typing import Any

import numpy as np
from jax import Array
from numpy.typing import NDArray

from ssljax.data.units import Units
from ssljax.models.model import Model
from ssljax.types import Data, PyTree, pytree

_LEAST_SHARE = 0.02  # Shared among the classes: no member of a blend may rule one out.
_LEVELS = 4  # Of a tree, between two looks at which rows have reached a leaf.

Rows = Any  # A NumPy array, where the protocol `Model` names one of JAX.


class FittedOnHost:
    """A model that is fitted and predicts outside JAX, on up to `block_rows` rows at a time."""

    block_rows = 256

    def inputs(self, units: Units, rows: NDArray) -> Rows:
        """What `predict` takes, for rows in the user's units."""
        # In float32, a matrix product would round a row differently in a block of another size.
        return units(rows).astype(np.float64)

    def init(self, key: Array, data: Data) -> PyTree:
        raise NotImplementedError("Its variables come from a fit on the host.")

    def row_cost(self, variables: PyTree, row_size: int) -> int:
        return 4 * max(row_size, 512)


@pytree
class Linear(FittedOnHost):
    """`x · kernel + bias`."""

    name = "linear"

    def predict(self, variables: PyTree, x: Rows) -> Rows:
        return x @ variables["kernel"] + variables["bias"]


@pytree
class Quadratic(FittedOnHost):
    """A linear model of the columns, and of the products of the `pairs` `[2, P]` among them.

    If the variables have `axes` `[D, K]`, the rows are first projected onto those.
    """

    name = "quadratic"

    @staticmethod
    def features(variables: PyTree, x: NDArray) -> NDArray:
        """What the `kernel` multiplies."""
        z = x @ variables["axes"] if "axes" in variables else x
        first, second = variables["pairs"]
        return np.hstack([z, z.take(first, axis=1) * z.take(second, axis=1)])

    def predict(self, variables: PyTree, x: Rows) -> Rows:
        return self.features(variables, x) @ variables["kernel"] + variables["bias"]


@pytree
class Additive(Quadratic):
    """A linear model of the columns and of ramps, which adds up a broken line for each column.

    A ramp rises by 1 as one of the `columns` goes from `low` to `high`.
    """

    name = "additive"

    @staticmethod
    def features(variables: PyTree, x: NDArray) -> NDArray:
        """What the `kernel` multiplies."""
        low, high = variables["low"], variables["high"]
        return np.hstack([x, ((x[:, variables["columns"]] - low) / (high - low)).clip(0, 1) - 0.5])


@pytree
class Kernel(FittedOnHost):
    """`exp(-gamma · ‖x - center‖²)` for each of the `centers`, times the `coefficients`.

    If the variables have `axes` `[D, K]`, the rows are first projected onto those.
    """

    name = "kernel"

    def predict(self, variables: PyTree, x: Rows) -> Rows:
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

    def predict(self, variables: PyTree, x: Rows) -> Rows:
        feature, threshold, roots = (variables[name] for name in ("feature", "threshold", "roots"))
        children, cells = variables["children"].ravel(), x.ravel()
        # A walk is one row's way down one tree.
        ends, walks = np.tile(roots, len(x)), np.arange(len(x) * len(roots))
        node, row = ends, walks // len(roots) * x.shape[1]
        for _ in range(0, variables["depth"], _LEVELS):
            for _ in range(_LEVELS):
                above = cells.take(row + feature.take(node)) > threshold.take(node)
                node = children.take(2 * node + above)
            ends[walks] = node
            going = np.flatnonzero(children.take(2 * node) != node)
            if not len(going):
                break
            node, row, walks = node.take(going), row.take(going), walks.take(going)
        leaves = variables["leaf"].take(ends).reshape(len(x), len(roots))
        return variables["shares"].take(leaves.T, axis=0).mean(axis=0, dtype=x.dtype)

    def row_cost(self, variables: PyTree, row_size: int) -> int:
        return len(variables["roots"]) * variables["shares"].shape[1] + row_size


@pytree
class Forest(RegressionForest):
    """A forest for classification, whose leaves hold the classes' shares."""

    name = "forest"

    def predict(self, variables: PyTree, x: Rows) -> Rows:
        return np.log(super().predict(variables, x) + 1e-9)


@pytree
class Whitened(FittedOnHost):
    """`model` on rows that are shrunk by `gain` along each of the orthogonal `axes`."""

    model: Model
    name = "whitened"

    @staticmethod
    def transform(variables: PyTree, x: Rows) -> Rows:
        """The rows that `model` sees."""
        return x + (x @ variables["axes"].T * (variables["gain"] - 1)) @ variables["axes"]

    def predict(self, variables: PyTree, x: Rows) -> Rows:
        return self.model.predict(variables["model"], self.transform(variables, x))

    def row_cost(self, variables: PyTree, row_size: int) -> int:
        return self.model.row_cost(variables["model"], row_size)


@pytree
class Normalized(Whitened):
    """`model` on the columns of `mask`, with each row scaled to length 1."""

    name = "normalized"

    @staticmethod
    def transform(variables: PyTree, x: Rows) -> Rows:
        """The rows that `model` sees."""
        x = x * variables["mask"]
        return x / ((x**2).sum(axis=1, keepdims=True) + 1e-20) ** 0.5


@pytree
class RegressionBlend(FittedOnHost):
    """The mean of the members' values by `weights`. Member `i` has the variables `str(i)`."""

    members: tuple[Model, ...]
    name = "regression_blend"

    @staticmethod
    def mix(variables: PyTree, outputs: NDArray) -> NDArray:
        """Joins the members' `outputs` `[K, B, C]`."""
        # As a matrix product, this would round the last rows of a batch differently.
        return (variables["weights"][:, None, None] * outputs).sum(axis=0)

    def predict(self, variables: PyTree, x: Rows) -> Rows:
        outputs = [member.predict(variables[str(i)], x) for i, member in enumerate(self.members)]
        return self.mix(variables, np.stack(outputs))

    def row_cost(self, variables: PyTree, row_size: int) -> int:
        return max(m.row_cost(variables[str(i)], row_size) for i, m in enumerate(self.members))


@pytree
class Blend(RegressionBlend):
    """The mean of the members' probabilities by `weights`, each raised to its own `powers`.

    To calibrate it, its logits are then multiplied by `sharpness`, and `shift` `[C]` is added.
    """

    name = "blend"

    @staticmethod
    def mix(variables: PyTree, outputs: NDArray) -> NDArray:
        probs = RegressionBlend.mix(
            variables, tempered(outputs, variables["powers"][:, None, None])
        )
        return variables.get("sharpness", 1) * np.log(probs + 1e-30) + variables.get("shift", 0)


def similarity(x: NDArray, centers: NDArray, gamma: NDArray | float) -> NDArray:
    """`exp(-gamma · ‖x - center‖²)`, `[B, M]`."""
    exponent = (2 * gamma * x) @ centers.T
    exponent -= gamma * np.einsum("bd,bd->b", x, x)[:, None]
    exponent -= gamma * np.einsum("md,md->m", centers, centers)
    # The products of smaller values would be denormal, and slow.
    return np.exp(exponent.clip(-40, 0, out=exponent), out=exponent)


def tempered(logits: NDArray, power: NDArray | float) -> NDArray:
    """Probabilities that rule no class out, raised to `power` and scaled to sum to 1."""
    return _softmax(power * floored(logits))


def floored(logits: NDArray) -> NDArray:
    """The logarithms of probabilities that rule no class out."""
    return np.log(_softmax(logits) + _LEAST_SHARE / logits.shape[-1])


def _softmax(logits: NDArray) -> NDArray:
    odds = np.exp((logits - logits.max(axis=-1, keepdims=True)).clip(-60))
    return odds / odds.sum(axis=-1, keepdims=True)
