"""Mean Teacher (Tarvainen and Valpola 2017)."""

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax

from ssljax import losses, schedules
from ssljax.augment import Augment
from ssljax.methods.method import Forward, Loss, Method, augmented
from ssljax.numerics import noise
from ssljax.types import Batch, Data, PyTree, pytree, traced


@pytree
class MeanTeacher(Method):
    """`cross_entropy(z, y) + w(t) · ‖z - z̃‖²`, where z̃ is the teacher's, on another view.

    The teacher is a moving average of the parameters, with a decay of `min(1 - 1/(t + 1), decay)`.
    It is what predicts in the end, so batch statistics are measured for it.
    """

    augment: Augment
    w_max: float = traced(90.0)
    ramp_up: float = traced(schedules.PAPER_RAMP_UP, high=1)
    decay: float = traced(0.999, high=1)

    def init(self, key: Array, forward: Forward, data: Data) -> PyTree:
        """The teacher and t."""
        return jax.tree.map(jnp.copy, forward.params), jnp.zeros((), jnp.int32)

    def loss(
        self, forward: Forward, state: PyTree, key: Array, batch: Batch, progress: Array
    ) -> Loss:
        teacher, t = state
        rate = jnp.maximum(1 / (t + 1), 1 - self.decay)
        teacher = optax.incremental_update(lax.stop_gradient(forward.params), teacher, rate)

        student_key, teacher_key = noise.split(key, 2)
        logits = forward(*augmented(self.augment, student_key, batch.x))
        target = forward.using(teacher)(*augmented(self.augment, teacher_key, batch.x))
        supervised = losses.cross_entropy(logits, batch.target, batch.weight)
        consistency = losses.consistency(jax.nn.softmax(logits), jax.nn.softmax(target))
        w = schedules.consistency_weight(progress, self.w_max, self.ramp_up, batch.labeled_share)
        metrics = {"cross_entropy": supervised, "consistency": consistency}
        return supervised + w * consistency, ((teacher, t + 1), metrics)

    def final_params(self, params: PyTree, state: PyTree) -> PyTree:
        return jax.tree.map(jnp.copy, state[0])
