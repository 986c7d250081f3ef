"""Did the unlabeled data help? The run against its baseline, row by row."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from ssljax.data.metrics import TITLES, Measure

_OPENINGS = {
    "helped": "The unlabeled data helped",
    "hurt": "The unlabeled data hurt",
    "inconclusive": "This run cannot tell whether the unlabeled data helped",
}
_UNSEEN_ROW = 3  # How much larger than any in the sample an unseen squared error is taken to be.


class Verdict(str):
    """The word `helped`, `hurt` or `inconclusive`, with its evidence.

    It speaks of these two models. Another seed trains other models, on other labeled rows.

    Attributes:
        sentence: The same for a reader.
        difference: The gain in the metric, as a fraction, or the fall in root mean squared error.
        interval: Its two-sided 95% interval. Both are None if nothing was compared.
        rows: How many were compared. A group of rows counts once.

    Example:
        >>> clf.verdict_ == "helped", clf.verdict_.interval
    """

    sentence: str
    difference: float | None = None
    interval: tuple[float, float] | None = None
    rows: int = 0

    @classmethod
    def untested(cls, reason: str) -> Self:
        """The verdict of a run that compared nothing, for this reason."""
        verdict = cls("inconclusive")
        verdict.sentence = f"{_OPENINGS[verdict]}: {reason}."
        return verdict

    @classmethod
    def of(
        cls, run: Measure, baseline: Measure, metric: str, where: str, groups: NDArray | None = None
    ) -> Self:
        """Compares two classifiers.

        It is a t interval of the rows' influences with two more rows, one gained and one lost. That
        is the adjustment of Bonett and Price (2012), without which a few rows would seem enough.

        Args:
            run, baseline: Their metric on the same rows.
            metric: Its name.
            where: What the sentence calls the rows.
            groups: Rows that share one count once, `int[N]`.
        """
        gain, step = run.value - baseline.value, max(run.mistake, baseline.mistake)
        each = _by_group(gain + run.influence - baseline.influence, groups)
        figures = _with_interval(gain, *_t_interval(np.append(each, [step, -step])))
        change = "{} changed by {:+.2f} points (95% interval {:+.2f} to {:+.2f})"
        change = change.format(TITLES[metric], *100 * figures)
        return cls._stating(figures, change, where, len(each), len(run.influence))

    @classmethod
    def of_errors(
        cls, run: NDArray, baseline: NDArray, where: str, groups: NDArray | None = None
    ) -> Self:
        """Compares two regressors.

        Squared errors are skewed: a small sample tends to lack the few rows that decide their mean.
        So each end of the t interval allows for one more row, which goes badly the other way.

        Args:
            run: Its squared errors, `[N]`.
            baseline: The baseline's.
            where: What the sentence calls the rows.
            groups: Rows that share one count once, `int[N]`.
        """
        each = _by_group(baseline - run, groups)
        loss, gain = (_UNSEEN_ROW * min(abs(each).max(), e.max()) for e in (run, baseline))
        low, high = _t_interval(np.append(each, -loss))[0], _t_interval(np.append(each, gain))[1]
        before = np.sqrt(baseline.mean())
        after = np.sqrt(np.maximum(baseline.mean() - _with_interval(each.mean(), low, high), 0))
        change = (
            f"the root mean squared error is {readable(after[0])} (95% interval "
            f"{readable(after[2])} to {readable(after[1])}), against {readable(before)} from the "
            "labels alone"
        )
        return cls._stating(before - after, change, where, len(each), len(run))

    def as_json(self) -> dict[str, Any]:
        """Its entries in `result.json`."""
        evidence = {name: getattr(self, name) for name in ("sentence", "difference", "rows")}
        evidence["interval"] = self.interval and list(self.interval)
        return {"verdict": str(self)} | {f"verdict_{name}": v for name, v in evidence.items()}

    @classmethod
    def _stating(cls, figures: NDArray, change: str, where: str, groups: int, rows: int) -> Self:
        difference, low, high = figures.tolist()
        verdict = cls("helped" if low > 0 else "hurt" if high < 0 else "inconclusive")
        verdict.difference, verdict.interval, verdict.rows = difference, (low, high), groups
        if groups < rows:
            where += f" that count as {groups:,}"
        verdict.sentence = f"{_OPENINGS[verdict]}: on {rows:,} {where}, {change}."
        return verdict


def readable(value: float) -> str:
    """A positive number to four digits, without an exponent.

    Example:
        >>> readable(227_345_678.9), readable(0.000123456)
        ('227,300,000', '0.0001235')
    """
    if value >= 1000:
        return f"{float(f'{value:.4g}'):,.0f}"
    return np.format_float_positional(value, precision=4, fractional=False, trim="-")


def _by_group(gains: NDArray, groups: NDArray | None) -> NDArray:
    """A value for each group, such that their mean is that of the rows, and varies as it does."""
    if groups is None:
        return gains
    group = np.unique(groups, return_inverse=True)[1]
    excess = np.bincount(group, gains - gains.mean())
    return gains.mean() + excess * len(excess) / len(gains)


def _t_interval(values: NDArray) -> tuple[float, float]:
    reach = special.stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / np.sqrt(len(values))
    return values.mean() - reach, values.mean() + reach


def _with_interval(mean: float, low: float, high: float) -> NDArray:
    """The added rows must not move the interval off the mean."""
    return np.array([mean, min(low, mean), max(high, mean)])
