"""Pretraining as a denoising autoencoder (Vincent et al. 2008), then fine-tuning."""

import jax.numpy as jnp
from jax import Array

from ssljax import losses
from ssljax.augment import Augment
from ssljax.methods.method import Forward, Loss, Method, augmented
from ssljax.models.architectures import Decoder
from ssljax.types import Batch, Data, PyTree, pytree, traced


@pytree
class Autoencoder(Method):
    """First `‖decode(hidden(x̃)) - x‖²` on all rows, then the cross-entropy on the labeled ones.

    x̃ is the augmented row, so the hidden layer learns to undo the augmentation.

    Attributes:
        pretraining: The share of the run that the first loss takes.
    """

    augment: Augment
    pretraining: float = traced(0.6, high=0.99)

    def init_companion(self, key: Array, forward: Forward, data: Data) -> PyTree:
        _, hidden = forward.with_hidden(*augmented(self.augment, key, data.inputs(jnp.arange(1))))
        return Decoder(data.x.shape[1:], forward.model.grid).init(key, hidden)

    def loss(
        self, forward: Forward, state: PyTree, key: Array, batch: Batch, progress: Array
    ) -> Loss:
        logits, hidden = forward.with_hidden(*augmented(self.augment, key, batch.x))
        decoded = Decoder(batch.x.shape[1:], forward.model.grid).apply(forward.companion, hidden)
        reconstruction = jnp.mean((jnp.asarray(decoded) - batch.x) ** 2)
        supervised = losses.cross_entropy(logits, batch.target, batch.weight)
        loss = jnp.where(progress < self.pretraining, reconstruction, supervised)
        return loss, (state, {"cross_entropy": supervised, "reconstruction": reconstruction})
