"""From held-out labels to the logit margin above which each class's predictions are trusted."""

import dataclasses
from dataclasses import replace

import jax
import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from ssljax import select
from ssljax.run import devices
from ssljax.run.trust import margins
from ssljax.study import decision, shares

_CONFIDENCE = 0.95
_RARE = 0.5  # Of an equal share.
_FEWEST_COMPILED_ROWS = 4096
_RESAMPLES = 20
_MOST_RESAMPLED_ROWS = 2000


@dataclasses.dataclass(frozen=True)
class Sample:
    """Held-out rows, and the unlabeled rows that they are to vouch for.

    Attributes:
        logits: Of the held-out rows, from models that did not see their labels, `[M, C]`.
        labels: Their classes, `int[M]`.
        weights: How much of an independent row each is, `[M]`.
        unseen: How many sure mistakes to add. A class's only label is never held out, and would be
            wrong if it were.
        pool: The logits of the unlabeled rows, `[N, C]`.
        pool_weight: How much of an independent row each of those is.
        pool_shares: The classes' shares of the pool, if the trainer has estimated them.
    """

    logits: NDArray
    labels: NDArray
    weights: NDArray
    unseen: float
    pool: NDArray
    pool_weight: float
    pool_shares: NDArray | None = None

    def class_weights(self) -> NDArray:
        """Each class's estimated share of the pool over its share of the labels, `[C]`."""
        found = self.pool_shares
        if found is None:
            found = shares.estimate(softmax(self.logits, 1), self.labels, softmax(self.pool, 1))
        return found / shares.of_labels(self.labels, self.logits.shape[1])


def find(sample: Sample, max_error: float, floor: float, seed: int) -> NDArray:
    """Tests the common classes together, and each rare one alone, so that it cannot hide.

    Args:
        sample: The evidence.
        max_error: The largest share of wrong rows to allow.
        floor: No threshold is below this quantile of the held-out margins. At 0, a row is still
            not trusted if it is less sure than every held-out row.
        seed: For the resampling.

    Returns:
        The threshold for each predicted class, `[C]`. It is infinite where no row can be trusted.
    """
    size, predicted = sample.logits.shape[1], sample.logits.argmax(axis=1)
    in_pool = sample.pool.argmax(axis=1)
    ratios = sample.class_weights()
    true_shares = ratios * shares.of_labels(sample.labels, size)
    # A decision rule may give a rare class many rows, and a timid model may give a common one few.
    share = np.minimum(true_shares, shares.of_labels(np.append(predicted, in_pool), size))
    rare = share < _RARE / size
    if decision.is_skewed(true_shares):
        rare = true_shares < true_shares.max()
    # Where one class is common, its mistakes are rows of the others, whose shares are uncertain.
    highest = _highest_ratios(sample, ratios, seed) if np.sum(~rare) == 1 else ratios
    wrong = predicted != sample.labels
    worth = sample.weights * np.where(wrong, highest[sample.labels], ratios[sample.labels])

    tests = []
    for classes in [~rare, *(np.arange(size) == c for c in np.flatnonzero(rare))]:
        # Weighted rows are as noisy as fewer plain ones, and most of the noise is in the mistakes.
        mistaken = highest[~classes] if classes.sum() == 1 else highest
        unit = (1 - max_error) * mistaken.max() + max_error * ratios[classes].max(initial=0)
        weights = classes[predicted] * worth / unit
        if weights.sum() + 1e-6 >= select.labels_needed(max_error):
            tests.append((classes, weights))

    # The first row stands for the unseen classes.
    held_scores = margins(sample.logits)
    scores = np.concatenate([[np.inf], held_scores, margins(sample.pool)])
    held_out, wrong = np.arange(len(scores)) <= len(wrong), np.append(True, wrong)
    thresholds, confidence = np.full(size, np.inf), 1 - (1 - _CONFIDENCE) / max(len(tests), 1)
    for classes, weights in tests:
        every = np.concatenate([[sample.unseen], weights, sample.pool_weight * classes[in_pool]])
        bound = _threshold([scores, held_out, wrong, every], max_error, confidence)
        least = np.quantile(held_scores[weights > 0], floor, method="lower")
        thresholds[classes] = max(bound, 0.999 * least, 0)
    return thresholds


def _threshold(columns: list[NDArray], max_error: float, confidence: float) -> float:
    """Pads the rows with weight 0 to a power of two, so that few sizes are ever compiled."""
    size = max(1 << len(columns[0]).bit_length(), _FEWEST_COMPILED_ROWS)
    scores, held_out, wrong, weights = (np.pad(c, (0, size - len(c))) for c in columns)
    with devices.use(jax.local_devices()[:1]):
        search = jax.jit(select.trust_threshold)
        return float(search(scores, held_out, wrong, max_error, confidence, weights))


def _highest_ratios(sample: Sample, ratios: NDArray, seed: int) -> NDArray:
    """How large each of the class weights might be, by a bootstrap of the held-out rows."""
    if np.ptp(ratios) == 0:
        return ratios
    rng, found = np.random.default_rng([seed, 6]), []
    pool = rng.permutation(sample.pool)[:_MOST_RESAMPLED_ROWS]
    sample = replace(sample, pool=pool, pool_shares=None)
    by_class = [np.flatnonzero(sample.labels == c) for c in np.unique(sample.labels)]
    for _ in range(_RESAMPLES):
        rows = np.concatenate([rng.choice(own, len(own)) for own in by_class])
        resampled = replace(sample, logits=sample.logits[rows], labels=sample.labels[rows])
        found.append(resampled.class_weights())
    return np.maximum(ratios, np.quantile(found, 0.9, axis=0))
