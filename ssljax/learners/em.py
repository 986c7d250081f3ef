"""EM for a generative model of labeled and unlabeled rows (Nigam et al. 2000)."""

from dataclasses import replace

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from ssljax.learners.learner import Batchless, Learner, Plan, State
from ssljax.models import Generative
from ssljax.numerics import blocks
from ssljax.types import Data, Metrics, PyTree, Selection, pytree, traced


@pytree
class EM(Batchless):
    """Each round is one iteration, and cannot lower the objective.

    That is `Σ_labeled log p(x, y) + λ Σ_unlabeled log p(x) + log prior`, with `unlabeled_weight`
    for λ. A round logs it for the variables that it started from, divided by the rows' weight.
    """

    model: Generative
    rounds: int = traced(20, low=1)
    unlabeled_weight: float = traced(1.0, high=1)

    @property
    def plan(self) -> Plan:
        return replace(super().plan, rounds=self.rounds)

    def init(self, key: Array, data: Data) -> State:
        """Starts from one iteration on the labeled rows alone."""
        variables, _ = self._iterate(self.model.init(key, data), data, data.given, 0.0)
        return State.start(key, data, variables)

    def end_round(self, state: State, data: Data) -> tuple[State, Metrics]:
        new, objective = self._iterate(
            state.variables, data, state.selection, self.unlabeled_weight
        )
        return replace(state, variables=new), {"objective": objective}

    def baseline(self, labeled_share: float) -> Learner:
        return self

    def _iterate(
        self, variables: PyTree, data: Data, labeled: Selection, unlabeled_weight: ArrayLike
    ) -> tuple[PyTree, Array]:
        def expect(block: tuple[Array, Selection], counts: Array) -> PyTree:
            x, known = block
            z = self.model.features(variables, data.scaling(x))
            # A labeled row can only have come from the components of its own class.
            possible = jnp.where(known.mask[:, None], known.target > 0, True)
            joint = jnp.where(possible[..., None], self.model.log_joint(variables, z), -jnp.inf)
            evidence = jax.nn.logsumexp(joint, axis=(1, 2))
            weight = counts * jnp.where(known.mask, known.weight, unlabeled_weight)
            responsibility = weight[:, None, None] * jax.nn.softmax(joint, axis=(1, 2))
            statistics = self.model.statistics(variables, z, responsibility)
            return statistics, jnp.sum(weight * evidence), weight.sum()

        size = blocks.block_size(self.model.row_cost(variables, data.x[0].size))
        statistics, likelihood, weight = blocks.sum_rows(expect, (data.x, labeled), size)
        objective = (likelihood + self.model.log_prior(variables)) / weight
        return self.model.maximize(variables, statistics), objective
