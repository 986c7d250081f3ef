"""Given labels that are probably wrong.

Several witnesses say what each labeled row is, and none has seen that row's label. They are weighed
together with the share of wrong labels, so that a set without mistakes shows few suspects.
"""

import dataclasses
import math

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, stats
from scipy.special import log_softmax, softmax
from sklearn.metrics.pairwise import euclidean_distances

from ssljax.data.problem import Problem
from ssljax.data.tasks import Classification
from ssljax.study import nearness
from ssljax.study.candidates import graphs, linear
from ssljax.study.judge import Findings

_STRONG_DOUBT, _LEAST_DOUBT = 0.2, 0.05
_FEWEST_LABELS = 10
_BLOCK, _MOST_LABELS = 1000, 10_000
_UNLABELED = 2000
_AXES, _GRAPH_AXES = 256, 40
_SHRINKAGE = 0.3
_WRONG_SHARES = (0.002, 0.4)
# So many labels are taken to be right and wrong before any is seen.
_RIGHT_BEFOREHAND, _WRONG_BEFOREHAND = 10, 0.5


@dataclasses.dataclass(frozen=True)
class Suspects:
    """Labeled rows of a problem, with the likeliest mistake first.

    Attributes:
        rows: Their indices.
        likely: The class, or the value, that each probably has if its label is wrong.
        doubt: The estimated probability that its label is wrong.
    """

    rows: NDArray
    likely: NDArray
    doubt: NDArray


def find(findings: Findings, seed: int, confirmed: NDArray | tuple[int, ...] = ()) -> Suspects:
    """Checks up to 10,000 labels, in blocks. The `confirmed` rows are never suspects."""
    problem, rng = findings.problem, np.random.default_rng([seed, 7])
    labeled = rng.permutation(np.flatnonzero(problem.labeled))
    # The run's own model is a witness only for the labels that were held out, so those go first.
    held = np.isin(labeled, findings.held_out_rows)
    order = np.argsort(~held, kind="stable")[:_MOST_LABELS]
    labeled, held = labeled[order], held[order]
    others = rng.choice(len(problem.y), min(len(problem.y), _UNLABELED), replace=False)

    likely, doubt = problem.y[labeled], np.zeros(len(labeled))
    for block in np.array_split(np.arange(len(labeled)), math.ceil(len(labeled) / _BLOCK)):
        if len(block) >= _FEWEST_LABELS:
            rows = labeled[block]
            around = np.setdiff1d(others, rows)
            x = _features(problem, np.append(rows, around))
            if isinstance(problem.task, Classification):
                classes = problem.task.decide(findings.outputs[around])
                found = _of_classes(findings, rows, held[block], x, classes)
            else:
                found = _of_values(findings, rows, held[block], x[: len(rows)])
            likely[block], doubt[block] = found
    doubt[np.isin(labeled, confirmed)] = 0
    # Where some labels are clearly wrong, as many less likely ones are worth a look too.
    count = min(2 * np.sum(doubt > _STRONG_DOUBT), np.sum(doubt > _LEAST_DOUBT))
    listed = np.argsort(-doubt, kind="stable")[:count]
    return Suspects(labeled[listed], likely[listed], doubt[listed])


def _features(problem: Problem, rows: NDArray) -> NDArray:
    x = nearness.features(problem, rows)
    x = x - x.mean(axis=0)
    return x @ linear.principal_axes(x, _AXES) if x.shape[1] > _AXES else x


def _of_classes(
    findings: Findings, rows: NDArray, held: NDArray, x: NDArray, predicted: NDArray
) -> tuple[NDArray, NDArray]:
    """`x` has the labeled `rows` first, and then others, whose classes are `predicted`."""
    problem, size = findings.problem, len(rows)
    y = problem.y[rows]
    given = np.eye(problem.task.num_outputs)[y]
    centered = given - 1 / given.shape[1]
    witnesses = [
        np.broadcast_to(np.log(given.sum(axis=0) + 1), given.shape),
        8 * _by_kernel(x[:size], centered, sharpness=4.0),
        8 * _by_kernel(x[:size], centered, sharpness=0.5),
        _by_graph(x, given),
        _by_discriminant(x, given, predicted),
    ]
    # Nothing can speak for the only label of a class.
    judged, truth = given.sum(axis=0)[y] > 1, given.copy()
    if judged.any():
        truth[judged] = _posterior(np.stack(witnesses)[:, judged], y[judged])
    if (judged := judged & held).sum() >= _FEWEST_LABELS:
        witnesses.append(log_softmax(findings.unseen_outputs[rows], axis=1).clip(-12))
        truth[judged] = _posterior(np.stack(witnesses)[:, judged], y[judged])
    return (truth - 2 * given).argmax(axis=1), 1 - truth[np.arange(size), y]


