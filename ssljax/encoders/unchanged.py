"""The encoder of arrays, which a learner can take as they are."""

import dataclasses

from numpy.typing import NDArray

from ssljax.data.dataset import Features
from ssljax.data.kinds import Kind


@dataclasses.dataclass(frozen=True)
class Unchanged:
    """Passes the rows on, and knows their kind."""

    kind: Kind

    @property
    def unscaled(self) -> NDArray | None:
        return None

    def encode(self, rows: NDArray) -> Features:
        return Features(rows)
