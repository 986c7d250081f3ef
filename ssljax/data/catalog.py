"""Data sets from TensorFlow Datasets, without TensorFlow."""

import hashlib
import http.client
import shutil
import tarfile
import tempfile
import urllib.request
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ssljax.data import files
from ssljax.data.arrays import Arrays
from ssljax.types import UNLABELED, InputError

_TIMEOUT_SECONDS = 30
_CIFAR_PIXELS = 3 * 32 * 32
_TFDS_NAMES = {"svhn": "svhn_cropped"}
# SVHN's 531,131 easier images are no part of the usual benchmark.
_UNUSED_FILES = ("extra_32x32.mat",)
_UNLABELED_SPLITS = ("unlabelled", "unlabeled", "unsupervised")


def url_infos(name: str) -> dict[str, Any]:
    """The address, size and checksum that TFDS has on record for each file of a data set."""
    import tensorflow_datasets as tfds  # It takes seconds to import.

    infos = tfds.builder_cls(_TFDS_NAMES.get(name, name)).url_infos
    return {url: info for url, info in infos.items() if info.filename not in _UNUSED_FILES}


def download(name: str, data_dir: Path) -> Arrays:
    """Reads one of `DOWNLOADS`, whose files are verified against the checksums of TFDS.

    TFDS cannot prepare these sets without TensorFlow, so NumPy parses them.

    Args:
        name: The data set.
        data_dir: The files are kept in `data_dir / name`, and downloaded unless they are there.

    Returns:
        The training set and the test set.
    """
    folder, infos, paths = data_dir / name, url_infos(name), {}
    for url, info in infos.items():
        path = _find(folder, info)
        try:
            paths[info.filename.removesuffix(".gz")] = path or _fetch(url, folder, info)
        except (OSError, http.client.HTTPException) as error:
            raise InputError(
                f"Could not download {url} into {folder} ({error}). Check the network, or put "
                f"{', '.join(info.filename for info in infos.values())} in that folder yourself."
            ) from error
    return _PARSERS[name](paths)


def _find(folder: Path, info: Any) -> Path | None:
    """The file under its own name, or else where the download manager of TFDS has left it."""
    if (path := folder / info.filename).is_file():
        if not _is_intact(path, info):
            raise InputError(f"{path} has the wrong checksum. Delete that file and run again.")
        return path
    return next((path for path in folder.glob("downloads/**/*") if _is_intact(path, info)), None)


def _fetch(url: str, folder: Path, info: Any) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        path = Path(scratch, info.filename)
        with (
            urllib.request.urlopen(url, timeout=_TIMEOUT_SECONDS) as reply,
            path.open("wb") as file,
        ):
            shutil.copyfileobj(reply, file)
        if not _is_intact(path, info):
            raise InputError(f"The download of {url} has the wrong checksum. Run again later.")
        return path.replace(folder / info.filename)


def _is_intact(path: Path, info: Any) -> bool:
    if not path.is_file() or path.stat().st_size != info.size:
        return False
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == info.checksum


def _read_cifar(paths: Mapping[str, Path], label_bytes: int) -> Arrays:
    """A record has its labels, the finest last, and then three planes of 32×32."""
    (path,), contents = paths.values(), {}
    with tarfile.open(path) as archive:
        for member in archive:
            if member.name.endswith(".bin") and (file := archive.extractfile(member)):
                contents[Path(member.name).name] = file.read()

    def split(test: bool) -> tuple[NDArray, NDArray]:
        raw = b"".join(
            contents[name] for name in sorted(contents) if name.startswith("test") == test
        )
        rows = np.frombuffer(raw, np.uint8).reshape(-1, label_bytes + _CIFAR_PIXELS)
        x = rows[:, label_bytes:].reshape(-1, 3, 32, 32).transpose(0, 2, 3, 1)
        return x.copy(), rows[:, label_bytes - 1]

    return Arrays(*split(test=False), *split(test=True))


def _read_svhn(paths: Mapping[str, Path]) -> Arrays:
    """MATLAB files, in which the images are the last axis and the digit 0 is class 10."""
    from scipy.io import loadmat

    def split(name: str) -> tuple[NDArray, NDArray]:
        content = loadmat(paths[f"{name}_32x32.mat"])
        return np.moveaxis(content["X"], 3, 0).copy(), content["y"].ravel() % 10

    return Arrays(*split("train"), *split("test"))


_PARSERS: dict[str, Callable[[Mapping[str, Path]], Arrays]] = {
    "mnist": files.read_idx_files,
    "fashion_mnist": files.read_idx_files,
    "cifar10": lambda paths: _read_cifar(paths, label_bytes=1),
    "cifar100": lambda paths: _read_cifar(paths, label_bytes=2),
    "svhn": _read_svhn,
}
DOWNLOADS = tuple(_PARSERS)


def read_prepared(name: str, data_dir: Path) -> Arrays:
    """Reads a data set that TFDS has prepared as ArrayRecords.

    Args:
        name: Its name in TFDS.
        data_dir: Where it was prepared.

    Returns:
        The `train` split followed by any split of unlabeled rows, and the `test` split if there
        is one.
    """
    import tensorflow_datasets as tfds

    try:
        builder = tfds.core.read_only_builder.builder_from_files(name, data_dir=data_dir)
        splits = builder.as_data_source()
    except (tfds.core.DatasetNotFoundError, NotImplementedError, ValueError) as error:
        raise InputError(
            f"{data_dir} has no ArrayRecord copy of {name!r}. Prepare it where TensorFlow and "
            f"mlcroissant are installed, with: tfds build {name} --file_format=array_record "
            f"--data_dir={data_dir}"
        ) from error
    keys = builder.info.supervised_keys
    if "train" not in splits or not keys or not all(isinstance(key, str) for key in keys):
        raise InputError(
            f"tfds:{name} needs a train split, and supervised keys that name one input and one "
            "label. Export the rows that you want to an .npz file."
        )

    def pairs(split: str) -> list[tuple[Any, Any]]:
        return [(row[keys[0]], row[keys[1]]) for row in splits[split]]

    train = pairs("train")
    unknown = np.nan if np.asarray(train[0][1]).dtype.kind == "f" else UNLABELED
    for split in _UNLABELED_SPLITS:
        if split in splits:
            train += [(x, unknown) for x, _ in pairs(split)]
    if "test" not in splits:
        return Arrays(*_stack(train, name))
    return Arrays(*_stack(train, name), *_stack(pairs("test"), name))


def _stack(pairs: list[tuple[Any, Any]], name: str) -> tuple[NDArray, NDArray]:
    inputs, labels = zip(*pairs, strict=True)
    if len({np.shape(x) for x in inputs}) > 1:
        raise InputError(f"The rows of tfds:{name} differ in size. Resize them into an .npz file.")
    return np.stack(inputs), np.stack(labels)
