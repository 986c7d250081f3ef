"""SimMatch (Zheng et al. 2022)."""

from dataclasses import replace

import flax.linen as nn
import jax
import jax.numpy as jnp
from jax import Array, lax

from ssljax import losses
from ssljax.methods.match import Match, evidence_of
from ssljax.methods.method import Forward, Loss, augmented
from ssljax.select.adaptive import follow
from ssljax.types import Batch, Data, PyTree, pytree, static, traced

_WIDTH = 128
_BANK_DECAY = 0.7


class Projection(nn.Module):
    """From the last hidden layer to an embedding of length 1."""

    @nn.compact
    def __call__(self, hidden: Array) -> Array:
        return _unit(nn.Dense(_WIDTH)(nn.relu(nn.Dense(min(hidden.shape[1], 1024))(hidden))))


@pytree
class SimMatch(Match):
    """`Match` with soft targets, whose two views must also resemble the same labeled rows.

    A bank holds an embedding of each labeled row. The weak view's similarities to the bank, times
    its probabilities of those rows' classes, are the target of the strong view's similarities.

    Args:
        temperature: Of the softmax over the similarities.
        similarity_weight: The weight of their cross-entropy.
        smoothing: The share of a row's target that is its similarities, summed by class.
        warm_up: The share of the run in which the bank fills, and is not used.
        decay: Of the mean probabilities, by which the weak view's are aligned to equal classes.
        bank_size: The most labeled rows in the bank.

    Example:
        >>> SimMatch(augment.Photo(), select.Confidence(0.95), bank_size=250)
    """

    temperature: float = traced(0.1, low=0.001)
    similarity_weight: float = traced(1.0)
    smoothing: float = traced(0.1, high=1)
    warm_up: float = traced(0.05, high=1)
    decay: float = traced(0.999, high=1)
    bank_size: int = static(256, low=1)

    def init_companion(self, key: Array, forward: Forward, data: Data) -> PyTree:
        _, hidden = forward.with_hidden(*augmented(self.augment, key, data.inputs(jnp.arange(1))))
        return Projection().init(key, hidden)

    def init(self, key: Array, forward: Forward, data: Data) -> PyTree:
        """The selector's state, the mean probabilities, and the bank's rows, classes and values."""
        lots = jax.random.uniform(key, data.labels.shape) + data.given.weight
        rows = lax.top_k(lots, min(self.bank_size, len(lots)))[1]
        bank = rows, data.given.target[rows], jnp.zeros((len(rows), _WIDTH))
        average = jnp.full(data.num_classes, 1 / data.num_classes, jnp.float32)
        return super().init(key, forward, data), average, bank

    def loss(
        self, forward: Forward, state: PyTree, key: Array, batch: Batch, progress: Array
    ) -> Loss:
        def outputs(keys: Array, x: Array) -> Array:
            logits, hidden = forward.with_hidden(keys, x)
            return jnp.hstack([logits, jnp.asarray(Projection().apply(forward.companion, hidden))])

        selector, average, (rows, classes, bank) = state
        views = (jnp.split(view, [len(average)], 1) for view in self.views(outputs, key, batch))
        (weak, weak_embedding), (strong, strong_embedding) = views
        evidence, weak_embedding = evidence_of(weak, batch), lax.stop_gradient(weak_embedding)
        average = follow(average, evidence.probs, evidence, self.decay)
        probs = jax.nn.softmax(evidence.logits - jnp.log(average + 1e-12))

        def likeness(embedding: Array) -> Array:
            return jnp.where(classes.any(axis=1), embedding @ bank.T / self.temperature, -1e9)

        ready, similar = progress >= self.warm_up, jax.nn.softmax(likeness(weak_embedding))
        target = probs + ready * self.smoothing * (similar @ classes - probs)
        chosen, selector = self.selector.update(selector, replace(evidence, logits=jnp.log(target)))
        loss, metrics = self.cross_entropies(weak, strong, replace(chosen, target=target), batch)

        wanted = jax.nn.softmax(likeness(weak_embedding) + jnp.log(probs @ classes.T + 1e-12))
        unlike = batch.unlabeled_mean(losses.errors(likeness(strong_embedding), wanted))
        seen = rows[:, None] == batch.index
        fresh = seen @ weak_embedding / jnp.maximum(seen.sum(axis=1, keepdims=True), 1)
        bank = _unit(_BANK_DECAY * bank + (1 - _BANK_DECAY) * fresh)
        state = selector, average, (rows, classes, bank)
        return loss + ready * self.similarity_weight * unlike, (state, metrics)


def _unit(x: Array) -> Array:
    return x * lax.rsqrt(jnp.sum(x**2, axis=1, keepdims=True) + 1e-12)
