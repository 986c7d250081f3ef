import jax
import jax.numpy as jnp
import numpy as np
import pytest

from ssljax.numerics import graph
from ssljax.numerics.embedding import edge_histograms

build = jax.jit(graph.build, static_argnums=1)


def test_an_edge_stands_where_either_end_picks_it():
    dense = build(jnp.array([[0.0], [1], [3], [7]]), 1, 0.0) @ jnp.eye(4)
    assert dense.tolist() == [[0, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 1], [0, 0, 1, 0]]


def test_weights_follow_the_formula_whatever_the_units():
    for unit in (1, 1000):
        dense = build(unit * jnp.array([[0.0], [1], [3]]), 1, 2.0) @ jnp.eye(3)
        np.testing.assert_allclose(dense[1], [np.exp(-2), 0, np.exp(-2 * 4 / 2.5)], rtol=1e-5)


def test_identical_rows_give_finite_weights_and_no_lone_row():
    assert (build(jnp.ones((30, 2)), 4, 4.0).degree >= 4).all()


def test_sixty_thousand_rows_need_no_square_matrix():
    program = build.lower(jax.ShapeDtypeStruct((60_000, 40), "f"), 10, 4.0).compile()
    if jax.default_backend() == "cpu":
        assert program.memory_analysis().temp_size_in_bytes < 60_000**2 / 10
    assert "60000,60000" not in program.as_text()


def test_edge_histograms_see_direction_and_hardly_see_a_small_shift():
    bar = np.zeros((28, 28, 1), "f")
    bar[4:24, 13] = 1
    upright, moved, lying, blank = edge_histograms(
        np.stack([bar, np.roll(bar, 1, axis=1), bar.swapaxes(0, 1), 0 * bar])
    )
    assert upright @ upright == pytest.approx(1)
    assert upright @ moved > 0.9 > 0.3 > upright @ lying
    assert blank.max() < 1e-5
    assert np.isfinite(jax.grad(lambda x: edge_histograms(x).sum())(bar[None])).all()


def test_the_solver_reaches_the_far_end_of_a_long_chain():
    def multiply(u):  # Held at 0 before the first row, and free after the last.
        return 2 * u - jnp.append(0, u[:-1]) - jnp.append(u[1:], u[-1])

    u = graph.solve(multiply, jnp.zeros(3000).at[0].set(1))
    np.testing.assert_allclose(u, 1, atol=0.02)


def test_the_stationary_part_is_damped_on_a_cloud_and_not_on_a_line():
    source = np.zeros((200, 2), "f")
    source[[0, 1, 2, 199], [0, 0, 0, 1]] = 1

    @jax.jit
    def spread(x):
        edges = graph.build(x, 10, 4.0)
        mass = graph.diffuse(edges, 0.99, source)
        return edges @ jnp.eye(200), mass, graph.damp_stationary(edges, 0.99, mass)

    cloud = np.random.default_rng(0).normal(size=(200, 20)).astype("f")
    _, mass, damped = spread(np.linspace(-1, 1, 200, dtype="f")[:, None] * cloud[0])
    np.testing.assert_array_equal(damped, mass)

    w, mass, damped = map(np.asarray, spread(cloud))
    values, vectors = np.linalg.eigh(w / np.sqrt(np.outer(w.sum(0), w.sum(0))))
    before, after = vectors.T @ mass, vectors.T @ damped
    np.testing.assert_allclose(after[:-1], before[:-1], atol=1e-3)
    assert 0.01 < np.ptp(after[-1]) / np.ptp(before[-1]) <= 0.01 / (1 - 0.99 * values[-2])
