"""Π and Mean Teacher as the USB benchmark (Wang et al. 2022) trains them."""

import jax
from jax import Array, lax

from ssljax import optimizers
from ssljax.methods.mean_teacher import MeanTeacher
from ssljax.methods.method import Forward, Loss, augmented
from ssljax.methods.ramped import Ramped
from ssljax.numerics import noise
from ssljax.types import Batch, Metrics, PyTree, pytree


@pytree
class RampedPi(Ramped):
    """The penalty is the mean squared error to the probabilities of another view, held fixed.

    Example:
        >>> RampedPi(augment.FlipAndShift(), w_max=10.0)
    """

    def loss(
        self, forward: Forward, state: PyTree, key: Array, batch: Batch, progress: Array
    ) -> Loss:
        loss, metrics = _agree(self, forward, forward, key, batch, progress)
        return loss, (state, metrics)


@pytree
class RampedMeanTeacher(Ramped, MeanTeacher):
    """As `RampedPi`, with targets from a moving average of the parameters, which also predicts.

    Example:
        >>> RampedMeanTeacher(augment.FlipAndShift(), w_max=50.0, decay=0.999)
    """

    def loss(
        self, forward: Forward, state: PyTree, key: Array, batch: Batch, progress: Array
    ) -> Loss:
        teacher, step = state
        params = lax.stop_gradient(forward.params)
        teacher = optimizers.moving_average(teacher, params, self.decay, step)
        loss, metrics = _agree(self, forward, forward.using(teacher), key, batch, progress)
        return loss, ((teacher, step + 1), metrics)


def _agree(
    method: Ramped, student: Forward, teacher: Forward, key: Array, batch: Batch, progress: Array
) -> tuple[Array, Metrics]:
    student_key, teacher_key = noise.split(key, 2)
    logits = student(*augmented(method.augment, student_key, batch.x))
    target = lax.stop_gradient(teacher(*augmented(method.augment, teacher_key, batch.x)))
    errors = (jax.nn.softmax(logits) - jax.nn.softmax(target)) ** 2
    return method.total(logits, errors.mean(axis=1), batch, progress)
