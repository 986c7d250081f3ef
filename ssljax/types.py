"""The small frozen pytrees that every layer shares, and how to declare more of them."""

import dataclasses
import math
from collections.abc import Iterable
from typing import Any, Self, TypeVar, dataclass_transform

import jax
import jax.numpy as jnp
from jax import Array
from numpy.typing import NDArray

PyTree = Any
Metrics = dict[str, Array]
UNLABELED = -1
# Every class that `pytree` has declared, under its `stored_name`.
PYTREES: dict[str, type] = {}

_T = TypeVar("_T")


class InputError(ValueError):
    """Something that the user can put right. The message names the cause and the fix.

    Example:
        >>> raise InputError("`steps` must be at least 1, not 0.")
    """


def traced(default: _T, low: float = 0, high: float = math.inf) -> _T:
    """Declares a setting that is a leaf of its pytree, so that changing it compiles nothing.

    Args:
        default: Its value unless it is set.
        low, high: The range that a user's value must lie in.

    Returns:
        A dataclass field.

    Example:
        >>> entropy_weight: float = traced(0.3)
    """
    return dataclasses.field(default=default, metadata={"range": (low, high)})


def static(default: _T, low: float = 0, high: float = math.inf, among: tuple[str, ...] = ()) -> _T:
    """Declares a setting that sets shapes or picks code, so that changing it recompiles.

    Args:
        default: Its value unless it is set.
        low, high: The range that a user's number must lie in.
        among: The choices for a text.

    Returns:
        A dataclass field.

    Example:
        >>> num_views: int = static(2, low=1)
    """
    metadata = {"static": True, "range": (low, high), "among": among}
    return dataclasses.field(default=default, metadata=metadata)


def fixed(default: _T) -> _T:
    """Declares a field that picks code, and is no setting: no user sets it by name."""
    return dataclasses.field(default=default, metadata={"static": True})


def stored_name(cls: type) -> str:
    """What a saved model calls a class. Ours have no module in it, so that they can move."""
    ours = cls.__module__.partition(".")[0] == "ssljax"
    return cls.__name__ if ours else f"{cls.__module__}:{cls.__qualname__}"


@dataclass_transform(frozen_default=True)
def pytree(cls: type[_T]) -> type[_T]:
    """Makes a class a frozen dataclass that JAX transformations accept.

    With `register_dataclass`, the structures of two classes with as many fields compare equal
    (JAX 0.10.2), and `jit` now and then runs the program of one for the other.

    Args:
        cls: A class with annotated fields, as for `dataclasses.dataclass`.

    Returns:
        The same class.

    Example:
        >>> @pytree
        ... class Entropy(Method):
        ...     entropy_weight: float = traced(0.3)
    """
    declared: Any = dataclasses.dataclass(frozen=True)(cls)
    fields = dataclasses.fields(declared)
    PYTREES[stored_name(cls)] = cls
    statics = [field.name for field in fields if field.metadata.get("static")]
    leaves = [field.name for field in fields if field.name not in statics]

    def flatten(node: _T) -> tuple[list, tuple]:
        children = [(jax.tree_util.GetAttrKey(name), getattr(node, name)) for name in leaves]
        return children, (cls, *(getattr(node, name) for name in statics))

    def unflatten(form: tuple, children: Iterable) -> _T:
        return cls(**dict(zip(statics + leaves, (*form[1:], *children), strict=True)))

    jax.tree_util.register_pytree_with_keys(cls, flatten, unflatten)
    return cls


@pytree
class Selection:
    """Which rows count, with which target and how much.

    Attributes:
        target: A distribution over the classes for each row, `[N, C]`.
        weight: Between 0 and 1, `[N]`. Zero means that the row is not chosen.
    """

    target: Array
    weight: Array

    @classmethod
    def of(cls, labels: Array, num_classes: int) -> Self:
        """Gives weight 1 to the rows whose label is one of the classes, and 0 to the others."""
        target = jax.nn.one_hot(jnp.asarray(labels, jnp.int32), num_classes, dtype=jnp.float32)
        return cls(target, target.sum(axis=-1))

    @property
    def mask(self) -> Array:
        """The chosen rows, `bool[N]`."""
        return self.weight > 0

    @property
    def labels(self) -> Array:
        """The class of each chosen row and -1 for the others, `int[N]`."""
        return jnp.where(self.mask, self.target.argmax(axis=-1), UNLABELED)


@pytree
class Scaling:
    """The affine map from stored values to a model's inputs, which `bound` may clip.

    Rows of `tokens` pass unchanged.
    """

    offset: Array
    scale: Array
    bound: Array | None = None
    tokens: bool = fixed(False)

    def __call__(self, x: Array | NDArray) -> Array:
        if self.tokens:
            return jnp.asarray(x)
        scaled = (x.astype(jnp.float32) - self.offset) * (1 / self.scale)
        return scaled if self.bound is None else scaled.clip(-self.bound, self.bound)


@pytree
class Data:
    """The training rows on the devices. They never change, and hold no hidden label.

    Attributes:
        x: Images `[N, H, W, channels]` or vectors `[N, D]`, in their stored type.
        labels: Class indices, with -1 for an unlabeled row, `[N]`.
        scaling: Applied to each batch or block, so that the data is never held as floats.
        num_classes: C.
        values: For regression, standardized targets `[N, C]`. A label is then 0 or -1.
    """

    x: Array
    labels: Array
    scaling: Scaling
    num_classes: int = static(2)
    values: Array | None = None

    @property
    def given(self) -> Selection:
        """The labeled rows, with their targets."""
        given = Selection.of(self.labels, self.num_classes)
        return given if self.values is None else Selection(self.values, given.weight)

    @property
    def uninformed_target(self) -> float:
        """What to predict without evidence: all classes alike, or the mean value."""
        return 1 / self.num_classes if self.values is None else 0.0

    def inputs(self, index: Array) -> Array:
        """The scaled rows at `index`."""
        # XLA copies a flat row with vector instructions, and an image pixel by pixel.
        rows = self.x.reshape(len(self.x), -1)[index]
        return self.scaling(rows.reshape(len(index), *self.x.shape[1:]))


@pytree
class Batch:
    """The rows of one step.

    Attributes:
        x: Scaled inputs, `[B, ...]`.
        target: `[B, C]`.
        weight: How much each target counts, and 0 for a row without one, `[B]`.
        index: Where each row stands in the data, `[B]`. A row can occur twice.
        labeled_share: The expected share of rows with a target: M/N, if drawn uniformly.

    Example:
        >>> batch.unlabeled_mean(entropies)
    """

    x: Array
    target: Array
    weight: Array
    index: Array
    labeled_share: Array

    @property
    def labels(self) -> Array:
        """The class of each row with a target, and -1 for the others."""
        return Selection(self.target, self.weight).labels

    def unlabeled_mean(self, values: Array) -> Array:
        """The mean of `values` `[B]` over the rows without a target, or 0 if there are none."""
        unlabeled = self.weight == 0
        return jnp.sum(jnp.where(unlabeled, values, 0)) / jnp.maximum(unlabeled.sum(), 1)
