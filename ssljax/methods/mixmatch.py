"""MixMatch (Berthelot et al. 2019)."""

from dataclasses import replace

import jax
import jax.numpy as jnp
from jax import Array, lax

from ssljax import select
from ssljax.methods.method import Forward, Loss, augmented
from ssljax.methods.ramped import Ramped
from ssljax.numerics import noise
from ssljax.types import Batch, PyTree, pytree, traced


def mixup(key: Array, alpha: float, x: Array, target: Array) -> tuple[Array, Array]:
    """Blends each row and its target with those of a random row (Zhang et al. 2018).

    All the rows keep the same share of themselves, `max(λ, 1 - λ)` for one λ from Beta(α, α).
    """
    share_key, order_key = noise.split(key, 2)
    share = jax.random.beta(share_key, alpha, alpha)
    share, other = jnp.maximum(share, 1 - share), jnp.argsort(noise.bits(order_key, (len(x),)))
    return share * x + (1 - share) * x[other], share * target + (1 - share) * target[other]


@pytree
class MixMatch(Ramped):
    """Guesses each row's label from two views, and trains on blends of all the views.

    A blend that is mostly a labeled row has a cross-entropy, and any other a mean squared error.

    Args:
        augment: Makes both views.
        temperature: Sharpens the mean of the two views' probabilities into the guess.
        mixup_alpha: The α of `mixup`. Near 0, rows are hardly blended.
        w_max: The final weight of the squared error.
        ramp_up: The share of the run over which that weight rises linearly.

    Example:
        >>> MixMatch(augment.FlipAndShift(), w_max=75.0)
    """

    temperature: float = traced(0.5, low=0.001)
    mixup_alpha: float = traced(0.5, low=0.01)
    w_max: float = traced(75.0)

    def loss(
        self, forward: Forward, state: PyTree, key: Array, batch: Batch, progress: Array
    ) -> Loss:
        view_key, mix_key = noise.split(key, 2)
        twice = jax.tree.map(lambda x: jnp.repeat(x, 2, axis=0) if jnp.ndim(x) else x, batch)
        keys, views = augmented(self.augment, view_key, twice.x)
        probs = jax.nn.softmax(lax.stop_gradient(forward(keys, views)))
        evidence = select.Evidence(batch.labels, jnp.log(probs[0::2] + probs[1::2]))
        guess = select.Sharpened(self.temperature).update((), evidence)[0].target

        x, target = mixup(mix_key, self.mixup_alpha, views, jnp.repeat(guess, 2, axis=0))
        logits = forward(keys, x)
        errors = jnp.mean((jax.nn.softmax(logits) - target) ** 2, axis=1)
        loss, metrics = self.total(logits, errors, replace(twice, target=target), progress)
        return loss, (state, metrics)
