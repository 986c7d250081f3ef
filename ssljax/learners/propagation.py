"""Labels that flow along a graph of nearest neighbors."""

from dataclasses import replace

import jax
import jax.numpy as jnp
from jax import Array, lax

from ssljax.learners.learner import Learner, Plan, State
from ssljax.learners.neighbors import Neighbors
from ssljax.numerics import graph
from ssljax.numerics.graph import Graph
from ssljax.types import Data, Metrics, Selection, pytree, static, traced

_NEGLIGIBLE = 1e-4  # Beside a label's 1.
_POISSON_LEAK = 1e-5
_POISSON_SHARPNESS = 2.0


@pytree
class Propagation(Neighbors):
    """Gives every row a target through the graph. A new row takes its neighbors' targets.

    `graph_neighbors` and `sharpness` are the arguments of `graph.build`.
    """

    graph_neighbors: int = static(10, low=1)
    sharpness: float = traced(4.0, high=20)

    @property
    def plan(self) -> Plan:
        return replace(super().plan, shares_features=True)

    def propagate(self, edges: Graph, given: Selection) -> tuple[Array, Array]:
        """A target for each row, and whether it stands out from the solver's error."""
        raise NotImplementedError

    def end_round(self, state: State, data: Data) -> tuple[State, Metrics]:
        rows = state.variables["rows"]
        edges = graph.build(rows, self.graph_neighbors, self.sharpness, self.model.indexed)
        target, solved = self.propagate(edges, data.given)
        target = jnp.where(data.given.mask[:, None], data.given.target, target)
        # Many edges away from any label, the solution is too small for float32.
        target, reached = graph.extend(edges, target, solved | data.given.mask)
        target = jnp.where(reached[:, None], target, data.uninformed_target)
        variables = self.model.remember(state.variables, Selection(target, jnp.ones(len(target))))
        unreached = jnp.sum(~reached)
        return replace(state, variables=variables), {"unreached": unreached}

    def baseline(self, labeled_share: float) -> Learner:
        return Neighbors(self.model)


@pytree
class LabelSpreading(Propagation):
    """`F = (I - αS)⁻¹ Y`, with each row scaled to sum to 1 (Zhou et al. 2004).

    Where classes overlap, a walk on the graph soon forgets where it began, and that formula gives
    most rows to the class with the most labels. `graph.damp_stationary` prevents this.
    """

    alpha: float = traced(0.99, high=0.9999)

    def propagate(self, edges: Graph, given: Selection) -> tuple[Array, Array]:
        mass = graph.diffuse(edges, self.alpha, given.target)
        mass = jnp.maximum(graph.damp_stationary(edges, self.alpha, mass), 0)
        total = mass.sum(axis=1, keepdims=True)
        return mass / jnp.where(total > 0, total, 1), total[:, 0] > _NEGLIGIBLE


@pytree
class Poisson(Propagation):
    """`(D - W) u = Y - ȳ` at the labeled rows and 0 elsewhere (Calder et al. 2020).

    Labels are sources and sinks, so that even one a class does not fade into a constant. Each
    connected part has its own ȳ, and a tiny leak fixes the constant that the equation leaves open.
    """

    def propagate(self, edges: Graph, given: Selection) -> tuple[Array, Array]:
        part = graph.parts(edges)
        counts = jax.ops.segment_sum(given.target, part, len(part))[part]
        shares = counts / jnp.maximum(counts.sum(axis=1, keepdims=True), 1)
        source = given.target - given.weight[:, None] * shares
        scale = lax.rsqrt(edges.degree)
        u = scale * graph.diffuse(edges, 1 - _POISSON_LEAK, scale * source)
        solved = (u != 0).any(axis=1)
        # The equation gives no probabilities. These only rank the rows by their margin. Without
        # the shares, one wrong label would claim as much of a part as all its other labels.
        typical = jnp.nanmedian(jnp.where(solved, u.std(axis=1), jnp.nan))
        logits = jnp.where(solved[:, None], _POISSON_SHARPNESS * u / typical, 0)
        return jax.nn.softmax(logits + jnp.log(shares)), solved | (shares.max(axis=1) == 1)


@pytree
class Laplacian(Propagation):
    """Regression: minimizes `Σ_labeled (f - y)² + smoothness · fᵀ(D - W)f` (Belkin et al. 2004)."""

    smoothness: float = traced(0.1, low=1e-6)

    def propagate(self, edges: Graph, given: Selection) -> tuple[Array, Array]:
        labeled, degree = given.weight[:, None], edges.degree
        scale = lax.rsqrt(labeled + self.smoothness * degree)  # Puts 1 on the diagonal.
        source = scale * labeled * given.target
        f = graph.solve(lambda u: u - self.smoothness * scale * (edges @ (scale * u)), source)
        return scale * f, (f != 0).any(axis=1)
