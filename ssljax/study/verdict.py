"""Did the unlabeled data help? The run against its baseline, row by row."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import stats

_OPENINGS = {
    "helped": "The unlabeled data helped",
    "hurt": "The unlabeled data hurt",
    "inconclusive": "This run cannot tell whether the unlabeled data helped",
}


class Verdict(str):
    """The word `helped`, `hurt` or `inconclusive`, with its evidence.

    It speaks of these two models. Another seed trains other models, on other labeled rows.

    Attributes:
        sentence: The same for a reader.
        difference: The gain in accuracy, as a fraction, or the fall in mean squared error.
        interval: Its two-sided 95% interval. Both are None if nothing was compared.
        rows: How many were compared.
    """

    sentence: str
    difference: float | None = None
    interval: tuple[float, float] | None = None
    rows: int = 0

    @classmethod
    def untested(cls, reason: str) -> Self:
        verdict = cls("inconclusive")
        verdict.sentence = f"{_OPENINGS[verdict]}: {reason}."
        return verdict

    @classmethod
    def of(cls, gains: NDArray, where: str, accuracy: bool = True) -> Self:
        """From what the run gains on each of some rows, which `where` names.

        It is a t interval with two more rows, a typical gain and a typical loss. For accuracy that
        is the adjustment of Bonett and Price (2012), without which a few rows would seem enough.
        """
        unit = 1 if accuracy else np.sqrt(np.mean(gains**2))
        padded = np.append(gains, [unit, -unit])
        reach = stats.t.ppf(0.975, len(padded) - 1) * stats.sem(padded)
        low, high = padded.mean() - reach, padded.mean() + reach
        verdict = cls("helped" if low > 0 else "hurt" if high < 0 else "inconclusive")
        verdict.difference, verdict.rows = float(gains.mean()), len(gains)
        verdict.interval = float(min(low, gains.mean())), float(max(high, gains.mean()))
        figures = np.array([verdict.difference, *verdict.interval])
        change = (
            "accuracy changed by {:+.2f} points (95% interval {:+.2f} to {:+.2f})".format(
                *100 * figures
            )
            if accuracy
            else "the squared error fell by {:.3g} (95% interval {:.3g} to {:.3g})".format(*figures)
        )
        verdict.sentence = f"{_OPENINGS[verdict]}: on {len(gains):,} {where}, {change}."
        return verdict

    def as_json(self) -> dict[str, Any]:
        evidence = {name: getattr(self, name) for name in ("sentence", "difference", "rows")}
        evidence["interval"] = self.interval and list(self.interval)
        return {"verdict": str(self)} | {f"verdict_{name}": v for name, v in evidence.items()}
