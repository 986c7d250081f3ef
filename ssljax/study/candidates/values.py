"""The candidates for regression. The values that they learn are standardized."""

import functools

from numpy.typing import NDArray

from ssljax.study.candidates import forests, graphs, kernels, linear
from ssljax.study.candidates.member import Candidate, Fit, Member, Settings


def supervised(settings: Settings, seed: int) -> dict[str, Fit]:
    """The regressors that see the labeled rows alone."""

    def kernel_ridge(x: NDArray, y: NDArray, sharpness: float) -> Member:
        return kernels.ridge(x, y[:, None], sharpness, penalty=0.1, seed=seed)

    return {
        "ridge": linear.ridge,
        "extra trees": functools.partial(
            forests.extra_trees_regressor, trees=settings.trees, seed=seed
        ),
        "boosted trees": functools.partial(forests.boosted, trees=settings.trees, seed=seed),
        "kernel ridge, wide": functools.partial(kernel_ridge, sharpness=0.3),
        "kernel ridge, narrow": functools.partial(kernel_ridge, sharpness=2.0),
    }


def semi_supervised(x: NDArray, settings: Settings, seed: int) -> dict[str, Candidate]:
    """The regressors that see all the rows `x`."""
    manifold = graphs.Manifold(x, settings, seed)

    def laplacian(y: NDArray) -> Member:
        return manifold.distill(graphs.laplacian(manifold.graph, y, settings.smoothness)[:, None])

    return {"laplacian": laplacian}
