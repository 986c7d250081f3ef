"""What only an accelerator runs by default, run or lowered on a CPU."""

from dataclasses import replace

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import problems
from ssljax import methods, models
from ssljax.run import devices, loop, programs
from ssljax.run.checkpoints import Checkpoints
from ssljax.types import InputError


@pytest.fixture(scope="module")
def problem(blobs):
    return problems.problem(*blobs(50), labels=9)


@pytest.fixture(scope="module")
def learner(problem):
    settings = {"labeled_batch": 2, "unlabeled_batch": 8}
    return problems.learner(problem, "pseudo_label", "logistic", steps=12, settings=settings)


def kernel_after(learner, problem, **options):
    with devices.use():
        state, _ = loop.train(learner, problem, 0, **options)
        return devices.to_host(state.variables)["params"]["logits"]["kernel"]


def test_blocks_take_the_same_steps_also_from_a_checkpoint_inside_one(
    learner, problem, tmp_path, monkeypatch
):
    class Interrupting(Checkpoints):
        def save(self, step, *content):
            if step == 5:
                super().save(step, *content)
                raise KeyboardInterrupt

    expected, records = kernel_after(learner, problem), []
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "CHECKPOINT_SECONDS", 0)
        kernel_after(learner, problem, checkpoints=Interrupting(tmp_path))
    monkeypatch.setattr(programs, "block_steps", lambda count: 4)
    hooks = loop.Hooks(on_record=records.append)
    resumed = kernel_after(learner, problem, checkpoints=Checkpoints(tmp_path), hooks=hooks)
    assert [record["step"] for record in records if "loss" in record] == [8, 12]
    np.testing.assert_allclose(resumed, expected, rtol=1e-5)


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_the_photo_recipe_lowers_in_bfloat16_and_calls_nothing_on_the_host(platform):
    x = np.random.default_rng(0).integers(256, size=(20, 32, 32, 3), dtype=np.uint8)
    problem = problems.problem(x, np.arange(20) % 2, labels=4)
    learner = problems.learner(problem, model="photo_cnn", settings={"path": "accelerator"})
    with devices.use():
        learner, data = devices.place(learner), devices.place_problem(problem)
        state = programs.init.eval_shape(learner, np.uint32(0), data)
        sampler = programs.prepare.eval_shape(state)
        traced = programs.advance.trace(learner, state, data, sampler, np.int32(100), 100)
        lines = traced.lower(lowering_platforms=(platform,)).as_text().splitlines()
    convolutions = [line for line in lines if "stablehlo.convolution" in line]
    # Two passes forward and one back, which takes no gradient of the images.
    assert len(convolutions) == 2 * 6 + 2 * 6 - 1
    assert all(line.endswith("xbf16>") for line in convolutions)
    assert not [line for line in lines if "custom_call" in line or "stablehlo.send" in line]


@pytest.mark.parametrize(("path", "dtype"), [("cpu", "float32"), ("accelerator", "bfloat16")])
def test_a_user_s_module_trains_in_its_path_s_type_with_float32_gradients(problem, path, dtype):
    seen = []

    class Module(nn.Module):
        @nn.compact
        def __call__(self, x, train):
            x = nn.BatchNorm(use_running_average=not train)(nn.Dense(4)(x))
            seen.append(x.dtype)
            return nn.Dense(3)(x)

    model, key = models.OwnNetwork(architecture=Module(), path=path), jax.random.key(0)
    variables = jax.eval_shape(model.init, key, problem.data)

    def loss(variables):
        return model.forward(variables, jax.random.split(key, 5), jnp.ones((5, 6)))[0].sum()

    gradients = jax.eval_shape(jax.grad(loss), variables)
    assert seen[-1] == dtype
    assert {leaf.dtype for leaf in jax.tree.leaves(gradients)} == {np.dtype("float32")}


def test_running_out_of_memory_names_the_setting_to_lower(learner, problem, monkeypatch):
    def exhausted(*arguments):
        raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory allocating 1 TiB.")

    monkeypatch.setattr(programs, "advance", exhausted)
    with pytest.raises(InputError, match=r"too little memory.*\{'unlabeled_batch': 2\}"):
        kernel_after(learner, problem)


def test_a_gpu_that_jax_does_not_use_is_pointed_out(tmp_path, monkeypatch):
    monkeypatch.setattr(devices, "DEVICE_FILES", tmp_path)
    monkeypatch.setattr(jax, "default_backend", lambda: "cpu")
    monkeypatch.setattr(type(jax.config), "values", {"jax_platforms": None})
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert devices.unused_gpu_note() is None
    (tmp_path / "nvidia0").touch()
    assert 'pip install -U "jax[cuda13]"' in devices.unused_gpu_note()
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert devices.unused_gpu_note() is None


def test_the_moving_average_is_what_predicts(learner, problem):
    learner = replace(learner, method=methods.Supervised(learner.method.augment), ema=0.3)
    with devices.use():
        placed, data = devices.place(learner), devices.place_problem(problem)
        state = programs.init(placed, np.uint32(0), data)
        expected, sampler = np.array(state.average["logits"]["kernel"]), programs.prepare(state)
        for decay in [1 / 10, 2 / 11, 3 / 12, *[0.3] * 9]:
            state, _ = programs.advance(placed, state, data, sampler, np.int32(1), 1)
            kernel = np.array(state.variables["params"]["logits"]["kernel"])
            expected = decay * expected + (1 - decay) * kernel
    np.testing.assert_allclose(kernel_after(learner, problem), expected, rtol=1e-5)
    assert not np.allclose(kernel, expected, rtol=1e-5)
