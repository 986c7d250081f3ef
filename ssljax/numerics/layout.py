"""Places a few hundred rows in a plane, so that neighbors stay neighbors."""

import numpy as np
from numpy.typing import NDArray

_NEIGHBORS = 10
# The exaggeration of the attraction in each step. A strong one first lets whole clusters find
# their places, and a mild one keeps them apart.
_EXAGGERATIONS = [8.0] * 40 + [1.5] * 110
_MOMENTUM = 0.8


def tsne(x: NDArray, seed: int) -> NDArray:
    """Lays rows out by t-SNE (van der Maaten and Hinton 2008), in time and memory of order N².

    A row's nearest neighbors all attract it alike, which needs no search for a bandwidth. It is
    in NumPy, since all its steps take less time than JAX would need to compile one.

    Args:
        x: `[N, D]`, with at least two rows.
        seed: Of the noise that parts equal rows.

    Returns:
        Coordinates from 0 to 1, `[N, 2]`.
    """
    count, rng = len(x), np.random.default_rng(seed)
    centered = x - x.mean(axis=0)
    products = (centered @ centered.T).astype(np.float32)
    distances = products.diagonal() - 2 * products
    np.fill_diagonal(distances, np.inf)
    neighbors = min(_NEIGHBORS, count - 1)
    nearest = np.argpartition(distances, neighbors - 1, axis=1)[:, :neighbors]
    affinities = np.zeros((count, count), np.float32)
    np.put_along_axis(affinities, nearest, 1 / (2 * count * neighbors), axis=1)
    affinities += affinities.T

    # Power iteration starts the rows at their principal components.
    places = noise = rng.normal(size=(count, 2)).astype(np.float32)
    for _ in range(10):
        places = np.linalg.qr(products @ places)[0]
    places, velocity = places + 1e-4 * noise, np.zeros_like(noise)
    for exaggeration in _EXAGGERATIONS:
        gradient = _gradient(places, affinities, exaggeration)
        velocity = _MOMENTUM * velocity - count / exaggeration * gradient
        places += velocity
    return (places - places.min(axis=0)) / np.ptp(places, axis=0)


def _gradient(places: NDArray, affinities: NDArray, exaggeration: float) -> NDArray:
    squares, ones = np.sum(places**2, axis=1, keepdims=True), np.ones_like(places[:, :1])
    # One product gives 1 + |a - b|² for every pair.
    kernel = np.hstack([squares + 1, ones, -2 * places]) @ np.hstack([ones, squares, places]).T
    np.reciprocal(kernel, out=kernel)
    np.fill_diagonal(kernel, 0)
    forces = kernel * (-1 / (exaggeration * kernel.sum()))
    forces += affinities
    forces *= kernel
    sums = forces @ np.hstack([ones, places])
    return exaggeration * (sums[:, :1] * places - sums[:, 1:])
