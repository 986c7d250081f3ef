"""Data sets from TensorFlow Datasets, without TensorFlow."""

import contextlib
import io
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import tensorflow_datasets as tfds
from numpy.typing import NDArray
from tensorflow_datasets.core.download import checksums, download_manager, downloader

from ssljax.data import files
from ssljax.data.dataset import Dataset
from ssljax.types import InputError


def url_infos(name: str) -> dict[str, Any]:
    """The address, size and checksum that TFDS has on record for each file of a data set."""
    return dict(tfds.builder_cls(name).url_infos)


def download(name: str, data_dir: Path) -> Dataset:
    """Downloads MNIST, Fashion-MNIST or CIFAR-10, unless it is there, and verifies its checksums.

    Files that lie in `data_dir / name` under their own names stand in for the download. TFDS
    cannot prepare these sets without TensorFlow, so NumPy parses them.
    """
    folder, infos = data_dir / name, url_infos(name)
    urls = {info.filename.removesuffix(".gz"): url for url, info in infos.items()}
    try:
        manager = tfds.download.DownloadManager(
            download_dir=folder / "downloads",
            manual_dir=folder,
            manual_dir_instructions="The files of the download.",
            url_infos=infos,
            force_checksums_validation=True,
        )
        with (
            # Its ten retries would take over three minutes to report a missing network.
            mock.patch.object(downloader, "MAX_RETRIES", 3, create=True),
            # Its progress bars would be drawn even for files that are there already.
            contextlib.redirect_stderr(io.StringIO()),
        ):
            paths = manager.download(urls)
    except download_manager.NonMatchingChecksumError as error:
        cause = str(error).splitlines()[0].rstrip(":")
        raise InputError(f"{cause}. Delete that file and run again.") from error
    except (OSError, tfds.download.DownloadError) as error:
        raise InputError(
            f"Could not download {next(iter(urls.values()))} into {folder} "
            f"({type(error).__name__}). Check the network, or put "
            f"{', '.join(info.filename for info in infos.values())} in that folder yourself."
        ) from error
    for key, path in paths.items():  # TFDS takes an earlier download on trust.
        if checksums.compute_url_info(path).checksum != infos[urls[key]].checksum:
            raise InputError(f"{path} is damaged. Delete that file and run again.")
    if name == "cifar10":
        return files.read_cifar10(Path(*paths.values()))
    return files.read_idx_files({name: Path(path) for name, path in paths.items()})


def read_prepared(name: str, data_dir: Path) -> Dataset:
    """Reads the `train` split, and `test` if there is one, of a set prepared as ArrayRecords."""
    advice = (
        "Prepare it where TensorFlow and mlcroissant are installed, with: "
        f"tfds build {name} --file_format=array_record --data_dir={data_dir}"
    )
    try:
        builder = tfds.core.read_only_builder.builder_from_files(name, data_dir=data_dir)
        splits = builder.as_data_source()
    except (tfds.core.DatasetNotFoundError, NotImplementedError, ValueError) as error:
        raise InputError(f"{data_dir} has no ArrayRecord copy of {name!r}. {advice}") from error
    keys = builder.info.supervised_keys
    if "train" not in splits or not keys or not all(isinstance(key, str) for key in keys):
        raise InputError(
            f"tfds:{name} needs a train split, and supervised keys that name one input and one "
            "label. Export the rows that you want to an .npz file."
        )
    x, y = _stack(splits["train"], keys, name)
    x_test, y_test = _stack(splits["test"], keys, name) if "test" in splits else (None, None)
    return Dataset(x, y, x_test, y_test)


def _stack(source: Any, keys: tuple[str, ...], name: str) -> tuple[NDArray, NDArray]:
    inputs, labels = zip(*((row[keys[0]], row[keys[1]]) for row in source), strict=True)
    if len({np.shape(x) for x in inputs}) > 1:
        raise InputError(f"The rows of tfds:{name} differ in size. Resize them into an .npz file.")
    return np.stack(inputs), np.stack(labels)
