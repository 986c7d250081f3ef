"""The column `check` of the files that a person fills in.

Each line carries all that a later run must know of it, so a file may be sorted, cut, merged, moved
and saved by any spreadsheet. Its cells are never compared, since spreadsheets rewrite them.
"""

import dataclasses
import enum
import re
import zlib
from typing import Self

from ssljax.data.added import Round

# The columns that a run reads back.
ROW, LABEL, CHECK = "row", "label", "check"


class Why(enum.StrEnum):
    """Why a person is asked about a row."""

    RANDOM = "random"
    UNSURE = "unsure"
    RARE = "rare"  # It may be of a class that has few labels.
    UNFAMILIAR = "unfamiliar"  # No labeled row is like it.
    SUSPECT = "suspect"  # It has a label, which is probably wrong.


_FORM = re.compile(
    rf"round(\d{{1,6}})/(\d{{1,12}})/(\w+)/(\w+)/(-?\d+\.\d+|none)/({'|'.join(Why)})/[0-9a-f]{{8}}"
)


@dataclasses.dataclass(frozen=True)
class Check:
    """Which training asked about a row, and why."""

    made_in: Round
    why: Why

    def text(self, content: bytes) -> str:
        """The cell for a row with this `content`. It ends in a checksum of both."""
        made = self.made_in
        score = "none" if made.score is None else f"{made.score:.4f}"
        head = f"round{made.round}/{made.labels}/{made.scored_on}/{made.metric}/{score}/{self.why}"
        return f"{head}/{zlib.crc32(head.encode() + content):08x}"

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """What `text` wrote, or None if this is something else."""
        if not (match := _FORM.fullmatch(text)):
            return None
        number, labels, scored_on, metric, score, why = match.groups()
        value = None if score == "none" else float(score)
        return cls(Round(int(number), int(labels), metric, value, scored_on), Why(why))
