"""Cluster and label: k-means on all the rows, then a vote in each cluster."""

from dataclasses import replace

import jax
import jax.numpy as jnp
from jax import Array

from ssljax.learners.learner import Batchless, Learner, Plan, State
from ssljax.learners.neighbors import Neighbors
from ssljax.models import NearestNeighbors
from ssljax.numerics import blocks, kmeans
from ssljax.types import Data, Metrics, Selection, pytree, static


@pytree
class ClusterLabel(Batchless):
    """A row takes the class shares of the nearest cluster that holds a label.

    The model remembers the centers in place of the rows.
    """

    model: NearestNeighbors
    num_clusters: int = static(120, low=1)

    @property
    def plan(self) -> Plan:
        return replace(super().plan, shares_features=True)

    def init(self, key: Array, data: Data) -> State:
        variables = self.model.init(key, data)
        rows = variables["rows"]
        centers = kmeans.fit(key, rows, self.num_clusters)
        size = blocks.block_size(self.num_clusters)
        cluster = blocks.map_rows(lambda block: kmeans.nearest(block, centers), rows, size)
        votes = jax.ops.segment_sum(data.given.target, cluster, self.num_clusters)
        total = votes.sum(axis=1)
        shares = Selection(votes / jnp.maximum(total, 1)[:, None], jnp.minimum(total, 1))
        return State.start(key, data, self.model.remember(variables | {"rows": centers}, shares))

    def end_round(self, state: State, data: Data) -> tuple[State, Metrics]:
        return state, {}

    def baseline(self, labeled_share: float) -> Learner:
        return Neighbors(replace(self.model, neighbors=5, by_distance=True))
