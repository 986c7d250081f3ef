"""Trains a network on a method's loss with AdamW."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import optax
from jax import Array

from ssljax import schedules
from ssljax.learners.learner import Learner, Plan, State
from ssljax.methods import Method
from ssljax.models import Network
from ssljax.types import Batch, Data, Metrics, PyTree, Selection, pytree, static, traced

_CALIBRATION_VALUES = 2**21


@pytree
class Gradient:
    """One round of `round_steps` steps. If it is run for longer, its schedules start again.

    `labeled_batch` and `unlabeled_batch` are explained in `Plan`.
    """

    model: Network
    method: Method
    round_steps: int = traced(1000, low=1, high=2**30)
    labeled_batch: int = static(100)
    unlabeled_batch: int = static(0)
    learning_rate: float = traced(1e-3)
    weight_decay: float = traced(0.0)
    schedule: str = static("cosine", among=tuple(schedules.ADAM_SCHEDULES))

    @property
    def plan(self) -> Plan:
        return Plan(1, self.round_steps, self.labeled_batch, self.unlabeled_batch)

    def init(self, key: Array, data: Data) -> State:
        model_key, key = jax.random.split(key)
        variables = self.model.init(model_key, data)
        return State(
            key=key,
            step=jnp.zeros((), jnp.int32),
            selection=Selection.of(data.labels, data.num_classes),
            variables=variables,
            optimizer=self._optimizer(jnp.zeros(())).init(variables["params"]),
            method=self.method.init(len(data.x), data.num_classes),
        )

    def step(self, state: State, batch: Batch) -> tuple[State, Metrics]:
        key = jax.random.fold_in(state.key, state.step)
        progress = state.step % self.round_steps / self.round_steps

        def objective(params: PyTree) -> tuple[Array, tuple[PyTree, Metrics]]:
            def forward(keys: Array, x: Array) -> Array:
                return self.model.forward(params, keys, x)

            return self.method.loss(forward, state.method, key, batch, progress)

        params = state.variables["params"]
        (loss, (method, metrics)), grads = jax.value_and_grad(objective, has_aux=True)(params)
        updates, optimizer = self._optimizer(progress).update(grads, state.optimizer, params)
        variables = {**state.variables, "params": optax.apply_updates(params, updates)}
        state = replace(
            state, step=state.step + 1, variables=variables, optimizer=optimizer, method=method
        )
        return state, {"loss": loss, **metrics}

    def end_round(self, state: State, data: Data) -> State:
        """Measures the batch statistics on clean rows.

        Running averages would lag behind the weights, and describe augmented inputs.
        """
        rows = jnp.arange(len(data.x))
        count = max(_CALIBRATION_VALUES // data.x[0].size, 64)
        if count < len(rows):
            rows = jax.random.randint(state.key, (count,), 0, len(rows))
        variables = self.model.calibrate(state.variables, data.inputs(rows))
        return replace(state, variables=variables)

    def baseline(self) -> Learner:
        # The paper's batches have no labeled part: there, the passes over all rows remain.
        return replace(self, unlabeled_batch=0) if self.labeled_batch else self

    def _optimizer(self, progress: Array) -> optax.GradientTransformation:
        factor, beta1 = schedules.ADAM_SCHEDULES[self.schedule](progress)
        return optax.adamw(factor * self.learning_rate, b1=beta1, weight_decay=self.weight_decay)
