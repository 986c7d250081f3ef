"""The Π model for real targets."""

import jax.numpy as jnp
from jax import Array

from ssljax import losses, schedules
from ssljax.augment import Augment
from ssljax.methods.method import Forward, Loss, Method, augmented
from ssljax.types import Batch, PyTree, pytree, traced


@pytree
class PiRegression(Method):
    """`‖f(x) - y‖² + w(t) · ‖f(x) - f(x̃)‖²`. Only the second pass is augmented.

    Noise on the labeled rows themselves would flatten the slopes that they are to teach.
    """

    augment: Augment
    w_max: float = traced(1.0)
    ramp_up: float = traced(schedules.PAPER_RAMP_UP, high=1)

    def loss(
        self, forward: Forward, state: PyTree, key: Array, batch: Batch, progress: Array
    ) -> Loss:
        keys, noisy = augmented(self.augment, key, batch.x)
        both = forward(jnp.concatenate([keys, keys]), jnp.concatenate([batch.x, noisy]))
        clean, other = jnp.split(both, 2)
        supervised = losses.consistency(clean, batch.target, batch.weight)
        consistency = losses.consistency(clean, other)
        w = schedules.consistency_weight(progress, self.w_max, self.ramp_up, batch.labeled_share)
        metrics = {"squared_error": supervised, "consistency": consistency}
        return supervised + w * consistency, (state, metrics)
