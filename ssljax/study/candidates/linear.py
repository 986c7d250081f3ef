"""The linear candidates: logistic and ridge regression, and Gaussians that share a covariance."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.linear_model import RidgeCV
from sklearn.utils.extmath import randomized_svd

from ssljax.models import tabular
from ssljax.study.candidates import descent
from ssljax.study.candidates.member import Candidate, Fit, Member, one_hot
from ssljax.types import UNLABELED

_SHRINKAGE = 0.3
_MOST_AXES = 100
_KNOT_STEP = 1 / 32
_SLOPE_SCALE = 0.4  # Of a column, beside its ramps.
_SELF_TRAINING_ROUNDS = 4
_SELF_TRAINING_SHARE = 0.3


def classifier(kernel: NDArray, bias: NDArray) -> Member:
    """Logits `x · kernel + bias`. Only the differences between the classes are kept."""
    centered = kernel - kernel.mean(axis=1, keepdims=True)
    return Member.of(tabular.Linear(), kernel=centered, bias=bias - bias.mean())


def logistic(
    x: NDArray,
    targets: NDArray,
    penalty: float = 1.0,
    iterations: int = 100,
    start: Member | None = None,
) -> Member:
    """Minimizes the cross-entropy summed over the rows, plus `penalty · ‖kernel‖² / 2`.

    Args:
        x: `[N, D]`.
        targets: `[N, C]`. A row's sum is its weight.
        penalty: The inverse of scikit-learn's `C`.
        iterations: Of L-BFGS. An early stop is one more regularizer.
        start: An earlier fit to go on from.
    """
    x, targets = x.astype(np.float32, copy=False), targets.astype(np.float32, copy=False)
    weight = targets.sum(axis=1, keepdims=True)

    def loss(values: NDArray) -> tuple[float, NDArray]:
        kernel, logs = values[:-1], x @ values[:-1] + values[-1]
        logs -= logs.max(axis=1, keepdims=True)
        odds = np.exp(logs.clip(-30))
        totals = odds.sum(axis=1, keepdims=True)
        residual = odds * (weight / totals) - targets
        value = np.sum(weight * np.log(totals) - np.einsum("nc,nc->n", targets, logs)[:, None])
        gradient = np.vstack([x.T @ residual + penalty * kernel, residual.sum(axis=0)])
        return float(value + penalty * np.vdot(kernel, kernel) / 2), gradient

    values = np.zeros((x.shape[1] + 1, targets.shape[1]), np.float32)
    if start is not None:
        values = np.vstack([start.variables["kernel"], start.variables["bias"]])
    values = descent.minimize(loss, values, iterations, tolerance=1e-4 * float(weight.sum()))
    return classifier(values[:-1], values[-1])


def additive(x: NDArray, y: NDArray) -> Member:
    """Logistic regression on a broken line for each column, which bends at its quintiles."""
    # Rounding hides the rows that set the knots.
    knots = _KNOT_STEP * np.round(np.quantile(x, np.linspace(0, 1, 6), axis=0) / _KNOT_STEP)
    step, columns = np.nonzero(np.diff(knots, axis=0))
    ends = {"low": knots[step, columns], "high": knots[step + 1, columns]}
    ramps = Member.of(tabular.Additive(), **ends).variables | {"columns": columns.astype(np.int32)}
    scale = np.repeat([_SLOPE_SCALE, 1], [x.shape[1], len(columns)]).astype(np.float32)
    fitted = logistic(scale * tabular.Additive.features(ramps, x), one_hot(y), penalty=3.0)
    kernel = scale[:, None] * fitted.variables["kernel"]
    return Member(tabular.Additive(), ramps | fitted.variables | {"kernel": kernel})


def along_main_axes(x: NDArray, axes: NDArray) -> Candidate:
    """Logistic regression that favors the principal `axes` in which all the rows `x` vary most."""
    variances = (x @ axes).var(axis=0) + 1e-9
    axes = axes * np.sqrt(variances / np.average(variances, weights=variances))
    return lambda y: projected(logistic(x[y >= 0] @ axes, one_hot(y[y >= 0]), penalty=3.0), axes)


def self_trained(x: NDArray, y: NDArray, shares: NDArray) -> Member:
    """Logistic regression that, round after round, labels the surest rows of each class."""
    targets = one_hot(y)
    label_shares = targets.sum(axis=0) / targets.sum()

    def fit(start: Member | None) -> Member:
        rows, counts = targets.any(axis=1), targets.sum(axis=0)
        # Whatever was selected, the classes weigh as they do among the labels.
        weights = label_shares * counts.sum() / counts
        iterations = 10 if start else 30
        return logistic(x[rows], targets[rows] * weights, 3.0, iterations, start)

    member = fit(None)
    for _ in range(_SELF_TRAINING_ROUNDS):
        rest = np.flatnonzero(~targets.any(axis=1))
        logits = member.outputs(x[rest]) + np.log(shares / label_shares)
        second, first = np.partition(logits, -2, axis=1)[:, -2:].T
        order = np.argsort(second - first, kind="stable")
        proposed = logits.argmax(axis=1)[order]
        for label in range(len(shares)):
            rows = rest[order[proposed == label]]
            targets[rows[: int(np.ceil(_SELF_TRAINING_SHARE * len(rows)))], label] = 1
        member = fit(member)
    return member


def ridge(x: NDArray, values: NDArray) -> Member:
    """Least squares, with the penalty that leave-one-out errors favor."""
    fitted = RidgeCV(np.logspace(-3, 3, 13)).fit(x.astype(float), values)
    return Member.of(tabular.Linear(), kernel=fitted.coef_[:, None], bias=[fitted.intercept_])


def discriminant(x: NDArray, y: NDArray) -> Member:
    """Gaussians that share a covariance: what EM finds without the unlabeled rows."""
    (axes, gain, floor), means = _whitening(x, y), _class_means(x, y)
    kernel = (means + (means @ axes.T * (gain**2 - 1)) @ axes) / floor
    return classifier(kernel.T, np.log(np.bincount(y)) - np.sum(kernel * means, axis=1) / 2)


def em(
    z: NDArray, y: NDArray, start: NDArray, shares: NDArray, rounds: int, labels_weight: float
) -> Member:
    """Gaussians that share a covariance, fitted to all the rows by EM (Nigam et al. 2000).

    Args:
        z: The rows, `[N, D]`.
        y: Their classes, or -1.
        start: The first probabilities of the rows, `[N, C]`.
        shares: Of the classes among the unlabeled rows. They are a prior, and are not enforced.
        rounds: How often the Gaussians are fitted.
        labels_weight: The least that the labels weigh, as a share of all the rows. It keeps the
            classes from drifting off to clusters that the labels contradict.
    """
    labeled = y != UNLABELED
    given, rest = one_hot(y)[labeled], z[~labeled]
    weight = max(labels_weight * len(z) / len(given), 1)
    scatter = (rest.T @ rest + weight * z[labeled].T @ z[labeled]).astype(float)
    given_counts, given_sums = weight * given.sum(axis=0), weight * given.T @ z[labeled]
    probs = start[~labeled].astype(np.float32)
    for _ in range(rounds):
        counts = given_counts + probs.sum(axis=0, dtype=float)
        means = (given_sums + probs.T @ rest) / counts[:, None]
        within = (scatter - means.T * counts @ means) / counts.sum()
        # Where the classes do not vary at all, rounding must not decide.
        floor = max(within.trace(), 1e-4 * scatter.trace() / counts.sum(), 1e-20) / len(within)
        covariance = (1 - _SHRINKAGE) * within + _SHRINKAGE * floor * np.eye(len(within))
        kernel = np.linalg.solve(covariance, means.T)
        bias = -np.sum(kernel * means.T, axis=0) / 2
        probs = softmax(classifier(kernel, bias + np.log(shares)).outputs(rest), axis=1)
        probs[probs < 1e-10] = 0  # Denormal numbers are slow.
    return classifier(kernel, bias + np.log(given_counts))


def principal_axes(x: NDArray, count: int) -> NDArray:
    """Up to `count` orthonormal columns along which the rows vary most, `[D, count]`."""
    return randomized_svd(x - x.mean(axis=0), min(count, *x.shape), random_state=0)[2].T


def projected(member: Member, axes: NDArray) -> Member:
    """For rows `x`, a linear `member` that was fitted to `x @ axes`."""
    return Member.of(
        member.model, **member.variables | {"kernel": axes @ member.variables["kernel"]}
    )


def whitened(fit: Fit, x: NDArray, y: NDArray) -> Member:
    """`fit(x, y)`, with distances measured in units of the spread within a class."""
    axes, gain, _ = _whitening(x, y)
    variables = {"axes": axes.astype(np.float32), "gain": gain.astype(np.float32)}
    inner = fit(tabular.Whitened.transform(variables, x), y)
    return Member(tabular.Whitened(inner.model), variables | {"model": inner.variables})


def _class_means(x: NDArray, y: NDArray) -> NDArray:
    return np.stack([x[y == c].mean(axis=0) for c in range(y.max() + 1)])


def _whitening(x: NDArray, y: NDArray) -> tuple[NDArray, NDArray, float]:
    """The axes along which a class varies, the gains that undo that, and the variance left."""
    x, y = x[y != UNLABELED], y[y != UNLABELED]
    residuals = x - _class_means(x, y)[y]
    _, singular, axes = randomized_svd(residuals, min(_MOST_AXES, *x.shape), random_state=0)
    floor = _SHRINKAGE * (float(np.mean(residuals**2)) or 1.0)
    return axes, (1 + (1 - _SHRINKAGE) * singular**2 / len(residuals) / floor) ** -0.5, floor
