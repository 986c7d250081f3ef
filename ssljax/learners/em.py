"""EM for a generative model of labeled and unlabeled rows (Nigam et al. 2000)."""

from dataclasses import replace

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from ssljax.learners.learner import Batchless, Learner, Plan, State
from ssljax.models import Gaussians, Generative
from ssljax.numerics import blocks
from ssljax.types import Data, Metrics, PyTree, Selection, pytree, static, traced


@pytree
class EM(Batchless):
    """Each round is one iteration, and cannot lower the objective.

    That is `Σ_labeled log p(x, y) + λ Σ_unlabeled log p(x) + log prior`, with `unlabeled_weight`
    for λ. A round logs it for the variables that it started from, divided by the rows' weight.

    Attributes:
        keep_features: Embed the rows once, and keep the result in the state. False saves that
            memory, and embeds them in every round.
    """

    model: Generative
    rounds: int = traced(20, low=1)
    unlabeled_weight: float = traced(1.0, high=1)
    keep_features: bool = static(True)

    def unused_settings(self) -> dict[str, str]:
        if isinstance(self.model, Gaussians):
            return {}
        return {"keep_features": "this model embeds no rows"}

    @property
    def plan(self) -> Plan:
        return replace(super().plan, rounds=self.rounds)

    def init(self, key: Array, data: Data) -> State:
        """Starts from one iteration on the labeled rows alone."""
        if self.keep_features and isinstance(self.model, Gaussians):
            variables, features = self.model.init_with_features(key, data)
        else:
            variables, features = self.model.init(key, data), None
        state = State.start(key, data, variables, method=features)
        return self._iterate(state, data, unlabeled_weight=0.0)[0]

    def end_round(self, state: State, data: Data) -> tuple[State, Metrics]:
        return self._iterate(state, data, self.unlabeled_weight)

    def baseline(self, labeled_share: float) -> Learner:
        return self

    def _iterate(
        self, state: State, data: Data, unlabeled_weight: ArrayLike
    ) -> tuple[State, Metrics]:
        variables, kept = state.variables, state.method is not None

        def expect(block: tuple[Array, Selection], counts: Array) -> PyTree:
            rows, known = block
            z = rows if kept else self.model.features(variables, data.scaling(rows))
            # A labeled row can only have come from the components of its own class.
            possible = jnp.where(known.mask[:, None], known.target > 0, True)
            joint = jnp.where(possible[..., None], self.model.log_joint(variables, z), -jnp.inf)
            evidence = jax.nn.logsumexp(joint, axis=(1, 2))
            weight = counts * jnp.where(known.mask, known.weight, unlabeled_weight)
            responsibility = weight[:, None, None] * jax.nn.softmax(joint, axis=(1, 2))
            statistics = self.model.statistics(variables, z, responsibility)
            return statistics, jnp.sum(weight * evidence), weight.sum()

        rows = state.method if kept else data.x
        size = blocks.block_size(self.model.row_cost(variables, data.x[0].size))
        statistics, likelihood, weight = blocks.sum_rows(expect, (rows, state.selection), size)
        objective = (likelihood + self.model.log_prior(variables)) / weight
        state = replace(state, variables=self.model.maximize(variables, statistics))
        return state, {"objective": objective}
