"""The encoder of a table with free text."""

import dataclasses
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ssljax.data.dataset import Features
from ssljax.data.kinds import Kind
from ssljax.data.tables.table import Table
from ssljax.encoders.columns import Columns
from ssljax.encoders.pretrained import families, gathering, language, stream
from ssljax.encoders.pretrained.checkpoint import Checkpoint
from ssljax.encoders.pretrained.text import TextEmbedder
from ssljax.types import InputError

ENGLISH = "intfloat/e5-small-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


@dataclasses.dataclass(frozen=True)
class EmbeddedTable:
    """An embedding for each column of free text, followed by the features of the other columns.

    Attributes:
        texts: The names of the columns of free text.
        with_gaps: Those of them that had empty cells in training.
        width: The length of an embedding.
        others: The encoder of the other columns.
    """

    embedder: TextEmbedder
    texts: tuple[str, ...]
    with_gaps: tuple[str, ...]
    width: int
    others: Columns
    kind: Kind = Kind.EMBEDDINGS

    @classmethod
    def fit(cls, table: Table, name: str) -> Self:
        """Fits the encoder to the training rows. `auto` picks a model by their language."""
        texts = {column: table.texts(column) for column in table.text_columns}
        if not texts:
            raise InputError(
                f"{table.source} has no column of free text, whose cells are several words that "
                "seldom repeat. Leave out `encoder`."
            )
        if name == "auto":
            # The column with the most text decides. Another may hold names or keywords.
            longest = max(texts.values(), key=lambda cells: sum(map(len, cells)))
            name = ENGLISH if language.is_english(longest) else MULTILINGUAL
        embedder = TextEmbedder.of(families.find(name, "text"))
        return cls(
            embedder,
            texts=tuple(texts),
            with_gaps=tuple(column for column, cells in texts.items() if "" in cells),
            width=families.width(embedder.checkpoint) * len(embedder.pooling),
            others=Columns.fit(table, leave_out=texts),
        )

    @property
    def checkpoint(self) -> Checkpoint:
        return self.embedder.checkpoint

    @property
    def unscaled(self) -> NDArray:
        """Marks the embeddings, whose distances standardizing would distort."""
        return np.concatenate([np.ones(self.width * len(self.texts), bool), self.others.unscaled])

    @property
    def views(self) -> tuple[slice, ...]:
        """The features of each column of text."""
        return tuple(slice(i * self.width, (i + 1) * self.width) for i in range(len(self.texts)))

    @property
    def feature_columns(self) -> list[str]:
        """The name of the column that each feature comes from."""
        embedded = [column for column in self.texts for _ in range(self.width)]
        return embedded + self.others.feature_columns

    def encode(self, rows: Table) -> Features:
        """The features, `float32[N, D]`. An empty cell gets the embedding of an empty text."""
        others = self.others.encode(rows)
        parts, unusual, notes = [], dict(others.unusual), list(others.notes)
        for column in self.texts:
            cells = rows.texts(column)
            embeddings = stream.embed(self.embedder, cells)
            parts.append(embeddings.x)
            notes.append(f"Embedded the column {column!r} with {self.checkpoint.name}")
            blank = np.array([not cell for cell in cells])
            if blank.any():
                notes.append(f"  Empty, and embedded as a text of no words: {blank.sum():,}")
                if column not in self.with_gaps:
                    sentence = f"The column {column!r} is blank, which it never was in training"
                    unusual[sentence] = blank
            notes += embeddings.notes
        return Features(gathering.side_by_side([*parts, others.x]), unusual, notes)
