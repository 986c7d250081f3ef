"""The classifier as the discriminator of a feature-matching GAN (Salimans et al. 2016)."""

import jax
import jax.numpy as jnp
from jax import Array, lax

from ssljax import losses
from ssljax.augment import Augment
from ssljax.methods.method import Forward, Loss, Method, augmented
from ssljax.models.architectures import Decoder
from ssljax.numerics import noise
from ssljax.types import Batch, Data, PyTree, pytree, static, traced

_LATENT = 100
_NOISE = 200  # A stream that neither dropout nor augmentation draws from.


def real_or_fake(real_logits: Array, fake_logits: Array) -> Array:
    """`-log(1 - p(fake | x)) - log p(fake | G(z))`. The logit of class C+1, fake, is fixed at 0."""
    real, fake = (jax.nn.logsumexp(logits, axis=1) for logits in (real_logits, fake_logits))
    return jax.nn.softplus(-real).mean() + jax.nn.softplus(fake).mean()


def feature_matching(real_hidden: Array, fake_hidden: Array) -> Array:
    """The squared gap between the mean hidden layers, for each unit."""
    return jnp.mean((real_hidden.mean(axis=0) - fake_hidden.mean(axis=0)) ** 2)


@pytree
class GAN(Method):
    """The network tells C classes and generated rows apart. The generator matches its features.

    Both take their step at once, and `stop_gradient` keeps each to its own loss. The state holds
    the last generated rows, under `samples`. Without `input_noise` on all rows, the network spots
    them by their texture, and learns nothing of the classes from them.
    """

    augment: Augment
    fake_batch: int = static(32, low=2)
    fake_weight: float = traced(0.5)
    input_noise: float = traced(0.3)

    def init(self, key: Array, forward: Forward, data: Data) -> PyTree:
        return {"samples": jnp.zeros((self.fake_batch, *data.x.shape[1:]))}

    def init_companion(self, key: Array, forward: Forward, data: Data) -> PyTree:
        return Decoder(data.x.shape[1:], forward.model.grid).init(key, jnp.zeros((1, _LATENT)))

    def loss(
        self, forward: Forward, state: PyTree, key: Array, batch: Batch, progress: Array
    ) -> Loss:
        real_key, latent_key, fake_key = noise.split(key, 3)
        keys, real = augmented(self.augment, real_key, batch.x)
        keys = jnp.concatenate([keys, noise.split(fake_key, self.fake_batch)])
        latent = noise.normal(latent_key, (self.fake_batch, _LATENT))
        fake = jnp.asarray(
            Decoder(batch.x.shape[1:], forward.model.grid).apply(forward.companion, latent)
        )
        both = jnp.concatenate([real, fake])
        both += self.input_noise * jax.vmap(lambda k: noise.normal(k, real.shape[1:], _NOISE))(keys)

        # Both passes compute the same values, so the compiler keeps one.
        logits = forward(keys, lax.stop_gradient(both))
        frozen = forward.using(lax.stop_gradient(forward.params))
        _, hidden = frozen.with_hidden(keys, both)

        count = len(real)
        supervised = losses.cross_entropy(logits[:count], batch.target, batch.weight)
        discriminator = real_or_fake(logits[:count], logits[count:])
        generator = feature_matching(hidden[:count], hidden[count:])
        loss = supervised / batch.labeled_share + self.fake_weight * discriminator + generator
        metrics = {
            "cross_entropy": supervised,
            "discriminator": discriminator,
            "generator": generator,
        }
        return loss, ({"samples": fake}, metrics)
