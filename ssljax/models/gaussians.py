"""A mixture of Gaussians for each class."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array, lax

from ssljax.mixture import density, expectation
from ssljax.models.generative import Generative
from ssljax.numerics import noise
from ssljax.numerics.embedding import Embedding
from ssljax.types import Data, PyTree, pytree, static, traced


@pytree
class Gaussians(Generative):
    """`components` Gaussians a class, with full covariances, in the embedding.

    The prior acts as `prior_rows` more rows in each component, spread over a Kth of the data's
    volume (after Fraley and Raftery 2007). So a few labels suffice to start. If `tied`, all the
    components share one covariance, whose prior is a sphere.
    """

    embedding: Embedding = Embedding()
    components: int = static(4, low=1)
    prior_rows: float = traced(10.0, low=1e-3)
    tied: bool = static(False)

    @property
    def name(self) -> str:
        return "gaussians"

    def init(self, key: Array, data: Data) -> PyTree:
        return self.init_with_features(key, data)[0]

    def init_with_features(self, key: Array, data: Data) -> tuple[PyTree, Array]:
        """The first variables, and the `features` of all the rows.

        Each component starts at a random labeled row of its class.
        """
        rows, embedding = self.embedding.fit(data)
        member = data.given.target.T
        draws = member * (1 + noise.uniform(key, member.shape))
        order = lax.top_k(draws, min(self.components, len(rows)))[1]
        turns = jnp.arange(self.components) % jnp.maximum(member.sum(axis=1, dtype=int), 1)[:, None]
        means = rows[jnp.take_along_axis(order, turns, axis=1)]

        count, dims = data.num_classes * self.components, rows.shape[1]
        variance = rows.var(axis=0)
        # Few rows do not vary along most axes, and new rows do.
        variance = jnp.maximum(variance, jnp.where(variance.any(), variance.mean() / 10, 1))
        variance = jnp.full(dims, variance.mean()) if self.tied else variance
        variables = {"embedding": embedding, "spread": variance / count ** (2 / dims)}
        nothing = jnp.zeros(count), jnp.zeros((count, dims)), jnp.zeros((count, dims, dims))
        return self.maximize(variables | {"mean": means.reshape(count, dims)}, nothing), rows

    def features(self, variables: PyTree, x: Array) -> Array:
        return self.embedding(variables["embedding"], x)

    def log_joint(self, variables: PyTree, z: Array) -> Array:
        parts = density.Components(variables["mean"], variables["factor"], variables["log_peak"])
        joint = jax.vmap(density.log_joint, (0, None))(parts, density.as_columns(z))
        return joint.T.reshape(len(z), -1, self.components)

    def statistics(self, variables: PyTree, z: Array, responsibility: Array) -> PyTree:
        about = partial(expectation.sums_about, columns=density.as_columns(z), diagonal=False)
        return jax.vmap(about)(variables["mean"], responsibility.reshape(len(z), -1).T)

    def maximize(self, variables: PyTree, statistics: PyTree) -> PyTree:
        count, first, second = statistics
        step = first / jnp.maximum(count, 1e-12)[:, None]
        scatter = second - step[:, :, None] * first[:, None]
        prior = self.prior_rows * jnp.diag(variables["spread"])
        if self.tied:
            covariances = (scatter.sum(axis=0) + prior) / (count.sum() + self.prior_rows)
        else:
            covariances = (scatter + prior) / (count + self.prior_rows)[:, None, None]
        weights = (count + 1) / jnp.sum(count + 1)
        parts = density.components(density.Mixture(weights, variables["mean"] + step, covariances))
        return {**variables, **vars(parts), "weights": weights}

    def log_prior(self, variables: PyTree) -> Array:
        factor = variables["factor"][: 1 if self.tied else None]
        log_volume = -jnp.log(jnp.diagonal(factor, axis1=1, axis2=2)).sum()
        misfit = jnp.sum(factor**2 * variables["spread"]) / 2
        return jnp.log(variables["weights"]).sum() - self.prior_rows * (log_volume + misfit)

    def row_cost(self, variables: PyTree, row_size: int) -> int:
        return max(variables["mean"].size, super().row_cost(variables, row_size))
