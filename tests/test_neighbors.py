import os
import subprocess
import sys

import jax
import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

from ssljax.numerics import neighbors

X = np.random.default_rng(0).normal(size=(203, 3)).astype("f")
# Of 190 cells, a query reads 24. The last rows are copies, which fill more tiles than it reads.
MANY = np.random.default_rng(1).normal(size=(9001, 5)).astype("f")
COPIES = np.where(np.arange(9001)[:, None] < 4000, MANY, 0)
ON_DEVICES = """
import numpy as np
import problems
from ssljax.numerics import neighbors
from ssljax.run.predictor import Predictor
from ssljax.run.trainer import LearnerTrainer
from pathlib import Path
neighbors.MOST_EXACT_ROWS = 0
truth = np.arange(9001) % 3
x = (8 * np.eye(3)[truth] + np.random.default_rng(0).normal(size=(9001, 3))).astype("f")
problem = problems.problem(x, np.where(np.arange(9001) < 9, truth, -1))
learner = problems.learner(problem, "label_spreading")
LearnerTrainer(learner, seed=0).fit(problem).save(Path("model"))
model = Predictor.load("model")
assert "cells" in model.variables["index"]
assert (model.predict(x + 0.01) == truth).all()
"""


@pytest.fixture
def approximate(monkeypatch):
    monkeypatch.setattr(neighbors, "MOST_EXACT_ROWS", 0)


def true_distances(x, rows, count):
    return NearestNeighbors(n_neighbors=count).fit(rows).kneighbors(x)[0] ** 2


@pytest.mark.parametrize("count", [1, 7, 203])
def test_the_exact_search_finds_scikit_learn_s_neighbors(count):
    distance, index = NearestNeighbors(n_neighbors=count).fit(X).kneighbors(X[:20] + 0.1)
    found = jax.jit(neighbors.nearest, static_argnums=2)(X[:20] + 0.1, X, count)
    np.testing.assert_array_equal(found[0], index)
    np.testing.assert_allclose(found[1], distance**2, rtol=1e-4)


def test_rows_outside_among_only_fill_up():
    among = np.isin(np.arange(203), [5, 202])
    index, distance = jax.jit(neighbors.nearest, static_argnums=2)(X[:1], X, 3, among)
    assert set(index[0, :2].tolist()) == {5, 202}
    assert np.isinf(distance).tolist() == [[False, False, True]]


def test_cells_find_nearly_all_the_neighbors_of_each_row(approximate):
    of_each_row = jax.jit(lambda x: neighbors.of_each_row(x, 6))
    for x in (MANY, COPIES):
        index, distance = map(np.asarray, of_each_row(x))
        np.testing.assert_allclose(distance, ((x[index] - x[:, None]) ** 2).sum(2), atol=1e-5)
        assert np.isclose(distance, true_distances(x, x, 6), atol=1e-5).mean() > 0.98
        assert (np.diff(np.sort(index)) > 0).all()


def test_an_index_gives_only_rows_among_those_asked_for_and_is_exact_for_few(approximate):
    @jax.jit
    def search(rows, among):
        return neighbors.search(rows[:200] + 0.1, rows, 5, among, neighbors.index(rows, among))

    for every, least_recall in ((1, 0.99), (4, 0.99), (5, 1), (1000, 1)):
        among = np.arange(len(MANY)) % every == 0
        index, distance = search(MANY, among)
        expected = true_distances(MANY[:200] + 0.1, MANY[among], 5)
        assert among[index].all()
        assert np.isclose(distance, expected, atol=1e-5).mean() >= least_recall


def test_the_work_for_a_query_hardly_grows_with_the_rows():
    def operations(count):
        x = jax.ShapeDtypeStruct((count, 40), "f")
        cells = jax.eval_shape(neighbors.index, x, np.ones(count, bool))["cells"]
        search = jax.jit(lambda x, cells: neighbors._in_cells(x[:64], cells, 5, 32))
        return search.lower(x, cells).cost_analysis()["flops"]

    assert operations(1_000_000) < 4 * operations(100_000)


def test_a_model_with_cells_trains_on_several_devices_and_is_saved(tmp_path):
    flags = f"{os.environ['XLA_FLAGS']} --xla_force_host_platform_device_count=2"
    environment = os.environ | {"XLA_FLAGS": flags, "PYTHONPATH": os.pathsep.join(sys.path)}
    subprocess.run([sys.executable, "-c", ON_DEVICES], env=environment, cwd=tmp_path, check=True)
