"""A folder of images: a subfolder for each class, and `unlabeled/`."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ssljax.data import labels
from ssljax.data.dataset import Dataset, Files, Ids, ReadOptions
from ssljax.data.limits import require_within
from ssljax.data.pictures import decode, deep_range
from ssljax.types import UNLABELED, InputError

__all__ = ["ImageFolderReader", "decode", "deep_range", "files_below", "read"]

_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp"),
    *(".pnm", ".pbm", ".pgm", ".ppm", ".heic", ".heif", ".hif", ".avif"),
)
_HIDDEN = (".", "__MACOSX")


@dataclasses.dataclass(frozen=True)
class ImageFolderReader:
    """Finds new images, for a model that was trained on a folder of them."""

    def read(self, source: Any, options: ReadOptions) -> Dataset[Files]:
        """Lists images without labels.

        Args:
            source: A folder, one image, or a list of images. An image is a path, a PIL image or
                an array.
            options: None of them applies.

        Returns:
            The images, not yet decoded. Files have their names as ids.
        """
        if isinstance(source, str | Path) and Path(source).is_dir():
            paths, skipped = _list(Path(source))
            return Dataset(Files(paths, "image"), ids=_ids(paths, Path(source)), notes=skipped)
        items = [source] if isinstance(source, str | Path | Image.Image) else list(source)
        if not items or hasattr(source, "columns"):
            raise InputError("This model needs images: a folder, paths, PIL images or arrays.")
        items = [Path(item) if isinstance(item, str) else item for item in items]
        named = all(isinstance(item, Path) for item in items)
        return Dataset(
            Files(items, "image"), ids=("file", list(map(str, items))) if named else None
        )


def read(folder: Path, options: ReadOptions) -> Dataset[Files]:
    """Lists the images to train on, and the test images if `options` names a folder of them.

    Args:
        folder: It has a subfolder for each class. Images directly in it, or in `unlabeled/`, have
            no label.
        options: Its `test_data` applies.

    Returns:
        The images, not yet decoded, and their classes.
    """
    if options.task == "regression":
        raise InputError(
            f"The subfolders of {folder} are classes. Leave out `task`, or give the images and "
            "their targets as an .npz file."
        )
    paths, skipped = _list(folder)
    names: list[labels.Label] = [*sorted({_class_of(path, folder) for path in paths} - {""})]
    labels.require_enough(names, str(folder), "Give each class a subfolder, beside unlabeled/.")
    if {"train", "test"} <= {str(name).lower() for name in names}:
        raise InputError(f"{folder} holds train and test. Give them as `data` and `test_data`.")
    dataset = Dataset(
        x=Files(paths, "image"),
        y=_classes(paths, folder, names),
        task="classification",
        names=names,
        reader=ImageFolderReader(),
        ids=_ids(paths, folder),
        own=True,
        notes=skipped,
    )
    if options.test_data is None:
        return dataset
    test = Path(options.test_data).expanduser()
    paths = _list(test)[0]
    y_test = _classes(paths, test, names)
    return dataclasses.replace(dataset, x_test=Files(paths, "image"), y_test=y_test)


def _list(folder: Path) -> tuple[list[Path], list[str]]:
    """The images below `folder`, and a note if it holds other files."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder of images.")
    found = files_below(folder)
    images = [path for path in found if path.suffix.lower() in _SUFFIXES]
    others = [path for path in found if path.suffix.lower() not in _SUFFIXES]
    if not images:
        raise InputError(f"{folder} holds no images, and no IDX files. Check `data`.")
    require_within(len(images), "rows", folder)
    if not others:
        return images, []
    return images, [f"Skipped {len(others):,} files that are not images, such as {others[0]}"]


def files_below(folder: Path) -> list[Path]:
    """The files below `folder` in sorted order, apart from hidden ones.

    Links are followed. Below each subfolder a folder is entered once, and a link that leads
    back up is not entered at all, so that a loop ends.
    """
    found: list[Path] = []
    for entry in _visible(folder):
        found += _walk(entry, folder.resolve()) if entry.is_dir() else [entry]
    return sorted(found)


def _walk(top: Path, root: Path) -> Iterator[Path]:
    folders = [top]
    links: list[Path] = []
    entered: set[Path] = set()
    # Links wait until last, so that a file keeps its own path where it has one.
    while folders or links:
        folder = folders.pop() if folders else links.pop()
        real = folder.resolve()
        if real in entered or root.is_relative_to(real):
            continue
        entered.add(real)
        for entry in _visible(folder):
            if not entry.is_dir():
                yield entry
            elif not entry.is_symlink():
                folders.append(entry)
            elif not real.is_relative_to(entry.resolve()):
                links.append(entry)


def _visible(folder: Path) -> list[Path]:
    return sorted(entry for entry in folder.iterdir() if not entry.name.startswith(_HIDDEN))


def _class_of(path: Path, folder: Path) -> str:
    top, *below = path.relative_to(folder).parts
    return top if below and top.lower() not in ("unlabeled", "unlabelled") else ""


def _classes(paths: Sequence[Path], folder: Path, names: list[labels.Label]) -> NDArray:
    index = {"": UNLABELED} | {str(name): number for number, name in enumerate(names)}
    if unknown := sorted({_class_of(path, folder) for path in paths} - set(index)):
        raise InputError(f"{folder} has the class {unknown[0]!r}, which no training image has.")
    return np.array([index[_class_of(path, folder)] for path in paths], np.int32)


def _ids(paths: Sequence[Path], folder: Path) -> Ids:
    return "file", [path.relative_to(folder).as_posix() for path in paths]
