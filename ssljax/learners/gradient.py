"""Trains a network on a method's loss by gradient descent."""

import math
from dataclasses import field, replace

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from ssljax import optimizers, schedules
from ssljax.learners.learner import Learner, Plan, State
from ssljax.methods import Forward, Method
from ssljax.methods.method import Loss
from ssljax.models import Network
from ssljax.numerics import noise
from ssljax.types import Batch, Data, Metrics, PyTree, pytree, static, traced

MAX_STEPS = 2**30
_CALIBRATION_VALUES = 2**21
_COMPANION = "ssljax_companion"


@pytree
class Gradient:
    """Follows the gradient of `method`'s loss, for one round.

    Args:
        model: The network.
        method: Gives the loss of a batch.
        round_steps: The length of the round. In a longer run, the schedules start again.
        labeled_batch: Rows a batch that are drawn from the labeled ones.
        unlabeled_batch: Rows a batch from shuffled passes over all the rows.
        learning_rate: Its peak.
        weight_decay: `ssljax.optimizers` says what each update rule does with it.
        schedule: How the learning rate changes, by its name in `schedules.SCHEDULES`.
        optimizer: Replaces the update rule, with its learning rate, weight decay and schedule.
        update_rule: `adamw`, `sgd` or `muon`.
        ema: Above 0, the decay of a moving average of the parameters, which predicts in the end.
        initial: Collections of variables, such as `params`, that replace the random first ones.

    Example:
        >>> method = methods.Pi(augment.Handwriting())
        >>> Gradient(models.MODELS["cnn"], method, labeled_batch=16, unlabeled_batch=48)
    """

    model: Network
    method: Method
    round_steps: int = traced(1000, low=1, high=MAX_STEPS)
    labeled_batch: int = static(100)
    unlabeled_batch: int = static(0)
    learning_rate: float = traced(1e-3)
    weight_decay: float = traced(0.0)
    schedule: str = static("cosine", among=tuple(schedules.SCHEDULES))
    optimizer: optax.GradientTransformation | None = field(default=None, metadata={"static": True})
    update_rule: str = static("adamw", among=tuple(optimizers.UPDATE_RULES))
    ema: float = static(0.0, high=0.99999)
    initial: PyTree = None

    @property
    def plan(self) -> Plan:
        return Plan(1, self.round_steps, self.labeled_batch, self.unlabeled_batch)

    def unused_settings(self) -> dict[str, str]:
        replaced = ("learning_rate", "weight_decay", "schedule", "update_rule")
        return dict.fromkeys(replaced, "`optimizer` replaces it") if self.optimizer else {}

    def init(self, key: Array, data: Data) -> State:
        model_key, key = jax.random.split(key)
        variables = self.model.init(model_key, data)
        if self.initial is not None:  # A step reuses the memory of the state, so it gets a copy.
            variables = {**variables, **jax.tree.map(jnp.copy, self.initial)}
        forward, method_key = Forward(self.model, variables), jax.random.fold_in(model_key, 1)
        companion = self.method.init_companion(method_key, forward, data)
        return State.start(
            key,
            data,
            variables,
            optimizer=self._optimizer(jnp.zeros(())).init(_trained(forward.params, companion)),
            method=self.method.init(method_key, forward, data),
            companion=companion,
            average=jax.tree.map(jnp.copy, forward.params) if self.ema else None,
        )

    def step(self, state: State, batch: Batch) -> tuple[State, Metrics]:
        key = noise.fold_in(state.key, state.step)
        progress = state.step % self.round_steps / self.round_steps

        def objective(trained: PyTree) -> Loss:
            params, companion = _parts(trained)
            forward = Forward(self.model, state.variables, companion).using(params)
            return self.method.loss(forward, state.method, key, batch, progress)

        trained = _trained(state.variables["params"], state.companion)
        (loss, (method, metrics)), grads = jax.value_and_grad(objective, has_aux=True)(trained)
        updates, optimizer = self._optimizer(progress).update(grads, state.optimizer, trained)
        params, companion = _parts(optax.apply_updates(trained, updates))
        if self.ema:
            average = optimizers.moving_average(state.average, params, self.ema, state.step)
            state = replace(state, average=average)
        state = replace(state, optimizer=optimizer, method=method, companion=companion)
        state = replace(state, step=state.step + 1, variables={**state.variables, "params": params})
        return state, {"loss": loss, **metrics}

    def end_round(self, state: State, data: Data) -> tuple[State, Metrics]:
        """Measures the batch statistics on a clean sample of the rows that batches come from.

        Running averages would lag behind the weights, and describe augmented inputs.
        """
        params = self.method.final_params(state.variables["params"], state.method)
        if self.ema:
            params = jax.tree.map(jnp.copy, state.average)
        x = data.inputs(self._calibration_rows(state, data))
        variables = self.model.calibrate({**state.variables, "params": params}, x)
        return replace(state, variables=variables), {}

    def baseline(self, labeled_share: float) -> Learner:
        """The same learner, whose batches hold only the labeled rows that this one's would."""
        if not self.labeled_batch:
            return self  # The paper's uniform batches would shrink to about one row.
        labeled = self.labeled_batch + math.ceil(self.unlabeled_batch * labeled_share)
        return replace(self, labeled_batch=labeled, unlabeled_batch=0)

    def _calibration_rows(self, state: State, data: Data) -> Array:
        num_rows = len(data.x)
        count = min(max(_CALIBRATION_VALUES // data.x[0].size, 64), num_rows)
        # Multiples of the golden ratio spread evenly, and fall in step with no order of classes.
        golden = np.arange(count) * (5**0.5 - 1) / 2 % 1
        spread = jnp.asarray((np.arange(count) + 0.5) / count if count == num_rows else golden)
        if self.unlabeled_batch:
            return (spread * num_rows).astype(jnp.int32)
        ranks = jnp.cumsum(state.selection.mask)
        return jnp.searchsorted(ranks, (spread * ranks[-1]).astype(jnp.int32), side="right")

    def _optimizer(self, progress: Array) -> optax.GradientTransformation:
        if self.optimizer:
            return self.optimizer
        factor, momentum = schedules.SCHEDULES[self.schedule](progress)
        rule = optimizers.UPDATE_RULES[self.update_rule]
        return rule(factor * self.learning_rate, momentum, self.weight_decay)


def _trained(params: PyTree, companion: PyTree) -> PyTree:
    """What the optimizer sees. Without a companion it is the module's own tree, as masks need."""
    return params if companion is None else {**params, _COMPANION: companion}


def _parts(trained: PyTree) -> tuple[PyTree, PyTree]:
    return {k: v for k, v in trained.items() if k != _COMPANION}, trained.get(_COMPANION)
