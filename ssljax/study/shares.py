"""The share of each class among the unlabeled rows, which need not be its share of the labels.

People label ten rows of each class and leave a pool that is 95 to 5. Each class then looks the
same on both sides, and only the shares differ. This is known as label shift.
"""

import functools

import numpy as np
from numpy.typing import NDArray
from scipy import optimize
from scipy.special import softmax

_LEVEL = 0.02  # How often the test should find a shift where there is none.
_UNSEEN_MISTAKES = 1
_DRAWS = 1000
_LEAST_POWER = 0.01
_MOST_VALUES = 1_000_000  # Of the pool's probabilities. A sample of more says no more.
_ITERATIONS = 200


def estimate(held_out_probs: NDArray, held_out_labels: NDArray, pool_probs: NDArray) -> NDArray:
    """Estimates the share of each class in a pool of unlabeled rows.

    The probabilities are calibrated on the held-out labels, and EM then finds the shares that
    explain the pool's (Saerens, Latinne and Decaestecker 2002; Alexandari, Kundaje and Shrikumar
    2020). Unless the pool differs significantly from the held-out rows, the result is exactly
    `of_labels(held_out_labels, C)`.

    Args:
        held_out_probs: `[M, C]`, for labeled rows, from a model that did not see their labels.
        held_out_labels: Their classes, `int[M]`.
        pool_probs: `[N, C]`, for the unlabeled rows, from the same model or one trained alike.

    Returns:
        Positive shares that sum to 1, `[C]`.

    Example:
        >>> labels = np.repeat([0, 1], 50)
        >>> probs = np.array([[0.99, 0.01], [0.01, 0.99]])
        >>> estimate(probs[labels], labels, probs[np.repeat([0, 1], [900, 100])]).round(1)
        array([0.9, 0.1])
    """
    labels = np.asarray(held_out_labels)
    num_classes = held_out_probs.shape[1]
    start = of_labels(labels, num_classes)
    if not len(labels) or not len(pool_probs):
        return start
    if len(pool_probs) > (most := _MOST_VALUES // num_classes):
        pool_probs = np.random.default_rng(0).choice(pool_probs, most, replace=False)
    held_out_logits, pool_logits = _logs(held_out_probs), _logs(pool_probs)
    power, bias = calibration(held_out_logits, labels, extra_labels=0.5, most_power=20, penalty=0)
    held_out = softmax(power * held_out_logits + bias, axis=1)
    pool = softmax(power * pool_logits + bias, axis=1)
    excess = _excess(held_out, labels, pool)
    if excess <= 1:
        return start
    # The calibration is only as good as its labels. So the labels' shares keep a weight that falls
    # with their number and with the model's accuracy, and no class is explained away.
    error = 1 - held_out[np.arange(len(labels)), labels].mean()
    doubt = min(num_classes * error / len(labels), 0.5)
    shares = start
    for _ in range(_ITERATIONS):
        ratio = shares / start
        found = ratio * ((1 / (pool @ ratio)) @ pool) / len(pool)
        shares = (1 - doubt) * found + doubt * start
    # A shift that only just passes the test is mostly luck, and moves the shares little.
    shares += (start - shares) / excess**2
    return shares / shares.sum()


def correction(logits: NDArray, labels: NDArray, shares: NDArray | None) -> tuple[float, NDArray]:
    """Finds what the logits of a roughly calibrated model need.

    For a pool with other shares, it is sharpened as far as the labels allow, since a timid model
    would never again predict a rare class. Otherwise it takes many labels to change it much.

    Args:
        logits: `[M, C]`, for labeled rows, from a model that did not see their labels.
        labels: Their classes, `int[M]`.
        shares: `[C]`, as from `estimate`, or None if the pool has those of the labels.

    Returns:
        A `power`, and a `bias` `[C]`. The logits for the pool are `power * logits + bias`.
    """
    size = logits.shape[1]
    fit = functools.partial(calibration, logits, labels, extra_labels=0.1, most_power=2.5)
    if shares is None:
        return fit(penalty=max(0.1 * size, 1), stiffness=30)
    power, bias = fit(penalty=0.1 * size)
    return power, bias + np.log(shares / of_labels(labels, size))


def of_labels(labels: NDArray, num_classes: int) -> NDArray:
    """The share of each class among `labels`, `[C]`. An absent class counts as one label."""
    counts = np.bincount(labels, minlength=num_classes).clip(1)
    return counts / counts.sum()


def row_weights(labels: NDArray, shares: NDArray | None) -> NDArray:
    """Weights with a mean of 1, by which the classes of `labels` have these `shares`, if any."""
    if shares is None:
        return np.ones(len(labels))
    weights = (shares / of_labels(labels, len(shares)))[labels]
    return weights / weights.mean()


def _logs(probs: NDArray) -> NDArray:
    """A forest's probabilities can be 0, and a network's can be far too small."""
    return np.log(np.asarray(probs, float) + 1e-3 / probs.shape[1])


def calibration(
    logs: NDArray,
    labels: NDArray,
    extra_labels: float,
    most_power: float,
    penalty: float | None,
    stiffness: float = 0,
) -> tuple[float, NDArray]:
    """The power and the class biases with which `logs` `[M, C]` best predict `labels`.

    The `extra_labels`, which may be of any class, keep a faultless model from being certain.
    The `penalty` on the squared biases keeps many classes with few labels from fitting noise, and
    None keeps them at 0. The `stiffness` keeps the power near 1.
    """
    shares = of_labels(labels, logs.shape[1])
    smoothing = extra_labels / (len(labels) + extra_labels)
    targets = np.tile(smoothing * shares, (len(labels), 1))
    targets[np.arange(len(labels)), labels] += 1 - smoothing
    fixed = (np.bincount(labels, minlength=len(shares)) == 0) | (penalty is None)
    penalty = penalty or 0.0

    # Single precision halves the time with many classes, and would end a small fit too early.
    dtype = np.float32 if logs.size > 100_000 else np.float64
    logs = (logs - logs.max(axis=1, keepdims=True)).astype(dtype)
    target_logs, target_counts = np.sum(targets * logs), targets.sum(axis=0)

    def loss(values: NDArray) -> tuple[float, NDArray]:
        power, bias = values[0], values[1:]
        odds = np.exp((dtype(power) * logs + (bias - bias.max()).astype(dtype)).clip(-60))
        totals = odds.sum(axis=1, dtype=float)
        value = np.sum(np.log(totals) + bias.max()) - power * target_logs - target_counts @ bias
        value += (penalty * bias @ bias + stiffness * np.log(power) ** 2) / 2
        by_power = np.einsum("mc,mc->m", odds, logs) @ (1 / totals) - target_logs
        by_bias = (1 / totals).astype(dtype) @ odds - target_counts + penalty * bias
        return value, np.append(by_power + stiffness * np.log(power) / power, by_bias)

    bounds = [(_LEAST_POWER, most_power)] + [(0, 0) if each else (None, None) for each in fixed]
    first = np.append(1.0, np.zeros(len(shares)))
    best = optimize.minimize(loss, first, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-7).x
    return best[0], best[1:]


def _excess(held_out: NDArray, labels: NDArray, pool: NDArray) -> float:
    """The squared gap between the two sides' mean probabilities, over the most that chance allows.

    Chance is simulated from the spread of the held-out rows within their classes. Unless the labels
    were evidently dealt out class by class, they may be a random sample, and chance set their
    shares too. Those shares then say more of the pool than EM can.
    """
    counts = np.bincount(labels, minlength=held_out.shape[1])
    spare = len(labels) - np.count_nonzero(counts)
    if spare < 2:
        return 0.0
    means = np.zeros((len(counts), len(counts)))
    np.add.at(means, labels, held_out / counts[labels, None])
    dealt = counts.var() < counts.mean() / 4  # Chance would give a variance near the mean.
    residuals = held_out - (means[labels] if dealt else held_out.mean(axis=0))
    centered = pool - pool.mean(axis=0)
    scale = (held_out.mean(axis=0) + pool.mean(axis=0) + 1e-12) ** -0.5
    covariance = residuals.T @ residuals / spare / len(labels)
    # A few faultless labels do not show a faultless model: allow for mistakes that they missed.
    unseen = 2 * _UNSEEN_MISTAKES / len(counts) / len(labels) ** 2
    covariance += unseen * (np.eye(len(counts)) - 1 / len(counts))
    covariance += centered.T @ centered / len(pool) ** 2
    variances = np.linalg.eigvalsh(covariance * np.outer(scale, scale)).clip(0)
    rng = np.random.default_rng(0)
    chance = rng.chisquare(1, (_DRAWS, len(variances))) @ variances
    chance /= rng.chisquare(spare, _DRAWS) / spare  # The spread is itself an estimate.
    gap = np.sum(((held_out.mean(axis=0) - pool.mean(axis=0)) * scale) ** 2)
    return float(gap / max(np.quantile(chance, 1 - _LEVEL), 1e-12))
