"""Regression: its candidates, their cross-validated blend, and the verdict."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy import optimize
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import RidgeCV

from ssljax import augment, hyperparameters, learners, methods, models
from ssljax.auto import folds
from ssljax.auto.verdict import Verdict
from ssljax.data import split
from ssljax.embedding import Embedding
from ssljax.hyperparameters import Value
from ssljax.run import devices, loop
from ssljax.run.predictor import Predictor
from ssljax.types import UNLABELED, Data

METHODS = ("auto", "laplacian", "pi")
_FOLDS = 5
_FEWEST_LABELS = 10


class _Member:
    """A fitted candidate, as a function from stored rows to standardized values."""

    def __init__(self, fitted: object, data: Data) -> None:
        self._fitted, self._scaling = fitted, data.scaling

    def __call__(self, x: NDArray) -> NDArray:
        if isinstance(self._fitted, Predictor):
            return self._fitted.outputs(x)[:, 0]
        return self._fitted.predict(np.asarray(self._scaling(x)))  # type: ignore[attr-defined]


Candidate = Callable[[Data], _Member]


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
        unscaled: NDArray | None,
        method: str,
        settings: Mapping[str, Value],
        seed: int,
    ) -> None:
        hyperparameters.require_choice(method, METHODS, "method")
        known = ~np.isnan(y)
        self._center, self._spread = y[known].mean(), y[known].std() or 1.0
        values = np.where(known, (y - self._center) / self._spread, 0).astype(np.float32)
        labels = np.where(known, 0, UNLABELED).astype(np.int32)
        data = replace(split.as_data(x, labels, 1, unscaled), values=values[:, None])  # type: ignore[arg-type]
        field, alone = _candidates(method, data, settings, seed)

        parts = folds.deal(labels, _FOLDS, seed) if known.sum() >= _FEWEST_LABELS else []
        self.verdict = Verdict.untested("there are too few labels to hold some out")
        shares = np.full(len(field), 1 / len(field))
        if parts:
            truth = values[np.concatenate(parts)]
            fold = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
            held = {name: _held_out(fit, data, parts) for name, fit in (field | alone).items()}
            ours, theirs = (np.column_stack([held[name] for name in c]) for c in (field, alone))
            gains = _squared_errors(theirs, truth, fold) - _squared_errors(ours, truth, fold)
            self.verdict = Verdict.of(gains * self._spread**2, "held-out labels", accuracy=False)
            shares = _shares(ours, truth)
        if known.all():
            self.verdict = Verdict.untested("every row has a label")
        self.weights = {name: float(s) for name, s in zip(field, shares, strict=True) if s > 0}
        self._members = {name: field[name](data) for name in self.weights}

    def predict(self, x: NDArray) -> NDArray:
        blend = sum(self.weights[name] * member(x) for name, member in self._members.items())
        return self._center + self._spread * np.asarray(blend, float)


def _candidates(
    method: str, data: Data, settings: Mapping[str, Value], seed: int
) -> tuple[dict[str, Candidate], dict[str, Candidate]]:
    """Those of the run, and those of its baseline."""
    model = models.NeighborMean(Embedding(40 if data.x.shape[1] > 64 else 0), by_distance=True)
    learner: learners.Learner = learners.Laplacian(model)
    if method == "pi":
        network = replace(models.MODELS["mlp"], dropout=0.0)  # type: ignore[type-var]
        consistent = methods.PiRegression(augment.FeatureNoise(noise=0.1, masking=0.0))
        learner = learners.Gradient(network, consistent, 1000, 32, 96, 1e-3, 0.05)  # type: ignore[arg-type]
    learner = hyperparameters.override(learner, settings)
    share = float(np.mean(data.labels != UNLABELED))
    name, twin = "pi" if method == "pi" else "laplacian", learner.baseline(share)
    ours, alone = {name: _compiled(learner, seed)}, {"labels alone": _compiled(twin, seed)}
    if method != "auto":
        return ours, alone
    supervised = {
        "ridge": _hosted(lambda: RidgeCV(np.logspace(-3, 3, 13))),
        "extra trees": _hosted(lambda: ExtraTreesRegressor(50, random_state=seed)),
    }
    return (supervised, supervised) if share == 1 else (supervised | ours, supervised | alone)


def _hosted(make: Callable) -> Candidate:
    def fit(data: Data) -> _Member:
        rows = data.labels != UNLABELED
        x, values = np.asarray(data.scaling(data.x[rows])), np.asarray(data.values)[rows, 0]
        return _Member(make().fit(x, values), data)

    return fit


def _compiled(learner: learners.Learner, seed: int) -> Candidate:
    def fit(data: Data) -> _Member:
        variables = devices.to_host(loop.train(learner, data, seed)[0].variables)
        return _Member(
            Predictor(learner.model, variables, data.scaling, data.x.shape[1:], []), data
        )

    return fit


def _held_out(fit: Candidate, data: Data, parts: list[NDArray]) -> NDArray:
    def without(rows: NDArray) -> Data:
        labels = folds.hidden(np.asarray(data.labels), rows)
        return replace(data, labels=labels, values=data.values * (labels != UNLABELED)[:, None])  # type: ignore[arg-type]

    return np.concatenate([fit(without(rows))(np.asarray(data.x)[rows]) for rows in parts])


def _shares(predictions: NDArray, truth: NDArray) -> NDArray:
    """Non-negative least squares, scaled to sum to 1."""
    shares = optimize.nnls(predictions, truth)[0]
    return shares / shares.sum() if shares.any() else np.full(len(shares), 1 / len(shares))


def _squared_errors(predictions: NDArray, truth: NDArray, fold: NDArray) -> NDArray:
    """Of the blend, with each fold's shares found on the other folds."""
    blend = np.zeros(len(truth))
    for inside in (fold == number for number in np.unique(fold)):
        blend[inside] = predictions[inside] @ _shares(predictions[~inside], truth[~inside])
    return (blend - truth) ** 2
