"""Small data sets and problems from arrays, by the pipeline's own stages."""

import numpy as np

from ssljax import encoders, recipes
from ssljax.data import arrays, split


def dataset(*content):
    """From `x`, `y`, and optionally `x_test` and `y_test`."""
    return encoders.encode(arrays.read(arrays.Arrays(*map(np.asarray, content))), "none")


def problem(*content, seed=0, **options):
    return split.split(dataset(*content), seed, **options)


def learner(problem, method="auto", model=None, preset="default", **choices):
    return recipes.build(problem, recipes.Choices(method, model, preset, **choices))
