"""Self-training (the paper's sections 3.1 and 4.1): train, label some more rows, train on."""

from collections.abc import Callable
from dataclasses import replace

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from ssljax import models, select
from ssljax.learners.learner import Learner, Plan, State
from ssljax.numerics import pca
from ssljax.select import Evidence, Selector
from ssljax.types import Batch, Data, Metrics, PyTree, Selection, pytree, static, traced

_SCORES_ONLY = (
    select.Confidence,
    select.Percentile,
    select.TopK,
    select.Weighted,
    select.Rebalanced,
)


def relabel(
    old: Selection,
    given: Array,
    logits: Array,
    take_back: ArrayLike,
    propose: Callable[[Array], tuple[Selection, PyTree]],
) -> tuple[Selection, PyTree]:
    """The next round's selection, and the selector's state.

    Args:
        old: This round's selection.
        given: The rows whose label is the user's, `bool[N]`.
        logits: The classifier's, `[N, C]`.
        take_back: A pseudo-label is dropped if its probability has fallen below this.
        propose: Given the labels that stand, selects more rows.
    """
    support = jnp.sum(old.target * jax.nn.softmax(logits), axis=1)
    stands = old.mask & (given | ~(support < take_back))
    new, state = propose(jnp.where(stands, old.labels, -1))
    target = jnp.where(stands[:, None], old.target, new.target)
    return Selection(target, jnp.where(stands, old.weight, new.weight)), state


@pytree
class SelfTraining:
    """Between rounds of `learner`, adds the rows that `selector` trusts.

    A round continues from the last one's weights. A row with a pseudo-label counts as labeled
    for the selector.

    Attributes:
        rounds: The most rounds of training. The first is on the given labels alone.
        feature_dims: The principal components that the selector gets as features, or 0 for none.
        take_back: As in `relabel`. At 0, a row keeps its pseudo-label once it has one.
    """

    learner: Learner
    selector: Selector
    rounds: int = traced(20, low=1)
    feature_dims: int = static(0)
    take_back: float = traced(0.0, high=1)

    @property
    def model(self) -> models.Model:
        return self.learner.model

    @property
    def plan(self) -> Plan:
        return replace(self.learner.plan, rounds=self.rounds, selects=True)

    def unused_settings(self) -> dict[str, str]:
        selectors = getattr(self.selector, "selectors", [self.selector])
        if all(isinstance(selector, _SCORES_ONLY) for selector in selectors):
            return {"feature_dims": "this method selects by the classifier's scores alone"}
        return {}

    def init(self, key: Array, data: Data) -> State:
        features = pca.embed(data, self.feature_dims)[0] if self.feature_dims else None
        evidence = Evidence(data.labels, jnp.zeros((len(data.x), data.num_classes)), features)
        selector = (self.selector.init(jax.random.fold_in(key, 2), evidence), features)
        # The learner gets the key itself, as its baseline will: both start from the same weights.
        return replace(self.learner.init(key, data), selector=selector)

    def step(self, state: State, batch: Batch) -> tuple[State, Metrics]:
        return self.learner.step(state, batch)

    def end_round(self, state: State, data: Data) -> tuple[State, Metrics]:
        state, _ = self.learner.end_round(state, data)
        last = state.step >= self.rounds * self.plan.round_steps
        return lax.cond(last, lambda: state, lambda: self._label_more(state, data)), {}

    def baseline(self, labeled_share: float) -> Learner:
        return self.learner.baseline(labeled_share)

    def opinions(self, variables: PyTree, data: Data) -> list[Array]:
        """The logits of each teacher for all the rows. Here the model is its own."""
        return [models.predict_all(self.model, variables, data.scaling, data.x)]

    def _label_more(self, state: State, data: Data) -> State:
        (memory, features), opinions = state.selector, self.opinions(state.variables, data)
        joint = jnp.stack(opinions).sum(axis=0)

        def propose(labels: Array) -> tuple[Selection, PyTree]:
            choices, own = [], memory
            for logits in opinions:
                choice, own = self.selector.update(own, Evidence(labels, logits, features))
                choices.append(choice)
            if len(choices) == 1:
                return choices[0], own
            return _pool(choices, joint.argmax(axis=1)), own

        selection, memory = relabel(
            state.selection, data.given.mask, joint, self.take_back, propose
        )
        return replace(state, selection=selection, selector=(memory, features))


def _pool(choices: list[Selection], joint_class: Array) -> Selection:
    """The rows that any teacher chose, unless all of them together prefer another class."""
    weights = [jnp.where(choice.labels == joint_class, choice.weight, 0) for choice in choices]
    target = jax.nn.one_hot(joint_class, choices[0].target.shape[1])
    return Selection(target, jnp.stack(weights).max(axis=0))
