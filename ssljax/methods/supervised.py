"""Cross-entropy on the rows that have a target."""

import jax
from jax import Array

from ssljax import losses, noise
from ssljax.augment import Augment
from ssljax.methods.method import Forward
from ssljax.types import Batch, Metrics, PyTree, pytree


@pytree
class Supervised:
    """Cross-entropy on one augmented view of each row."""

    augment: Augment

    def init(self, num_rows: int, num_classes: int) -> PyTree:
        return ()

    def loss(
        self, forward: Forward, state: PyTree, key: Array, batch: Batch, progress: Array
    ) -> tuple[Array, tuple[PyTree, Metrics]]:
        keys = noise.split(key, len(batch.x))
        logits = forward(keys, jax.vmap(self.augment)(keys, batch.x))
        loss = losses.cross_entropy(logits, batch.target, batch.weight)
        return loss, (state, {})
