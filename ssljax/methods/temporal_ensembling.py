"""Temporal ensembling (Laine and Aila 2017; the paper's Algorithm 1)."""

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from ssljax import losses, schedules
from ssljax.augment import Augment
from ssljax.methods.method import Forward, Loss, Method, augmented
from ssljax.types import Batch, Data, pytree, traced


def ensemble_targets(ensemble: Array) -> tuple[Array, Array]:
    """The bias-corrected targets `Z / (1 - α^t)` of rows of the buffer, and which rows have one.

    Each prediction sums to 1, so after t visits a row of Z sums to `1 - α^t`: the buffer keeps
    its own count for every row.
    """
    mass = ensemble.sum(axis=-1)
    seen = mass > 0
    return ensemble / jnp.where(seen, mass, 1)[:, None], seen


def update_ensemble(ensemble: Array, index: Array, probs: Array, alpha: ArrayLike) -> Array:
    """`Z = αZ + (1 - α)z` at the rows in `index`. A row that occurs twice takes its first z."""
    repeated = jnp.tril(index[:, None] == index, k=-1).any(axis=1)
    rows = alpha * ensemble[index] + (1 - alpha) * probs
    return ensemble.at[jnp.where(repeated, len(ensemble), index)].set(rows, mode="drop")


@pytree
class TemporalEnsembling(Method):
    """`cross_entropy(z, y) + w(t) · ‖z - z̃‖²`, where z̃ averages the row's earlier predictions.

    The state is the buffer Z, `[N, C]`, an exponential moving average with decay `alpha`.
    """

    augment: Augment
    w_max: float = traced(50.0)
    ramp_up: float = traced(schedules.PAPER_RAMP_UP, high=1)
    alpha: float = traced(0.6, high=0.9999)

    def init(self, key: Array, forward: Forward, data: Data) -> Array:
        return jnp.zeros((len(data.x), data.num_classes))

    def loss(
        self, forward: Forward, state: Array, key: Array, batch: Batch, progress: Array
    ) -> Loss:
        logits = forward(*augmented(self.augment, key, batch.x))
        probs = jax.nn.softmax(logits)

        supervised = losses.cross_entropy(logits, batch.target, batch.weight)
        consistency = losses.consistency(probs, *ensemble_targets(state[batch.index]))
        w = schedules.consistency_weight(progress, self.w_max, self.ramp_up, batch.labeled_share)
        state = update_ensemble(state, batch.index, lax.stop_gradient(probs), self.alpha)
        metrics = {"cross_entropy": supervised, "consistency": consistency}
        return supervised + w * consistency, (state, metrics)
