"""How much each candidate counts, judged by its probabilities for held-out rows."""

import dataclasses
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import log_softmax, softmax

from ssljax.models.tabular import floored
from ssljax.study import folds

_POWERS = 2.0 ** np.arange(-3, 2.1, 0.5)
_ITERATIONS = 10
_LEAST_WEIGHT = 0.01


@dataclasses.dataclass(frozen=True)
class Weighting:
    """The variables of `models.tabular.Blend`, with an entry for each candidate."""

    weights: NDArray
    powers: NDArray

    @classmethod
    def equal(cls, count: int) -> Self:
        return cls(np.full(count, 1 / count), np.ones(count))

    @classmethod
    def fit(cls, probs: NDArray, y: NDArray) -> Self:
        """Calibrates each of `probs` `[K, M, C]`, then raises the blend's likelihood by EM.

        EM starts from equal weights and stops early, since a few labels cannot pick one winner.
        """
        rows, logs = np.arange(len(y)), np.log(floored(probs))

        def fit_of(power: float) -> NDArray:
            tempered = log_softmax(power * logs, axis=2)
            # One more label, of any class, keeps a faultless candidate from being certain.
            return tempered[:, rows, y].sum(axis=1) + tempered.mean(axis=(1, 2))

        powers = _POWERS[np.argmax([fit_of(power) for power in _POWERS], axis=0)]
        likelihood = softmax(powers[:, None, None] * logs, axis=2)[:, rows, y] + 1e-30
        weights = np.full(len(probs), 1 / len(probs))
        for _ in range(_ITERATIONS):
            weights *= np.mean(likelihood / (weights @ likelihood), axis=1)
        weights *= weights >= _LEAST_WEIGHT
        return cls(weights / weights.sum(), powers)

    def logits(self, probs: NDArray) -> NDArray:
        tempered = softmax(self.powers[:, None, None] * np.log(floored(probs)), axis=2)
        return np.log(np.tensordot(self.weights, tempered, axes=1) + 1e-30)


def held_out_logits(probs: NDArray, y: NDArray, parts: list[NDArray]) -> NDArray:
    """The blend's logits for each fold, with weights from the other folds alone."""
    return folds.crosswise(
        parts, lambda rest, own: Weighting.fit(probs[:, rest], y[rest]).logits(probs[:, own])
    )