def _posterior(witnesses: NDArray, y: NDArray) -> NDArray:
    """The probabilities of each row's true class, `[M, C]`, given its label `y`.

    The true class follows a weighted sum of the `witnesses`' logits, `[K, M, C]`. Some share of the
    labels names another class at random. That share and the weights are the likeliest ones.
    """
    rows, others = np.arange(len(y)), witnesses.shape[2] - 1

    def loss(values: NDArray) -> tuple[float, NDArray]:
        wrong, weights = values[0], values[1:]
        probs = softmax(np.tensordot(weights, witnesses, 1), axis=1)
        own = probs[rows, y]
        seen = (1 - wrong) * own + wrong * (1 - own) / others
        by_wrong = np.sum((own - (1 - own) / others) / seen)
        by_wrong += _RIGHT_BEFOREHAND / (1 - wrong) - _WRONG_BEFOREHAND / wrong
        pulls = witnesses[:, rows, y] - np.sum(witnesses * probs, axis=2)
        by_weights = weights - pulls @ ((1 - wrong - wrong / others) * own / seen)
        prior = _RIGHT_BEFOREHAND * np.log1p(-wrong) + _WRONG_BEFOREHAND * np.log(wrong)
        prior -= weights @ weights / 2
        return -prior - np.log(seen).sum(), np.append(by_wrong, by_weights)

    start = np.append(0.05, np.full(len(witnesses), 1 / len(witnesses)))
    bounds = [_WRONG_SHARES] + [(0, np.inf)] * len(witnesses)
    wrong, *weights = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    logits = np.tensordot(weights, witnesses, 1)
    logits[rows, y] += np.log((1 - wrong) * others / wrong)
    return softmax(logits, axis=1)


def _by_kernel(x: NDArray, targets: NDArray, sharpness: float) -> NDArray:
    """Kernel ridge regression's prediction for each row from the others, in closed form."""
    x = x.astype(float)
    distances = euclidean_distances(x, squared=True) / (2 * x.var(axis=0).sum() or 1)
    inverse = np.linalg.inv(np.exp(-sharpness * distances) + 0.1 * np.eye(len(x)))
    return targets - inverse @ targets / inverse.diagonal()[:, None]


def _by_graph(x: NDArray, given: NDArray) -> NDArray:
    """The other labels that reach each labeled row along a graph of all the rows, as logits."""
    if x.shape[1] > 2 * _GRAPH_AXES:
        x = x @ linear.principal_axes(x, _GRAPH_AXES)
    graph, sources = graphs.build(x, 7, 4.0), np.eye(len(x), len(given), dtype=np.float32)
    reach = graphs.diffuse(graph, sources, alpha=0.9, steps=20)[: len(given)]
    np.fill_diagonal(reach, 0)
    mass = reach @ given
    return np.log(mass / (mass.sum(axis=1, keepdims=True) + 1e-12) + 0.1 / given.shape[1])


def _by_discriminant(x: NDArray, given: NDArray, predicted: NDArray) -> NDArray:
    """How near each labeled row is to the mean of each class's other labels, as logits.

    Distances are in units of the spread within the classes that are `predicted` for the other rows.
    """
    x, rest = np.split(x.astype(float), [len(given)])
    if len(rest) < _FEWEST_LABELS:
        return np.zeros(given.shape)
    member = np.eye(given.shape[1])[predicted]
    residuals = rest - (member.T @ rest / member.sum(axis=0).clip(1)[:, None])[predicted]
    variances, axes = np.linalg.eigh(residuals.T @ residuals / len(rest))
    z = x @ axes / np.sqrt((1 - _SHRINKAGE) * variances + _SHRINKAGE * (variances.mean() or 1))
    counts = given.sum(axis=0) + 0.1
    distances = euclidean_distances(z, given.T @ z / counts[:, None], squared=True)
    # Without the row itself, the mean of its class lies this much further away.
    distances *= (counts / (counts - given)) ** 2
    return log_softmax(np.log(counts - given) - distances / 2, axis=1).clip(-30) / 2


def _of_values(
    findings: Findings, rows: NDArray, held: NDArray, x: NDArray
) -> tuple[NDArray, NDArray]:
    """A right value lies near its prediction, and a wrong one may lie anywhere."""
    problem = findings.problem
    y = problem.y[rows]
    middle, spread = np.median(y), stats.iqr(y) or y.std() or 1.0
    bounded = np.clip(y - middle, -4 * spread, 4 * spread)[:, None]
    likely = middle + _by_kernel(x, bounded, sharpness=0.5)[:, 0]
    # One wild value can mislead either prediction, so a label must be far from both.
    run = problem.task.decide(findings.unseen_outputs[rows])
    likely = np.where(held & (abs(run - y) < abs(likely - y)), run, likely)
    scale = max(1.5 * np.median(abs(y - likely)), 0.01 * spread)
    scale *= 1 + abs(likely - middle) / spread  # Extreme values are harder to predict.
    if_right = stats.t.logpdf(y, df=4, loc=likely, scale=scale)
    if_wrong = stats.cauchy.logpdf(y, loc=middle, scale=spread)
    doubt = np.full(len(y), 0.05)
    for _ in range(30):
        wrong = np.clip(doubt.sum() / (len(y) + _RIGHT_BEFOREHAND), *_WRONG_SHARES)
        doubt = softmax([np.log(wrong) + if_wrong, np.log1p(-wrong) + if_right], axis=0)[0]
    return likely, doubt
