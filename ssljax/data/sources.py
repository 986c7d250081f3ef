"""Turns the text of `--data` into checked arrays."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ssljax.data import files, images
from ssljax.data.dataset import Dataset, Layout, checked_features
from ssljax.data.labels import checked_labels
from ssljax.types import InputError

DEFAULT_DATA_DIR = "~/tensorflow_datasets"
KINDS = (
    "digits, mnist, fashion_mnist, cifar10, tfds:NAME, a table (CSV, TSV, xlsx or Parquet), an "
    ".npz file, or a folder of images or IDX files"
)
_DOWNLOADS = ("mnist", "fashion_mnist", "cifar10")
_TABLES = (".csv", ".tsv", ".tab", ".txt", ".xlsx", ".parquet")


def load(source: str, data_dir: str = DEFAULT_DATA_DIR, layout: Layout | None = None) -> Dataset:
    """Reads any of `KINDS`."""
    layout, kind, path = layout or Layout(), _kind(source), Path(source).expanduser()
    if kind == "table":
        from ssljax.data.tables import reader  # Polars and scikit-learn take a second to import.

        dataset = reader.read(path, layout)
    elif replace(layout, test_data=None) != Layout():
        raise InputError(f"{source} is not a table. Leave out the flags for columns and encoding.")
    elif kind == "images":
        dataset = images.read(path, layout.test_data)
    else:
        dataset = _read_arrays(source, data_dir)
        if layout.test_data:
            test = _read_arrays(layout.test_data, data_dir)
            dataset = replace(dataset, x_test=test.x, y_test=test.y)
    x = checked_features(dataset.x, "x")
    y = None if dataset.y is None else checked_labels(dataset.y, len(x), "y")
    x_test = y_test = None
    if dataset.x_test is not None and dataset.y_test is not None:
        x_test = checked_features(dataset.x_test, "x_test")
        y_test = checked_labels(dataset.y_test, len(x_test), "y_test")
    elif dataset.x_test is not None or dataset.y_test is not None:
        raise InputError(f"{source} has only one of x_test and y_test. Give both, or neither.")
    return replace(dataset, x=x, y=y, x_test=x_test, y_test=y_test)


def load_features(
    source: str,
    reader: dict[str, Any] | None,
    data_dir: str = DEFAULT_DATA_DIR,
    encoding: str | None = None,
) -> Dataset:
    """The `x` and the `ids` of new rows, for a model whose data had this `reader`."""
    kind, path = _kind(source), Path(source).expanduser()
    trained = "arrays" if reader is None else "table" if "columns" in reader else "images"
    if kind == "arrays" and trained != "table":
        return _read_arrays(source, data_dir, only_x=True)
    if kind != trained or reader is None:
        needs = {"arrays": "an .npz file", "table": "a table", "images": "a folder of images"}
        raise InputError(
            f"This model needs {needs[trained]}, as in its training, and not {source}."
        )
    if kind == "images":
        return images.read_features(path, reader)
    from ssljax.data.tables.reader import read_features

    return read_features(path, reader, encoding)


def _kind(source: str) -> str:
    path = Path(source).expanduser()
    if source in ("digits", *_DOWNLOADS) or source.startswith("tfds:"):
        return "arrays"
    if path.is_dir():
        return "arrays" if files.holds_idx_files(path) else "images"
    if path.is_file() and path.suffix.lower() in (".npz", *_TABLES):
        return "arrays" if path.suffix.lower() == ".npz" else "table"
    cause = "is not a kind of file that ssljax reads" if path.exists() else "does not exist"
    raise InputError(f"{source} {cause}. --data takes {KINDS}.")


def _read_arrays(source: str, data_dir: str, only_x: bool = False) -> Dataset:
    if _kind(source) != "arrays":
        raise InputError(f"{source} holds no arrays. Give test data of the same kind as --data.")
    if source == "digits":
        return _digits()
    if source in _DOWNLOADS or source.startswith("tfds:"):
        from ssljax.data import catalog  # TFDS takes seconds to import.

        read = catalog.download if source in _DOWNLOADS else catalog.read_prepared
        return read(source.removeprefix("tfds:"), Path(data_dir).expanduser())
    path = Path(source).expanduser()
    return files.read_idx_folder(path) if path.is_dir() else files.read_npz(path, only_x)


def _digits() -> Dataset:
    """scikit-learn's 8×8 digits (Alpaydin and Kaynak). A fixed quarter is the test set."""
    from sklearn.datasets import load_digits

    digits = load_digits()
    order = np.random.default_rng(0).permutation(len(digits.target))
    test, train = np.split(order, [len(order) // 4])
    x, y = digits.images.astype(np.uint8), digits.target
    return Dataset(x[train], y[train], x[test], y[test], default_labels=50)
