"""Traces and compiles programs for `test_devices.py`, in its process with eight devices."""

import jax
import numpy as np

import problems
from ssljax import recipes
from ssljax.run import devices, inference, programs


@devices.use()
def output_shapes():
    """Traces each program of each recipe."""
    host = problems.problem(np.random.default_rng(0).random((51, 4), "f"), np.arange(51) % 3)
    data, shapes = devices.place_problem(host), {}
    for method, recipe in recipes.RECIPES.items():
        if "classification" in recipe.tasks:
            learner = devices.place(problems.learner(host, method))
            state = programs.init.eval_shape(learner, np.uint32(0), data)
            programs.advance.eval_shape(learner, state, data, programs.prepare.eval_shape(state), 1)
            programs.end_round.eval_shape(learner, state, data)
            variables = jax.eval_shape(devices.unpack, state.variables)
            outputs = inference.outputs.eval_shape(learner.model, variables, data.scaling, data.x)
            shapes[method] = outputs.shape
    return shapes


@devices.use()
def compiled_programs():
    """The text of programs for 20,011 rows, as each device runs them."""
    host = problems.problem(np.ones((20_011, 5), "f"), np.arange(20_011) % 4 - 1)
    data, texts = devices.place_problem(host), []
    for method in ("temporal_ensembling", "percentile_self_training", "gmm_self_training"):
        learner = devices.place(problems.learner(host, method, "logistic"))
        init = programs.init.lower(learner, np.uint32(0), data).compile()
        state = init(learner, np.uint32(0), data)
        if method == "temporal_ensembling":
            for rows in (data.x, state.method, state.selection.target):
                assert {len(shard.data) for shard in rows.padded.addressable_shards} == {2502}
            step = programs.advance.lower(learner, state, data, programs.prepare(state), 1)
            texts.append(step.compile().as_text())
        texts += [
            init.as_text(),
            programs.end_round.lower(learner, state, data).compile().as_text(),
        ]
    return "\n".join(texts)
