"""Regression: its candidates, their cross-validated blend, and the verdict."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import RidgeCV

from ssljax import augment, hyperparameters, learners, methods, models
from ssljax.data import split
from ssljax.hyperparameters import Value
from ssljax.models.architectures import MLP
from ssljax.run.predictor import Predictor
from ssljax.study import candidates, folds
from ssljax.study.verdict import Verdict
from ssljax.types import UNLABELED, Data, Scaling

_FOLDS = 5

# A fitted candidate is a function from stored rows to standardized values. It must pickle.
Member = Callable[[NDArray], NDArray]
Candidate = Callable[[Data], Member]


class Regression:
    """Fits to rows `x` `[N, D]` and values `y`, which are NaN where unknown.

    Attributes:
        verdict: From cross-validation on the labeled rows.
        weights: The share of each candidate in the prediction.
    """

    def __init__(
        self,
        x: NDArray,
        y: NDArray,
        words: NDArray | None,
        method: str,
        settings: Mapping[str, Value],
        seed: int,
    ) -> None:
        hyperparameters.require_choice(method, ["auto", *_LEARNERS], "method")
        known = ~np.isnan(y)
        self._center, self._spread = y[known].mean(), y[known].std() or 1.0
        values = np.where(known, (y - self._center) / self._spread, 0).astype(np.float32)
        labels = np.where(known, 0, UNLABELED).astype(np.int32)
        data = replace(split.as_data(x, labels, 1, words), values=values[:, None])  # type: ignore[arg-type]
        field, alone = _candidates(method, data, settings, seed)

        few = known.sum() < folds.FEWEST_HELD_OUT
        parts = [] if few else folds.deal(labels, _FOLDS, seed)
        held_out = cache(lambda fit: _held_out(fit, data, parts))

        def table(some: dict[str, Candidate]) -> NDArray:
            return np.column_stack([held_out(fit) for fit in some.values()])

        truth = values[np.concatenate([np.zeros(0, int), *parts])]
        shares = np.full(len(field), 1 / len(field))
        if len(field) > 1 and not few:
            shares = _shares(table(field), truth)
        if known.all():
            self.verdict = Verdict.untested("every row has a label")
        elif few:
            self.verdict = Verdict.untested("there are too few labels to hold some out")
        else:
            theirs, ours = (_squared_errors(table(c), truth, parts) for c in (alone, field))
            gains = (theirs - ours) * self._spread**2
            self.verdict = Verdict.of(gains, "held-out labels", accuracy=False)
        self.weights = {name: float(s) for name, s in zip(field, shares, strict=True) if s > 0}
        self._members = {name: field[name](data) for name in self.weights}

    def predict(self, x: NDArray) -> NDArray:
        blend = sum(self.weights[name] * member(x) for name, member in self._members.items())
        return self._center + self._spread * np.asarray(blend, float)


def _candidates(
    method: str, data: Data, settings: Mapping[str, Value], seed: int
) -> tuple[dict[str, Candidate], dict[str, Candidate]]:
    """Those of the run, and those of its baseline."""
    name = "laplacian" if method == "auto" else method
    learner = hyperparameters.override(_LEARNERS[name](data), settings)
    share = float(np.mean(data.labels != UNLABELED))
    twin = learner.baseline(share)
    ours: dict[str, Candidate] = {name: partial(_compiled, learner, seed)}
    alone: dict[str, Candidate] = {"labels alone": partial(_compiled, twin, seed)}
    if method != "auto":
        return ours, alone
    supervised: dict[str, Candidate] = {
        "ridge": partial(_hosted, RidgeCV(np.logspace(-3, 3, 13))),
        "extra trees": partial(_hosted, ExtraTreesRegressor(50, random_state=seed)),
    }
    return (supervised, supervised) if share == 1 else (supervised | ours, supervised | alone)


def _laplacian(data: Data) -> learners.Learner:
    embedding = candidates.graph_embedding(data.x)
    return learners.Laplacian(models.NeighborMean(embedding, by_distance=True))


def _pi(data: Data) -> learners.Learner:
    consistent = methods.PiRegression(augment.FeatureNoise(noise=0.1, masking=0.0))
    return learners.Gradient(models.Network("mlp", MLP), consistent, 1000, 32, 96, 1e-3, 0.05)


_LEARNERS = {"laplacian": _laplacian, "pi": _pi}


def _hosted(regressor: Any, data: Data) -> Member:
    rows = data.labels != UNLABELED
    x, values = np.asarray(data.scaling(data.x[rows])), np.asarray(data.values)[rows, 0]
    return partial(_hosted_values, clone(regressor).fit(x, values), data.scaling)


def _hosted_values(fitted: Any, scaling: Scaling, x: NDArray) -> NDArray:
    return fitted.predict(np.asarray(scaling(x)))


def _compiled(learner: learners.Learner, seed: int, data: Data) -> Member:
    return partial(_compiled_values, candidates.trained(learner, data, seed))


def _compiled_values(predictor: Predictor, x: NDArray) -> NDArray:
    return predictor.outputs(x)[:, 0]


def _held_out(fit: Candidate, data: Data, parts: list[NDArray]) -> NDArray:
    def without(rows: NDArray) -> Data:
        labels = folds.hidden(np.asarray(data.labels), rows)
        return replace(data, labels=labels, values=data.values * (labels != UNLABELED)[:, None])  # type: ignore[arg-type]

    return np.concatenate([fit(without(rows))(np.asarray(data.x)[rows]) for rows in parts])


def _shares(predictions: NDArray, truth: NDArray) -> NDArray:
    """Non-negative least squares, scaled to sum to 1."""
    shares = optimize.nnls(predictions, truth)[0]
    return shares / shares.sum() if shares.any() else np.full(len(shares), 1 / len(shares))


def _squared_errors(predictions: NDArray, truth: NDArray, parts: list[NDArray]) -> NDArray:
    """Of the blend, with each fold's shares found on the other folds."""
    blend = folds.crosswise(
        parts, lambda rest, own: predictions[own] @ _shares(predictions[rest], truth[rest])
    )
    return (blend - truth) ** 2
