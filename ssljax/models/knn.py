"""k nearest neighbors."""

import jax.numpy as jnp
from jax import Array

from ssljax.numerics import neighbors
from ssljax.numerics.embedding import Embedding
from ssljax.types import Data, PyTree, Selection, pytree, static

_LEAST_VOTE = 1e-6  # Keeps the logits finite.
_TIE_BREAK = 1e-3  # Gives a tie to the class of the nearer row.


@pytree
class NearestNeighbors:
    """The class shares among the nearest selected rows. Rows with weight 0 are never neighbors.

    Attributes:
        neighbors: How many vote.
        by_distance: Weigh each vote by 1/d², so that a remembered row gets its own target back.
        indexed: Above 65,536 rows, search only the k-means cells near each row, which is
            approximate. False searches all the rows, in quadratic time.
    """

    embedding: Embedding = Embedding()
    neighbors: int = static(5, low=1)
    by_distance: bool = static(False)
    indexed: bool = static(True)

    @property
    def name(self) -> str:
        return "knn"

    def init(self, key: Array, data: Data) -> PyTree:
        rows, embedding = self.embedding.fit(data)
        return self.remember({"embedding": embedding, "rows": rows}, data.given)

    def remember(self, variables: PyTree, selection: Selection) -> PyTree:
        """Lets the selected rows vote."""
        rows, weight = variables["rows"], selection.weight
        index = neighbors.index(rows, weight > 0) if self.indexed else {}
        voters = {"rows": rows, "target": selection.target, "weight": weight}
        return {"embedding": variables["embedding"], **voters} | ({"index": index} if index else {})

    def predict(self, variables: PyTree, x: Array) -> Array:
        return jnp.log(self.average(variables, x) + _LEAST_VOTE)

    def average(self, variables: PyTree, x: Array) -> Array:
        """The weighted mean of the neighbors' targets, `[B, C]`."""
        x, weight = self.embedding(variables["embedding"], x), jnp.asarray(variables["weight"])
        index, distance = neighbors.search(
            x, variables["rows"], self.neighbors, weight > 0, variables.get("index", {})
        )
        votes = 1 + _TIE_BREAK * 0.5 ** jnp.arange(index.shape[1])
        if self.by_distance:
            votes = jnp.where(distance > distance[:, :1], distance[:, :1] / distance, 1)
        votes = jnp.where(jnp.isfinite(distance), votes * jnp.take(weight, index), 0)
        targets = jnp.take(variables["target"], index, axis=0)
        return jnp.sum(votes[..., None] * targets, axis=1) / votes.sum(axis=1, keepdims=True)

    def row_cost(self, variables: PyTree, row_size: int) -> int:
        return max(neighbors.SEARCH_COST, row_size)


@pytree
class NeighborMean(NearestNeighbors):
    """For regression: it predicts the mean of the neighbors' values."""

    def predict(self, variables: PyTree, x: Array) -> Array:
        return self.average(variables, x)
