"""A damaged file or a mistyped setting is read or refused, and never crashes."""

import contextlib
import io
import struct

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from ssljax import encoders, hyperparameters, models, select
from ssljax.data import files, sources, split
from ssljax.data.dataset import FeatureReader, ReadOptions
from ssljax.data.tables import dates, reader, values
from ssljax.encoders.columns import Columns
from ssljax.types import InputError

X, Y = np.arange(96, dtype=np.uint8).reshape(6, 4, 4), np.arange(6, dtype=np.uint8) % 2
CSV = (
    "id,size,town,seen,label\r\n007,1234.5,Málaga,2024-01-31,a\r\nb,-0.25,Köln,2024-02-01,\r\n"
    "c,,Málaga,2024-03-15,b\r\nd,3,Köln,2023-12-02,\r\ne,7,Köln,2024-01-05,a\r\n"
)
BYTES = st.sampled_from(list(b',;"\n\r\0\xff-.e1 ')) | st.integers(0, 255)
EDITS = st.lists(st.tuples(st.integers(0, 9999), BYTES), min_size=1, max_size=6)


def saved(write):
    content = io.BytesIO()
    write(content)
    return content.getvalue()


def idx(array):
    return struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape) + array.tobytes()


def picture(kind):
    return saved(lambda file: Image.fromarray(X[0]).save(file, kind))


# The source, and its files. The first of them gets the damage.
SOURCES = {
    "a.csv": {"a.csv": CSV.encode()},
    "a.npz": {"a.npz": saved(lambda file: np.savez(file, x=X, y=Y))},
    "idx": {f"idx/{n}": idx(X if "images" in n else Y) for n in files.IDX_NAMES.values()},
    "png": {"png/a/0.png": picture("PNG"), "png/b/1.png": picture("PNG")},
    "tiff": {"tiff/a/0.tiff": picture("TIFF"), "tiff/b/1.png": picture("PNG")},
}


@pytest.mark.filterwarnings("ignore:::PIL")
@pytest.mark.parametrize("source", SOURCES)
@given(edits=EDITS)
def test_a_damaged_file(tmp_path_factory, source, edits):
    folder = tmp_path_factory.getbasetemp() / "fuzz"
    for number, (name, whole) in enumerate(SOURCES[source].items()):
        content = bytearray(whole)
        for position, byte in edits * (number == 0):
            content[position % len(content)] = byte
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    with contextlib.suppress(InputError):
        problem = split.split(encoders.encode(sources.read(str(folder / source))), seed=0)
        assert np.isfinite(problem.x).all()
        assert len(problem.x) == len(problem.y)


@given(st.lists(st.text("0123456789.,-+e%$() :/tpamJan٣", max_size=22), min_size=1, max_size=9))
def test_any_cell_is_a_finite_value_or_none(texts):
    cells = pl.Series(texts)
    readings = [values.numbers(cells, "."), values.numbers(cells, ","), dates.hours(cells)]
    assert not np.isinf([*readings, *dates.days(cells).values()]).any()


CELLS = st.lists(
    st.sampled_from([*"0179.,-:/ %$e٣好ิ", "", "kg", "EUR", "2024", "Mar", "yes", "NA"]), max_size=5
).map("".join)


@given(st.lists(CELLS, min_size=2, max_size=6), st.lists(CELLS, min_size=2, max_size=4))
def test_any_column_is_refused_or_read_row_by_row(trained, new):
    with contextlib.suppress(InputError):
        dataset = reader.read_frame(pl.DataFrame({"v": trained * 2}), ReadOptions())
        encoder = Columns.fit(dataset.x)
        model = FeatureReader(dataset.reader, encoder)
        np.testing.assert_array_equal(model.read(trained * 2).x, encoder.encode(dataset.x).x)
        together = model.read(new).x
        assert np.isfinite(together).all()
        np.testing.assert_array_equal(model.read(new[:1]).x, together[:1])


@given(
    st.sampled_from(["prior", "threshold", "neighbors", "by_distance", "first_view"]),
    st.text("0123456789.,-+e infatrus٣", max_size=12),
)
def test_any_setting_is_in_range_or_refused(name, text):
    parts = select.Aligned(select.Confidence()), models.Views(models.NearestNeighbors())
    with contextlib.suppress(InputError):
        selector, views = hyperparameters.override(parts, {name: text})
        assert 0 <= selector.selector.threshold <= 1 <= views.model.neighbors
        assert sorted(np.concatenate(views.indices(20))) == list(range(20))
