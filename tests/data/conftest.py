import csv
import dataclasses
import io

import pytest

from ssljax.data.dataset import Dataset, ReadOptions
from ssljax.data.tables import reader
from ssljax.encoders.columns import Columns


@dataclasses.dataclass
class Tables:
    """Writes table files, and reads them as a training and a prediction do."""

    folder: object

    def write(self, content, name="a.csv", separator=","):
        """`content` is bytes, text, or a dictionary of columns."""
        if isinstance(content, dict):
            out = io.StringIO()
            rows = zip(*content.values(), strict=True)
            csv.writer(out, delimiter=separator).writerows([content, *rows])
            content = out.getvalue()
        (self.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return self.folder / name

    def train(self, content, name="a.csv", separator=",", **options) -> Dataset:
        """The encoded data set. A dictionary without labels gets two classes."""
        if isinstance(content, dict) and "label" not in content:
            count = len(next(iter(content.values())))
            content = content | {"label": ["ab"[i % 2] for i in range(count)]}
        return self.encoded(
            reader.read(self.write(content, name, separator), ReadOptions(**options))
        )

    def encoded(self, dataset):
        encoder = Columns.fit(dataset.x)
        return dataclasses.replace(dataset, x=encoder.encode(dataset.x).x, encoder=encoder)

    def predict(self, trained, content, separator=",", **options):
        """The features of new rows. Text and a dictionary of columns are written to a file."""
        if isinstance(content, str | dict):
            content = self.write(content, "new.csv", separator)
        return trained.encoder.encode(trained.reader.read(content, ReadOptions(**options)).x)


@pytest.fixture
def tables(tmp_path):
    return Tables(tmp_path)
