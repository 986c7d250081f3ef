from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from ssljax import models
from ssljax.numerics.embedding import Embedding
from ssljax.types import Data, Scaling

KEY = jax.random.key(0)
X = jax.random.uniform(KEY, (16, 16, 16, 1))
DATA = Data(X, jnp.arange(16) % 3, Scaling(0.0, 1.0), 3)


@pytest.mark.parametrize("name", models.MODELS)
def test_a_row_s_prediction_does_not_depend_on_its_batch(name):
    model = models.MODELS[name]
    variables, predict = jax.jit(model.init)(KEY, DATA), jax.jit(model.predict)
    with jax.default_matmul_precision("highest"):
        alone, within = predict(variables, X[3:4])[0], predict(variables, X)[3]
    np.testing.assert_allclose(alone, within, atol=1e-4)


@pytest.mark.parametrize("name", ["mlp", "paper_cnn", "cnn"])
def test_the_accelerator_path_gives_the_cpu_path_s_gradients_in_float32(name):
    params = jax.jit(models.MODELS[name].init)(KEY, DATA)["params"]

    def gradient(path):
        model = replace(models.MODELS[name], path=path)

        def loss(params):
            logits, _ = model.forward({"params": params}, jax.random.split(KEY, len(X)), X)
            return -jnp.mean(jax.nn.log_softmax(logits)[jnp.arange(len(X)), DATA.labels])

        assert ("bf16" in str(jax.make_jaxpr(loss)(params))) == (path == "accelerator")
        leaves = jax.tree.leaves(jax.jit(jax.grad(loss))(params))
        assert {leaf.dtype for leaf in leaves} == {np.dtype("float32")}
        return np.concatenate([leaf.ravel() for leaf in leaves])

    cpu, accelerator = gradient("cpu"), gradient("accelerator")
    assert cpu @ accelerator > 0.98 * np.linalg.norm(cpu) * np.linalg.norm(accelerator)
    assert np.linalg.norm(accelerator) == pytest.approx(np.linalg.norm(cpu), rel=0.05)


def test_after_calibration_prediction_matches_training_mode():
    model = replace(models.MODELS["cnn"], path="cpu")
    variables = jax.jit(model.calibrate)(jax.jit(model.init)(KEY, DATA), X)
    training, _ = jax.jit(model.forward)(variables, jax.random.split(KEY, len(X)), X)
    np.testing.assert_allclose(jax.jit(model.predict)(variables, X), training, atol=1e-2)


def test_knn_agrees_with_scikit_learn_on_the_labeled_rows():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(80, 4)).astype("f"), rng.integers(-1, 3, 80)
    model = models.NearestNeighbors(Embedding(0))
    variables = model.init(KEY, Data(jnp.array(x), jnp.array(y), Scaling(0.0, 1.0), 3))

    def tie_break(distances):
        return np.broadcast_to(1 + 1e-3 * 0.5 ** np.arange(5), distances.shape).copy()

    expected = KNeighborsClassifier(5, weights=tie_break).fit(x[y >= 0], y[y >= 0]).predict_proba(x)
    np.testing.assert_allclose(jax.nn.softmax(model.predict(variables, x)), expected, atol=1e-5)


def test_a_knn_tie_goes_to_the_nearer_row():
    x, model = jnp.array([[0], [0.1], [1], [1.1]]), models.NearestNeighbors()
    variables = model.init(KEY, Data(x, jnp.array([0, -1, 1, -1]), Scaling(0.0, 1.0), 2))
    assert model.predict(variables, x).argmax(axis=1).tolist() == [0, 0, 1, 1]


def test_the_wide_resnet_has_its_published_size_and_a_gradient_for_every_parameter():
    model, x = models.MODELS["wide_resnet"], jax.random.uniform(KEY, (4, 8, 8, 3))
    variables = jax.jit(model.init)(KEY, Data(x, None, Scaling(0.0, 1.0), 10))
    assert sum(leaf.size for leaf in jax.tree.leaves(variables["params"])) == 1_467_610

    def loss(params):
        return -jax.nn.log_softmax(model.forward({"params": params}, None, x)[0])[:, 0].mean()

    grads = jax.jit(jax.grad(loss))(variables["params"])
    assert all(np.isfinite(g).all() and np.any(g) for g in jax.tree.leaves(jax.device_get(grads)))
