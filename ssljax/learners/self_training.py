"""Self-training (the paper's sections 3.1 and 4.1): train, label some more rows, train on."""

from dataclasses import replace

import jax
import jax.numpy as jnp
from jax import Array, lax

from ssljax import models, pca
from ssljax.learners.learner import Learner, Plan, State
from ssljax.select import Evidence, Selector
from ssljax.types import Batch, Data, Metrics, Selection, pytree, static, traced


@pytree
class SelfTraining:
    """Between rounds of `learner`, adds the rows that `selector` trusts.

    A round continues from the last one's weights. A row keeps its pseudo-label once it has one,
    and counts as labeled for the selector from then on.

    Attributes:
        rounds: The most rounds of training. The first is on the given labels alone.
        feature_dims: The principal components that the selector gets as features, or 0 for none.
    """

    learner: Learner
    selector: Selector
    rounds: int = traced(20, low=1)
    feature_dims: int = static(0)

    @property
    def model(self) -> models.Model:
        return self.learner.model

    @property
    def plan(self) -> Plan:
        return replace(self.learner.plan, rounds=self.rounds)

    def init(self, key: Array, data: Data) -> State:
        features = pca.embed(data, self.feature_dims)[0] if self.feature_dims else None
        evidence = Evidence(data.labels, jnp.zeros((len(data.x), data.num_classes)), features)
        selector = (self.selector.init(jax.random.fold_in(key, 2), evidence), features)
        # The learner gets the key itself, as its baseline will: both start from the same weights.
        return replace(self.learner.init(key, data), selector=selector)

    def step(self, state: State, batch: Batch) -> tuple[State, Metrics]:
        return self.learner.step(state, batch)

    def end_round(self, state: State, data: Data) -> State:
        state = self.learner.end_round(state, data)
        last = state.step >= self.rounds * self.plan.round_steps
        return lax.cond(last, lambda: state, lambda: self._label_more(state, data))

    def baseline(self, labeled_share: float) -> Learner:
        return self.learner.baseline(labeled_share)

    def _label_more(self, state: State, data: Data) -> State:
        selector_state, features = state.selector
        logits = models.predict_all(self.model, state.variables, data.scaling, data.x)
        old = state.selection
        evidence = Evidence(old.labels, logits, features)
        new, selector_state = self.selector.update(selector_state, evidence)
        selection = Selection(
            target=jnp.where(old.mask[:, None], old.target, new.target),
            weight=jnp.where(old.mask, old.weight, new.weight),
        )
        return replace(state, selection=selection, selector=(selector_state, features))
