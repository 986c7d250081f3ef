"""How much each candidate counts, judged by its outputs for held-out rows.

The results are the variables of `tabular.Blend` or of `tabular.RegressionBlend`.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import optimize

from ssljax.models.tabular import Blend, RegressionBlend, tempered
from ssljax.study import folds, shares

_POWERS = 2.0 ** np.arange(-3, 2.1, 0.5)
_ITERATIONS = 10
_LEAST_WEIGHT = 0.01
_EVENNESS = 0.1

Weigh = Callable[[NDArray, NDArray], dict[str, NDArray]]
Form = type[RegressionBlend]


def for_classes(
    logits: NDArray, y: NDArray, pool_shares: NDArray | None = None, prior: NDArray | None = None
) -> dict[str, NDArray]:
    """Calibrates each candidate, and then raises the blend's likelihood by EM.

    EM starts from the `prior` and stops early, since a few labels cannot pick one winner.

    Args:
        logits: Of K candidates for M held-out rows, `[K, M, C]`. Without rows, the prior stands.
        y: The rows' classes, `int[M]`.
        pool_shares: Of the classes among the rows to predict, if they differ from those of `y`.
        prior: How much each candidate counts before any label is seen, `[K]`. Default: all alike.

    Returns:
        The `weights` and the `powers`, both `[K]`. `pool_shares` add a `sharpness` and a `shift`.
    """
    prior = np.ones(len(logits)) if prior is None else prior
    rows, weights = np.arange(len(y)), prior / prior.sum()
    if not len(y):
        return {"weights": weights, "powers": np.ones(len(logits))}

    def fit_of(power: float) -> NDArray:
        logs = np.log(tempered(logits, power))
        # One more label, of any class, keeps a faultless candidate from being certain.
        return logs[:, rows, y].sum(axis=1) + logs.mean(axis=(1, 2))

    powers = _POWERS[np.argmax([fit_of(power) for power in _POWERS], axis=0)]
    likelihood = tempered(logits, powers[:, None, None])[:, rows, y]
    for _ in range(_ITERATIONS):
        weights *= np.mean(likelihood / (weights @ likelihood), axis=1)
    mixing = {"weights": _pruned(weights), "powers": powers}
    if pool_shares is None:
        return mixing
    sharpness, shift = shares.correction(Blend.mix(mixing, logits), y, pool_shares)
    return mixing | {"sharpness": np.array(sharpness), "shift": shift}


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


def held_out(
    weigh: Weigh, form: Form, outputs: NDArray, y: NDArray, parts: list[NDArray]
) -> NDArray:
    """The blend's outputs for the rows of each fold, with weights from the other folds alone."""
    if not parts:
        return outputs[0]
    return folds.crosswise(
        parts, lambda rest, own: form.mix(weigh(outputs[:, rest], y[rest]), outputs[:, own])
    )


def _pruned(weights: NDArray) -> NDArray:
    """Drops the candidates that hardly count, which makes the saved model smaller."""
    kept = np.where(weights >= _LEAST_WEIGHT, weights, 0)
    return kept / kept.sum()
