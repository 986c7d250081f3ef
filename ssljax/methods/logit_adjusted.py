"""Logit adjustment for unequal classes (Menon et al. 2021), around any other method."""

import dataclasses

import jax.numpy as jnp
from jax import Array

from ssljax.methods.method import Forward, Loss, Method
from ssljax.types import Batch, Data, PyTree, pytree, traced


@dataclasses.dataclass(frozen=True)
class _Shifted(Forward):
    """The network, with `shift` added to its logits."""

    shift: Array | float = 0.0

    def with_hidden(self, keys: Array, x: Array) -> tuple[Array, Array]:
        logits, hidden = super().with_hidden(keys, x)
        return logits + self.shift, hidden


@pytree
class LogitAdjusted(Method):
    """Trains `method` on the logits plus `logit_adjustment · log(the classes' shares of labels)`.

    That term stands for how common each class is, so the network need not learn it. Pseudo-labels
    include the term, which keeps the many rows of a common class out of a rare one. Predictions
    leave it out, which gives each class the same say. With equal classes, nothing changes.

    Args:
        method: It sees the adjusted logits in every pass.
        logit_adjustment: The paper's τ. 1 is right for a calibrated network, and 0 turns it off.

    Example:
        >>> LogitAdjusted(Match(augment.Photo(), select.Confidence(0.95)))
    """

    method: Method
    logit_adjustment: float = traced(1.0)

    def init(self, key: Array, forward: Forward, data: Data) -> PyTree:
        """The logarithms of the shares, less the largest, and the state of `method`."""
        counts = jnp.maximum(data.given.target.sum(axis=0), 1)
        return jnp.log(counts / counts.max()), self.method.init(key, forward, data)

    def init_companion(self, key: Array, forward: Forward, data: Data) -> PyTree:
        return self.method.init_companion(key, forward, data)

    def loss(
        self, forward: Forward, state: PyTree, key: Array, batch: Batch, progress: Array
    ) -> Loss:
        log_shares, own = state
        shift = self.logit_adjustment * log_shares
        shifted = _Shifted(forward.model, forward.variables, forward.companion, shift)
        loss, (own, metrics) = self.method.loss(shifted, own, key, batch, progress)
        return loss, ((log_shares, own), metrics)

    def final_params(self, params: PyTree, state: PyTree) -> PyTree:
        return self.method.final_params(params, state[1])
