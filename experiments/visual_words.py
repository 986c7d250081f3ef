"""Naive Bayes on visual words, from one labeled image a class.

    python experiments/visual_words.py --data=fashion_mnist --classes=1,8,9

An image becomes a bag of patches, each named by its nearest entry in a k-means dictionary. The
dictionary needs no labels, so the baseline has it too.
"""

import jax
import numpy as np
from absl import flags
from numpy.typing import NDArray

from harness import command, studies
from ssljax.data.dataset import Dataset
from ssljax.hyperparameters import require_choice
from ssljax.job import Job
from ssljax.numerics import kmeans

_CLASSES = flags.DEFINE_list("classes", None, "The classes to tell apart. Default: all.")
_WORDS = 200
_IMAGES = 6000


def patches(images: NDArray, rng: np.random.Generator) -> NDArray:
    """A patch at a random place in each cell of a grid, with mean 0 and length 1, `[N, P, D]`."""
    size = max(images.shape[1] // 4, 3)
    windows = np.lib.stride_tricks.sliding_window_view(images.mean(axis=3), (size, size), (1, 2))
    step = max(size // 2, 1)
    grid = np.indices(np.array(windows.shape[1:3]) // step).reshape(2, 1, -1)
    rows, columns = step * grid + rng.integers(step, size=(2, len(images), grid.shape[2]))
    flat = windows[np.arange(len(images))[:, None], rows, columns].reshape(*rows.shape, -1)
    flat = flat - flat.mean(axis=2, keepdims=True)
    return (flat / (np.linalg.norm(flat, axis=2, keepdims=True) + 1e-6)).astype(np.float32)


def word_counts(dataset: Dataset) -> Dataset:
    rng = np.random.default_rng(0)
    bags = [patches(np.asarray(x), rng) for x in (dataset.x, dataset.x_test)]
    sample = rng.permutation(bags[0].reshape(-1, bags[0].shape[2]))[:50_000]
    words = jax.jit(kmeans.fit, static_argnums=2)(jax.random.key(0), sample, _WORDS)

    @jax.jit
    def count(bag: jax.Array) -> jax.Array:
        # Blank patches are in every image, and naive Bayes would count each as evidence.
        return bag.any(axis=1) @ jax.nn.one_hot(kmeans.nearest(bag, words), _WORDS)

    x, x_test = (np.asarray(jax.lax.map(count, bag)) for bag in bags)
    return studies.of_arrays(x, np.asarray(dataset.y), x_test, np.asarray(dataset.y_test))


def main(values: flags.FlagValues) -> None:
    images = studies.images(values)
    y, y_test = np.asarray(images.y), np.asarray(images.y_test)
    present = np.unique(y).astype(str).tolist()
    classes = _CLASSES.value or present
    for name in classes:
        require_choice(name, present, "class")
    train, test = (np.flatnonzero(np.isin(a.astype(str), classes))[:_IMAGES] for a in (y, y_test))
    counts = word_counts(
        Dataset(images.x[train], y[train], np.asarray(images.x_test)[test], y_test[test])
    )
    job = Job(model="naive_bayes", labels=len(classes))
    studies.compared(values, job, ["self_training", "percentile_self_training", "em"], counts)


if __name__ == "__main__":
    command.run(main, "visual_words", "fashion_mnist")
