"""Trains a network on a method's loss with AdamW."""

import math
from dataclasses import field, replace

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from ssljax import schedules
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
    """One round of `round_steps` steps. If it is run for longer, its schedules start again.

    `labeled_batch` and `unlabeled_batch` are explained in `Plan`. An `optimizer` replaces AdamW,
    with its `learning_rate`, `weight_decay` and `schedule`.
    """

    model: Network
    method: Method
    round_steps: int = traced(1000, low=1, high=MAX_STEPS)
    labeled_batch: int = static(100)
    unlabeled_batch: int = static(0)
    learning_rate: float = traced(1e-3)
    weight_decay: float = traced(0.0)
    schedule: str = static("cosine", among=tuple(schedules.ADAM_SCHEDULES))
    optimizer: optax.GradientTransformation | None = field(default=None, metadata={"static": True})

    @property
    def plan(self) -> Plan:
        return Plan(1, self.round_steps, self.labeled_batch, self.unlabeled_batch)

    def init(self, key: Array, data: Data) -> State:
        model_key, key = jax.random.split(key)
        variables = self.model.init(model_key, data)
        forward, method_key = Forward(self.model, variables), jax.random.fold_in(model_key, 1)
        companion = self.method.init_companion(method_key, forward, data)
        optimizer = self._optimizer(jnp.zeros(())).init(_trained(forward.params, companion))
        method = self.method.init(method_key, forward, data)
        return State.start(
            key, data, variables, optimizer=optimizer, method=method, companion=companion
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
        state = replace(state, optimizer=optimizer, method=method, companion=companion)
        state = replace(state, step=state.step + 1, variables={**state.variables, "params": params})
        return state, {"loss": loss, **metrics}

    def end_round(self, state: State, data: Data) -> tuple[State, Metrics]:
        """Measures the batch statistics on a clean sample of the rows that batches come from.

        Running averages would lag behind the weights, and describe augmented inputs.
        """
        ranks = jnp.cumsum(state.selection.mask | (self.unlabeled_batch > 0))
        count = min(max(_CALIBRATION_VALUES // data.x[0].size, 64), len(data.x))
        # Multiples of the golden ratio spread evenly, and fall in step with no order of classes.
        spread = np.arange(count) * (5**0.5 - 1) / 2 % 1
        spread = (np.arange(count) + 0.5) / count if count == len(data.x) else spread
        rows = jnp.searchsorted(ranks, (spread * ranks[-1]).astype(jnp.int32), side="right")
        params = self.method.final_params(state.variables["params"], state.method)
        variables = self.model.calibrate({**state.variables, "params": params}, data.inputs(rows))
        return replace(state, variables=variables), {}

    def baseline(self, labeled_share: float) -> Learner:
        """Its batches lose their unlabeled rows, and keep as many labeled ones."""
        if not self.labeled_batch:
            return self  # That would leave about one row of the paper's batches.
        labeled = self.labeled_batch + math.ceil(self.unlabeled_batch * labeled_share)
        return replace(self, labeled_batch=labeled, unlabeled_batch=0)

    def _optimizer(self, progress: Array) -> optax.GradientTransformation:
        if self.optimizer:
            return self.optimizer
        factor, beta1 = schedules.ADAM_SCHEDULES[self.schedule](progress)
        return optax.adamw(factor * self.learning_rate, b1=beta1, weight_decay=self.weight_decay)


def _trained(params: PyTree, companion: PyTree) -> PyTree:
    """What the optimizer sees. Without a companion it is the module's own tree, as masks need."""
    return params if companion is None else {**params, _COMPANION: companion}


def _parts(trained: PyTree) -> tuple[PyTree, PyTree]:
    return {k: v for k, v in trained.items() if k != _COMPANION}, trained.get(_COMPANION)
