"""The one adapter between Flax modules and the rest of the library."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import DTypeLike

from ssljax.models.architectures import Architecture
from ssljax.types import Data, PyTree, fixed, pytree, static, traced

_SAMPLE_ROWS = 256


@pytree
class Network:
    """A Linen module as a model. Its variables are always float32.

    Attributes:
        path: `cpu` trains in float32 with the CPU's forms of the convolutions. `accelerator`
            trains in bfloat16 with native ones. `auto` follows JAX's backend.
        grid: Whether the rows are images or other grids, rather than vectors.
    """

    name: str = dataclasses.field(metadata={"static": True})
    architecture: type[Architecture] = dataclasses.field(metadata={"static": True})
    dropout: float = traced(0.0, high=0.99)
    path: str = static("auto", among=("auto", "cpu", "accelerator"))
    grid: bool = fixed(False)

    @property
    def smallest_side(self) -> int:
        """The least height and width of the images that it needs, or 0 if it takes any rows."""
        return self.architecture.smallest_side

    @property
    def takes_tokens(self) -> bool:
        """Whether it can embed token ids."""
        return False

    def init(self, key: Array, data: Data) -> PyTree:
        sample = np.unique(np.linspace(0, len(data.x) - 1, _SAMPLE_ROWS).astype(np.int32))
        module = self.architecture(data.num_classes, cpu=False, grid=self.grid)
        return module.init(key, None, data.inputs(jnp.asarray(sample)), self.dropout)

    def forward(self, variables: PyTree, keys: Array, x: Array) -> tuple[Array, Array]:
        """The logits and the last hidden layer in training mode, given a key for each example."""
        x = self._in_training_type(x)
        (logits, hidden), _ = self._apply(variables, keys, x, mutable="batch_stats")
        return logits.astype(jnp.float32), hidden.astype(jnp.float32)

    def calibrate(self, variables: PyTree, x: Array) -> PyTree:
        """Sets the batch statistics, if there are any, to those of `x`."""
        if "batch_stats" not in variables:
            return variables
        return variables | self._apply(variables, None, x, mutable="batch_stats")[1]

    def predict(self, variables: PyTree, x: Array) -> Array:
        return self._apply(variables, None, x, mutable=False)[0]

    def row_cost(self, variables: PyTree, row_size: int) -> int:
        return 4 * max(row_size, 256)

    @property
    def _cpu(self) -> bool:
        return jax.default_backend() == "cpu" if self.path == "auto" else self.path == "cpu"

    def _in_training_type(self, tree: PyTree) -> PyTree:
        return with_floats_as(tree, jnp.float32 if self._cpu else jnp.bfloat16)

    def _apply(
        self, variables: PyTree, keys: Array | None, x: Array, mutable: str | bool
    ) -> PyTree:
        num_classes = len(variables["params"]["logits"]["bias"])
        module = self.architecture(num_classes, cpu=self._cpu, grid=self.grid)
        return module.apply(variables, keys, x, self.dropout, mutable=mutable)


def with_floats_as(tree: PyTree, dtype: DTypeLike) -> PyTree:
    """Converts the floating-point arrays of `tree`. Whole numbers, such as tokens, stay."""
    return jax.tree.map(
        lambda x: x.astype(dtype) if jnp.issubdtype(x.dtype, jnp.floating) else x, tree
    )
