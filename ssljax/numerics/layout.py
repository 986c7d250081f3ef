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
    own = np.repeat(np.arange(count), neighbors)
    links = np.hstack([[own, nearest.ravel()], [nearest.ravel(), own]])

    # Power iteration starts the rows at their principal components.
    places = noise = rng.normal(size=(count, 2)).astype(np.float32)
    for _ in range(10):
        places = np.linalg.qr(products @ places)[0]
    places, velocity = places + 1e-4 * noise, np.zeros_like(noise)
    for exaggeration in _EXAGGERATIONS:
        force = _force(places, links, exaggeration, kernel=products)
        velocity = _MOMENTUM * velocity + count * force
        places += velocity
    return (places - places.min(axis=0)) / np.ptp(places, axis=0)


def _force(places: NDArray, links: NDArray, exaggeration: float, kernel: NDArray) -> NDArray:
    """The direction in which t-SNE's loss falls. It overwrites `kernel`, `[N, N]`, to save time."""
    squares, ones = np.sum(places**2, axis=1, keepdims=True), np.ones_like(places[:, :1])
    # One product gives 1 + |a - b|² for every pair.
    left, right = np.hstack([squares + 1, ones, -2 * places]), np.hstack([ones, squares, places])
    np.reciprocal(np.matmul(left, right.T, out=kernel), out=kernel)
    np.fill_diagonal(kernel, 0)
    own, other = links
    pulls = kernel[own, other] / len(own)
    attraction = [np.bincount(own, pulls * (axis[other] - axis[own])) for axis in places.T]
    total = np.sum(kernel @ ones)
    sums = np.square(kernel, out=kernel) @ np.hstack([ones, places])
    repulsion = (sums[:, :1] * places - sums[:, 1:]) / total
    return np.transpose(attraction) + repulsion / exaggeration
