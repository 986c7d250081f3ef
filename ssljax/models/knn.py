"""k nearest neighbors."""

import jax.numpy as jnp
from jax import Array, lax

from ssljax import pca
from ssljax.types import Data, PyTree, Selection, pytree, static

_LEAST_VOTE = 1e-6  # Keeps the logits finite.
_TIE_BREAK = 1e-3  # Gives a tie to the class of the nearer row.


@pytree
class NearestNeighbors:
    """The class shares among the nearest selected rows. Rows with weight 0 are never neighbors.

    Attributes:
        neighbors: How many vote.
        neighbor_dims: The principal components in which distance is measured, or 0 for the
            inputs themselves.
    """

    neighbors: int = static(5, low=1)
    neighbor_dims: int = static(40)

    @property
    def name(self) -> str:
        return "knn"

    def init(self, key: Array, data: Data) -> PyTree:
        if self.neighbor_dims:
            rows, mean, axes = pca.embed(data, self.neighbor_dims)
            variables = {"rows": rows, "mean": mean, "axes": axes}
        else:
            rows = data.scaling(data.x).reshape(len(data.x), -1)
            variables = {"rows": rows - rows.mean(axis=0), "mean": rows.mean(axis=0)}
        return self.remember(variables, Selection.of(data.labels, data.num_classes))

    def remember(self, variables: PyTree, selection: Selection) -> PyTree:
        """Lets the selected rows vote."""
        return {**variables, "votes": selection.target * selection.weight[:, None]}

    def predict(self, variables: PyTree, x: Array) -> Array:
        rows, mean, votes = variables["rows"], variables["mean"], variables["votes"]
        x = x.reshape(len(x), -1)
        x = pca.project(x, mean, variables["axes"]) if self.neighbor_dims else x - mean
        length = jnp.where(votes.any(axis=1), jnp.sum(rows**2, axis=1), jnp.inf)
        closeness = 2 * jnp.matmul(x, rows.T, precision=lax.Precision.HIGHEST) - length
        nearest = lax.top_k(closeness, min(self.neighbors, len(rows)))[1]
        say = 1 + _TIE_BREAK * 0.5 ** jnp.arange(nearest.shape[1])
        return jnp.log(
            jnp.sum(jnp.take(votes, nearest, axis=0) * say[:, None], axis=1) + _LEAST_VOTE
        )

    def row_cost(self, variables: PyTree, row_size: int) -> int:
        # Blocks of a few rows would read all the remembered rows for little work.
        return max(len(variables["rows"]) // 8, row_size)
