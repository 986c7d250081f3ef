"""How much each candidate counts, judged by its outputs for held-out rows.

The results are the variables of `tabular.Blend` or of `tabular.RegressionBlend`.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import optimize

from ssljax.data.metrics import Measure
from ssljax.models.tabular import Blend, RegressionBlend, floored
from ssljax.study import folds, shares

_POWERS = 2.0 ** np.arange(-3, 2.1, 0.5)
_POWER_PENALTY = 0.5
_ITERATIONS_PER_ROOT = 3  # EM takes this many times the square root of the number of labels.
_PLAIN_ITERATIONS = 10
_TILT = 0.3  # Of the log weight, for each standard error by which a candidate trails the best.
_LEAST_WEIGHT = 0.01
_EVENNESS = 0.1

# Finds the blend's own variables from the held-out rows of a mask.
Weigh = Callable[[NDArray], dict[str, NDArray]]
Score = Callable[[NDArray, NDArray], Measure]
Form = type[RegressionBlend]


def for_classes(
    logits: NDArray,
    y: NDArray,
    pool_shares: NDArray | None = None,
    prior: NDArray | None = None,
    score: Score | None = None,
    plain: bool = False,
) -> Weigh:
    """Calibrates each candidate, raises the blend's likelihood by EM, and calibrates the blend.

    EM starts from the `prior` and stops early, since a few labels cannot pick one winner.

    Args:
        logits: Of K candidates for M held-out rows, `[K, M, C]`. Without rows, the prior stands.
        y: The rows' classes, `int[M]`.
        pool_shares: Of the classes among the rows to predict, if they differ from those of `y`.
        prior: How much each candidate counts before any label is seen, `[K]`. Default: all alike.
        score: A metric of some rows' logits and classes. The better candidates start with more.
        plain: Suits a few labels of embeddings. The powers are free, EM takes ten steps, and only
            `pool_shares` calibrate the blend itself.

    Returns:
        What finds the `weights` and the `powers`, both `[K]`, the `sharpness` and the `shift`.
    """
    start, logs = np.ones(len(logits)) if prior is None else prior, floored(logits)
    # For each power, candidate and row: the log probability of its class, and of any class.
    totals = np.stack([np.log(np.exp(float(power) * logs).sum(axis=2)) for power in _POWERS])
    of_label = _POWERS[:, None, None] * logs[:, np.arange(len(y)), y] - totals
    of_any = _POWERS[:, None, None] * logs.mean(axis=2) - totals

    def weigh(rows: NDArray) -> dict[str, NDArray]:
        if not rows.any():
            return {"weights": start / start.sum(), "powers": np.ones(len(logits))}
        # One more label, of any class, keeps a faultless candidate from being certain.
        fits = of_label[..., rows].sum(axis=2) + of_any[..., rows].mean(axis=2)
        penalties = 0 if plain else _POWER_PENALTY * np.log2(_POWERS[:, None]) ** 2
        best = np.argmax(fits - penalties, axis=0)
        likelihood = np.exp(of_label[best, np.arange(len(logits))][:, rows])
        weights = start
        if score:
            weights = start * _tilt([score(own[rows], y[rows]) for own in logs])
        iterations = _PLAIN_ITERATIONS if plain else int(_ITERATIONS_PER_ROOT * np.sqrt(rows.sum()))
        for _ in range(iterations):
            weights = weights * np.mean(likelihood / (weights @ likelihood), axis=1)
        mixing = {"weights": _pruned(weights), "powers": _POWERS[best]}
        if pool_shares is None and plain:
            return mixing
        sharpness, shift = shares.correction(mix(Blend, mixing, logits, rows), y[rows], pool_shares)
        return mixing | {"sharpness": np.array(sharpness), "shift": shift}

    return weigh


def for_values(values: NDArray, y: NDArray) -> dict[str, NDArray]:
    """Finds the weights with the least squared error, drawn a little toward equal ones.

    Args:
        values: Of K candidates for M held-out rows, `[K, M, 1]`. Without rows, all count alike.
        y: The rows' standardized values, `[M]`.

    Returns:
        The `weights` `[K]`, which are not negative and sum to 1.
    """
    errors = values[..., 0] - y
    products = errors @ errors.T
    unit = products.diagonal().min() + 1e-12
    form = products / unit + _EVENNESS * np.eye(len(values))
    # Scaled to sum to 1, the minimizer of `wᵀ form w - 2 Σw` is that of `wᵀ form w`.
    root = np.linalg.cholesky(form + 1e-9 * np.diag(form.diagonal()))
    weights = optimize.nnls(root.T, np.linalg.solve(root, np.ones(len(values))))[0]
    return {"weights": _pruned(weights / weights.sum())}


def held_out(weigh: Weigh, form: Form, outputs: NDArray, parts: list[NDArray]) -> NDArray:
    """The blend's outputs for the rows of each fold, with weights from the other folds alone."""
    if not parts:
        return outputs[0]
    return folds.crosswise(parts, lambda rest, own: mix(form, weigh(rest), outputs, own))


def mix(
    form: Form, mixing: dict[str, NDArray], outputs: NDArray, rows: NDArray | slice = slice(None)
) -> NDArray:
    """The blend's outputs for some `rows`, from all the candidates' `outputs`."""
    return form.mix(of_members(mixing), outputs[mixing["weights"] > 0][:, rows])


def of_members(mixing: dict[str, NDArray]) -> dict[str, NDArray]:
    """The variables of the blend of only those candidates that have a weight."""
    kept = mixing["weights"] > 0
    return {
        name: np.asarray(array[kept] if name in ("weights", "powers") else array, np.float32)
        for name, array in mixing.items()
    }


def _tilt(measures: list[Measure]) -> NDArray:
    """A factor for each candidate's weight, which falls as its score trails the best one."""
    best = max(measures, key=lambda measure: measure.value)
    error = np.hypot(np.linalg.norm(best.influence), best.mistake) / len(best.influence)
    return np.exp(_TILT * (np.array([measure.value for measure in measures]) - best.value) / error)


def _pruned(weights: NDArray) -> NDArray:
    """Drops the candidates that hardly count, which makes the saved model smaller."""
    kept = np.where(weights >= _LEAST_WEIGHT, weights, 0)
    return kept / kept.sum()
