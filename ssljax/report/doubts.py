"""What `predict` says of rows that are unlike the labeled ones. It needs nothing of the study."""

from collections.abc import Mapping

from numpy.typing import NDArray

from ssljax.data.tasks import Classification, Task


def describe(found: Mapping[str, NDArray], task: Task) -> list[str]:
    """A sentence for each of the doubts that a `Predictor` has `found`."""
    outcome = "not trusted" if isinstance(task, Classification) else "the interval may not hold"
    return [
        f"{sentence} ({rows.sum():,} of {len(rows):,} rows: {outcome})."
        for sentence, rows in found.items()
    ]
