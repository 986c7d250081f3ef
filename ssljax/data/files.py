"""Reads `.npz` archives, `.npy` files and folders of IDX files."""

import contextlib
import gzip
import math
import re
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ssljax.data.arrays import Arrays
from ssljax.data.limits import require_within
from ssljax.types import InputError

IDX_NAMES = {
    "x": "train-images-idx3-ubyte",
    "y": "train-labels-idx1-ubyte",
    "x_test": "t10k-images-idx3-ubyte",
    "y_test": "t10k-labels-idx1-ubyte",
}
# Keras's archives have x_train and y_train.
_NPZ_NAMES = {name: name for name in Arrays._fields} | {"x_train": "x", "y_train": "y"}
# zipfile raises RuntimeError when a changed byte reads as a password or an unknown compression.
DAMAGED = (OSError, EOFError, RuntimeError, zlib.error, zipfile.BadZipFile)


@contextlib.contextmanager
def open_npz(path: Path) -> Iterator[np.lib.npyio.NpzFile]:
    """Opens an archive that is within the limit. It refuses pickled objects."""
    with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
        size = sum(member.file_size for member in zipfile.ZipFile(file).infolist())
        require_within(size, "bytes of unpacked arrays", path)
        yield archive


def read_npz(path: Path, only_x: bool = False) -> Arrays:
    """Reads `x` and whichever of `y`, `x_test` and `y_test` exist, in any letter case."""
    arrays: dict[str, NDArray] = {}
    try:
        with open_npz(path) as archive:
            stored = archive.files
            for key in stored:
                if (name := _NPZ_NAMES.get(key.lower())) in arrays:
                    raise InputError(f"{path} has two arrays that mean {name}. Keep one.")
                if name == "x" or (name and not only_x):
                    arrays[name] = _read_array(archive, key, path)
    except DAMAGED as error:
        raise InputError(
            f"{path} is not a complete .npz file ({error}). Save it again with numpy.savez."
        ) from error
    if "x" not in arrays:
        raise InputError(
            f"{path} has the arrays {stored}, and none called x. Save it with "
            "numpy.savez(path, x=features, y=labels)."
        )
    return Arrays(**arrays)


def read_npy(path: Path, only_x: bool = False) -> Arrays:
    """Maps the rows into memory. Their labels lie beside them, in the file that has y for x.

    So `x.npy` goes with `y.npy`, `X_train.npy` with `y_train.npy`, and a name without the word x,
    such as `rows.npy`, with `rows_y.npy`.
    """
    x = _map_npy(path)
    if only_x:
        return Arrays(x)
    stem, found = re.subn(r"(?i)(?<![a-z\d])x(?![a-z])", "y", path.stem, count=1)
    name = f"{stem if found else f'{stem}_y'}.npy"
    beside = [each for each in sorted(path.parent.iterdir()) if each.name.lower() == name.lower()]
    if not beside:
        raise InputError(
            f"{path} has no labels beside it. Save them as {path.with_name(name)}, with -1 for "
            "an unlabeled row."
        )
    return Arrays(x, np.array(_map_npy(beside[-1])))


def holds_idx_files(folder: Path) -> bool:
    return any("-ubyte" in path.name.lower() for path in folder.iterdir())


def read_idx_folder(folder: Path) -> Arrays:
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


def read_idx_files(paths: Mapping[str, Path]) -> Arrays:
    """Reads the four files, given each one's path under its name in `IDX_NAMES`."""
    ranks = {name: 3 if "images" in name else 1 for name in IDX_NAMES.values()}
    return Arrays(**{key: _read_idx(paths[name], ranks[name]) for key, name in IDX_NAMES.items()})


def _map_npy(path: Path) -> NDArray:
    try:
        return np.asarray(np.lib.format.open_memmap(path, mode="r"))
    except (ValueError, OSError, tokenize.TokenError) as error:
        raise InputError(
            f"{path} is not a complete .npy file of numbers or text ({error}). Save it again "
            "with numpy.save."
        ) from error


def _read_array(archive: np.lib.npyio.NpzFile, key: str, path: Path) -> NDArray:
    try:
        return np.asarray(archive[key])
    except (ValueError, MemoryError) as error:
        raise InputError(
            f"The array {key} in {path} cannot be read ({error}). Save it as numbers or as text, "
            "with -1 for an unlabeled row: Python objects are not loaded, since they can run code."
        ) from error


def _read_idx(path: Path, rank: int) -> NDArray:
    """Unpacks no more than the header promises, and allocates no more than the file delivers."""
    with path.open("rb") as raw:
        # Browsers unzip downloads without renaming them, so the name says little.
        file = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
        try:
            header = file.read(4 + 4 * rank)
            if len(header) < 4 + 4 * rank or header[:4] != bytes([0, 0, 8, rank]):
                kind = "images" if rank == 3 else "labels"
                raise InputError(f"{path} is not an IDX file of {kind}. Put the right one there.")
            shape = np.frombuffer(header, ">u4", offset=4).tolist()
            size, values = math.prod(shape), bytearray()
            require_within(size, "bytes of unpacked arrays", f"The header of {path}")
            while len(values) <= size and (piece := file.read(2**20)):
                values += piece
        except DAMAGED as error:
            raise InputError(
                f"{path} is truncated or damaged ({error}). Fetch it again."
            ) from error
    if len(values) != size or not size:
        raise InputError(
            f"{path} is truncated or damaged: it has {len(values):,} of {size:,} values. Fetch it "
            "again."
        )
    return np.frombuffer(values, np.uint8).reshape(shape)
