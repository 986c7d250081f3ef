"""Turns the text of `--data` into checked arrays."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ssljax.data import files
from ssljax.data.dataset import Dataset, checked_features
from ssljax.data.labels import checked_labels
from ssljax.types import InputError

DEFAULT_DATA_DIR = "~/tensorflow_datasets"
KINDS = "digits, mnist, fashion_mnist, tfds:NAME, an .npz file or a folder of IDX files"
_DOWNLOADS = ("mnist", "fashion_mnist")


def load(source: str, data_dir: str = DEFAULT_DATA_DIR) -> Dataset:
    """Reads `digits`, `mnist`, `fashion_mnist`, `tfds:NAME`, an `.npz` file or an IDX folder."""
    dataset = _read(source, Path(data_dir).expanduser())
    x = checked_features(dataset.x, "x")
    y = None if dataset.y is None else checked_labels(dataset.y, len(x), "y")
    x_test = y_test = None
    if dataset.x_test is not None and dataset.y_test is not None:
        x_test = checked_features(dataset.x_test, "x_test")
        y_test = checked_labels(dataset.y_test, len(x_test), "y_test")
    elif dataset.x_test is not None or dataset.y_test is not None:
        raise InputError(f"{source} has only one of x_test and y_test. Give both, or neither.")
    return replace(dataset, x=x, y=y, x_test=x_test, y_test=y_test)


def load_features(source: str, data_dir: str = DEFAULT_DATA_DIR) -> NDArray:
    """The `x` of a source, whatever else it holds."""
    return checked_features(_read(source, Path(data_dir).expanduser(), only_x=True).x, "x")


def _read(source: str, data_dir: Path, only_x: bool = False) -> Dataset:
    if source == "digits":
        return _digits()
    if source in _DOWNLOADS or source.startswith("tfds:"):
        from ssljax.data import catalog  # TFDS takes seconds to import.

        read = catalog.download_idx if source in _DOWNLOADS else catalog.read_prepared
        return read(source.removeprefix("tfds:"), data_dir)
    path = Path(source).expanduser()
    if path.is_dir():
        return files.read_idx_folder(path)
    if path.is_file() and path.suffix.lower() == ".npz":
        return files.read_npz(path, only_x)
    cause = "is not a kind of file that ssljax reads" if path.exists() else "does not exist"
    raise InputError(f"{source} {cause}. --data takes {KINDS}.")


def _digits() -> Dataset:
    """scikit-learn's 8×8 digits (Alpaydin and Kaynak). A fixed quarter is the test set."""
    from sklearn.datasets import load_digits

    digits = load_digits()
    order = np.random.default_rng(0).permutation(len(digits.target))
    test, train = np.split(order, [len(order) // 4])
    x, y = digits.images.astype(np.uint8), digits.target
    return Dataset(x[train], y[train], x[test], y[test], default_labels=50)
