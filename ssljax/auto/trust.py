"""From held-out labels to the threshold of the `trusted` column."""

import math

import jax
import numpy as np
from numpy.typing import NDArray

from ssljax import select
from ssljax.data.split import Split
from ssljax.types import UNLABELED


def calibration_set(
    problem: Split, rows: NDArray, logits: NDArray, seed: int
) -> tuple[NDArray, NDArray]:
    """The logits and the classes of the held-out `rows`, made as like a random sample as can be.

    A class's only label is never held out, and would be wrong if it were: it counts as a sure
    mistake. Labels that `--labels` balanced are thinned to the shares that their classes had.
    """
    labels, size = np.asarray(problem.data.labels), problem.data.num_classes
    counts = np.bincount(labels[labels != UNLABELED], minlength=size)
    lone = np.flatnonzero(counts == 1)
    lone = lone[: math.ceil(len(lone) * len(rows) / max(counts[counts > 1].sum(), 1))]
    logits = np.concatenate([logits, 1e6 * np.eye(size)[lone - 1]])
    classes = np.concatenate([labels[rows], lone])
    rarity = np.bincount(problem.truth[problem.truth != UNLABELED], minlength=size) / counts
    kept = np.random.default_rng([seed, 4]).random(len(classes)) < (rarity / rarity.max())[classes]
    return logits[kept], classes[kept]


def threshold(logits: NDArray, classes: NDArray, unlabeled: NDArray, max_error: float) -> float:
    """The bound on the logit margin, given a calibration set and the `unlabeled` rows' logits."""
    held_out = np.concatenate([classes, np.full(len(unlabeled), UNLABELED)]).astype(np.int32)
    logits = np.concatenate([logits, unlabeled]).astype(np.float32)
    evidence = select.Evidence(np.full_like(held_out, UNLABELED), logits, held_out=held_out)  # type: ignore[arg-type]
    return max(float(_calibrate(select.Trusted(max_error), evidence)), 0)


@jax.jit
def _calibrate(selector: select.Trusted, evidence: select.Evidence) -> jax.Array:
    return selector.init(jax.random.key(0), evidence)
