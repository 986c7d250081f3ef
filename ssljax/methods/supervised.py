"""Cross-entropy on the rows that have a target."""

from jax import Array

from ssljax import losses
from ssljax.augment import Augment
from ssljax.methods.method import Forward, Loss, Method, augmented
from ssljax.types import Batch, PyTree, pytree


@pytree
class Supervised(Method):
    """Cross-entropy on one augmented view of each row."""

    augment: Augment

    def loss(
        self, forward: Forward, state: PyTree, key: Array, batch: Batch, progress: Array
    ) -> Loss:
        logits = forward(*augmented(self.augment, key, batch.x))
        return losses.cross_entropy(logits, batch.target, batch.weight), (state, {})
