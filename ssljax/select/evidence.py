"""What a selector looks at."""

import jax
import jax.numpy as jnp
from jax import Array

from ssljax.select import shards
from ssljax.types import UNLABELED, InputError, fixed, pytree


@pytree
class Evidence:
    """What is known about each row. A row may be an example, a pixel or a token.

    The rows may have any leading shape, written `...`, and a selection has that shape too.

    Args:
        labels: The given classes, and -1 where there is none, `int[...]`. A row with any other
            label outside the classes, such as -100 or 255, is ignored: it always gets weight 0.
        logits: The classifier's scores before the softmax, `[..., C]`.
        features: Where the rows lie, `[..., D]`. Only `GMM` and `Familiar` need them.
        index: Where each row of a batch stands among the flattened rows that `init` saw,
            `int[...]`. Only `Curriculum` needs it.
        held_out: Classes that the classifier has not seen, or -1, `int[...]`. Only for `Trusted`.
        valid: False or 0 for padding, `[...]`. Those rows get weight 0, and change no rank, average
            or fit, whatever they hold.
        axis_name: Inside `shard_map` or `pmap`, the axis or axes over which the rows are split.
            Ranks, averages and fits then span all the shards, and each shard has the same state.

    Example:
        >>> labels, valid = jnp.array([[0, -1, -1]]), jnp.array([[True, True, False]])
        >>> Evidence(labels, logits=jnp.zeros((1, 3, 2)), valid=valid).unlabeled.tolist()
        [[False, True, False]]
    """

    labels: Array
    logits: Array
    features: Array | None = None
    index: Array | None = None
    held_out: Array | None = None
    valid: Array | None = None
    axis_name: shards.AxisName = fixed(None)

    @property
    def probs(self) -> Array:
        """The softmax of the logits, in float32."""
        return jax.nn.softmax(self.logits.astype(jnp.float32))

    @property
    def labeled(self) -> Array:
        """The valid rows whose label is one of the classes, `bool[...]`."""
        labels = jnp.asarray(self.labels, jnp.int32)
        return self._if_valid((labels >= 0) & (labels < self.logits.shape[-1]))

    @property
    def unlabeled(self) -> Array:
        """The valid rows that may be given a pseudo-label, `bool[...]`."""
        return self._if_valid(self.labels == UNLABELED)

    @property
    def num_unlabeled(self) -> Array:
        """The number of unlabeled rows in all the shards."""
        return shards.total(jnp.sum(self.unlabeled), self.axis_name)

    @property
    def label_counts(self) -> Array:
        """The number of labeled rows of each class in all the shards, `float[C]`."""
        labels = jnp.where(self.labeled, self.labels, UNLABELED)
        given = jax.nn.one_hot(labels, self.logits.shape[-1], dtype=jnp.float32)
        return shards.total(given.sum(axis=range(labels.ndim)), self.axis_name)

    def mean(self, values: Array) -> Array:
        """Averages over the unlabeled rows of all the shards.

        Args:
            values: A number or an array for each row, `[...]` or `[..., K]`.

        Returns:
            The mean, `[]` or `[K]`. It is 0 if no row is unlabeled.

        Example:
            >>> evidence = Evidence(jnp.array([0, -1, -1]), jnp.zeros((3, 2)))
            >>> evidence.mean(jnp.array([9.0, 1.0, 2.0])).tolist()
            1.5
        """
        if self.valid is not None:
            values = without_padding(values, self.valid)
        shares = self.unlabeled / jnp.maximum(self.num_unlabeled, 1)
        _, mean = shards.automatically(_weighted_sum, (shares, values), like=shares)
        return shards.total(mean, self.axis_name)

    def _if_valid(self, rows: Array) -> Array:
        return rows if self.valid is None else jnp.logical_and(rows, self.valid)


def _weighted_sum(shares: Array, values: Array) -> tuple[None, Array]:
    return None, jnp.tensordot(shares, values, axes=shares.ndim)


def without_padding(x: Array, valid: Array) -> Array:
    """Puts zeros in the rows that are not valid. They may hold NaN, which a weight of 0 keeps."""
    valid = valid.reshape(valid.shape + (1,) * (x.ndim - valid.ndim))
    return jnp.where(valid, x, jnp.zeros_like(x))


def check(evidence: Evidence) -> None:
    """Refuses evidence whose parts do not fit each other, or whose axis does not exist."""
    rows, logits = evidence.labels.shape, evidence.logits.shape
    if not logits or rows != logits[:-1]:
        message = f"Evidence needs labels [...] and logits [..., C], not {rows} and {logits}."
        if rows == logits:
            message += " For a label in each class, put select.PerLabel around the whole selector."
        raise InputError(message)
    for name in ("index", "held_out", "valid"):
        part = getattr(evidence, name)
        if part is not None and part.shape != rows:
            raise InputError(f"Evidence's {name} needs the labels' shape {rows}, not {part.shape}.")
    features = evidence.features
    if features is not None and (not features.ndim or features.shape[:-1] != rows):
        raise InputError(
            f"Evidence's features need the labels' shape {rows} and one more axis, "
            f"not {features.shape}."
        )
    if not jnp.issubdtype(evidence.labels.dtype, jnp.signedinteger):
        raise InputError(
            f"Labels of type {evidence.labels.dtype} cannot mark a row with -1. Use int32."
        )
    shards.count(evidence.axis_name)


def check_selection(evidence: Evidence, target: Array, weight: Array) -> None:
    """Refuses a selection that was not made for these rows."""
    if (target.shape, weight.shape) != (evidence.logits.shape, evidence.labels.shape):
        raise InputError(
            f"This evidence needs a selection with targets {evidence.logits.shape} and weights "
            f"{evidence.labels.shape}, not {target.shape} and {weight.shape}."
        )
