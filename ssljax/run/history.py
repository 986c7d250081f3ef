"""What a training leaves besides its model. None of it is needed to predict."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

# A line of `metrics.jsonl`.
Record = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class HeldOut:
    """The outputs for some labeled `rows`, from models that were trained without their labels.

    If the outputs are meant for a pool whose classes have other shares than these rows, those
    are the `shares`, `[C]`.
    """

    rows: NDArray
    outputs: NDArray
    shares: NDArray | None = None


@dataclasses.dataclass(frozen=True)
class History:
    """How a training went.

    Attributes:
        records: The lines of `metrics.jsonl`. After a resume, only the first process has the
            earlier ones.
        pseudo_labels: How many rows its rounds have labeled, if it has such rounds.
        samples: The rows that the method generated last, if it generates any.
        held_out: It is there if the training cross-validated itself.
    """

    steps: int = 0
    seconds: float = 0.0
    stop_reason: str | None = None
    resumed_from_step: int = 0
    records: Sequence[Record] = ()
    pseudo_labels: int | None = None
    samples: NDArray | None = None
    held_out: HeldOut | None = None

    @property
    def selected_nothing(self) -> bool:
        """Whether the method has a threshold that no unlabeled row ever passed."""
        shares = [record["selected"] for record in self.records if "selected" in record]
        return self.pseudo_labels == 0 or (bool(shares) and not any(shares))
