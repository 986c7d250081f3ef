"""Reads `.npz` archives and folders of IDX files."""

import gzip
import math
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ssljax.data.dataset import Dataset
from ssljax.types import InputError

IDX_NAMES = {
    "x": "train-images-idx3-ubyte",
    "y": "train-labels-idx1-ubyte",
    "x_test": "t10k-images-idx3-ubyte",
    "y_test": "t10k-labels-idx1-ubyte",
}
# The second spellings are those of Keras's archives.
_NPZ_NAMES = {"x": "x", "y": "y", "x_test": "x_test", "y_test": "y_test"}
_NPZ_NAMES |= {"x_train": "x", "y_train": "y"}
_DAMAGED = (OSError, EOFError, zlib.error, zipfile.BadZipFile)


def read_npz(path: Path, only_x: bool = False) -> Dataset:
    """Reads `x` and whichever of `y`, `x_test` and `y_test` exist, in any letter case."""
    arrays: dict[str, NDArray] = {}
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            stored = archive.files
            for key in stored:
                if (name := _NPZ_NAMES.get(key.lower())) in arrays:
                    raise InputError(f"{path} has two arrays that mean {name}. Keep one.")
                if name == "x" or (name and not only_x):
                    arrays[name] = _read_array(archive, key, path)
    except _DAMAGED as error:
        raise InputError(
            f"{path} is not a complete .npz file ({error}). Save it again with numpy.savez."
        ) from error
    if "x" not in arrays:
        raise InputError(
            f"{path} has the arrays {stored}, and none called x. Save it with "
            "numpy.savez(path, x=features, y=labels)."
        )
    return Dataset(arrays.pop("x"), arrays.pop("y", None), **arrays, own=True)  # type: ignore[arg-type]


def read_idx_folder(folder: Path) -> Dataset:
    """Reads the four files of an MNIST-like data set, gzipped or not."""
    # Unzipping tools and mirrors also write "train-images.idx3-ubyte".
    present = {
        path.name.lower().removesuffix(".gz").replace(".", "-"): path
        for path in sorted(folder.iterdir(), reverse=True)
        if path.is_file()
    }
    if missing := [name for name in IDX_NAMES.values() if name not in present]:
        raise InputError(
            f"{folder} lacks {', '.join(missing)}. A data folder needs the four IDX files, "
            "with or without .gz."
        )
    return read_idx_files(present)


def read_idx_files(paths: Mapping[str, Path]) -> Dataset:
    """Reads the four files, given each one's path under its name in `IDX_NAMES`."""
    return Dataset(
        *(_read_idx(paths[name], 3 if "images" in name else 1) for name in IDX_NAMES.values())  # type: ignore[arg-type]
    )


def _read_array(archive: np.lib.npyio.NpzFile, key: str, path: Path) -> NDArray:
    try:
        return archive[key]
    except ValueError as error:
        raise InputError(
            f"The array {key} in {path} cannot be read ({error}). Save it as numbers or as text, "
            "with -1 for an unlabeled row: Python objects are not loaded, since they can run code."
        ) from error


def _read_idx(path: Path, rank: int) -> NDArray:
    try:
        raw = path.read_bytes()
        # Browsers unzip downloads without renaming them, so the name says little.
        raw = gzip.decompress(raw) if raw.startswith(b"\x1f\x8b") else raw
    except _DAMAGED as error:
        raise InputError(f"{path} is truncated or damaged ({error}). Fetch it again.") from error
    header = 4 + 4 * rank
    if len(raw) < header or raw[:4] != bytes([0, 0, 8, rank]):
        kind = "images" if rank == 3 else "labels"
        raise InputError(f"{path} is not an IDX file of {kind}. Put the right file in its place.")
    shape = np.frombuffer(raw, ">u4", rank, offset=4).tolist()
    if len(raw) - header != math.prod(shape):
        raise InputError(
            f"{path} is truncated or damaged: it has {len(raw) - header:,} of "
            f"{math.prod(shape):,} values. Fetch it again."
        )
    return np.frombuffer(raw, np.uint8, offset=header).reshape(shape)
