"""Coordinates in which rows that lie near each other are alike, for any kind of data."""

import jax
import numpy as np
from numpy.typing import NDArray

from ssljax.data.problem import Problem
from ssljax.numerics.embedding import edge_histograms


def features(problem: Problem, rows: NDArray) -> NDArray:
    """These rows as vectors, `[M, D]`. An image is described by its edges, not by its pixels."""
    x = problem.scaled(rows)
    return np.asarray(jax.jit(edge_histograms)(x) if problem.kind.is_grid else x, np.float32)
