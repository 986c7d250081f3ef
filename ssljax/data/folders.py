"""A folder of images or sounds: a subfolder for each class, and `unlabeled/`."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ssljax.data import labels
from ssljax.data.dataset import Dataset, Files, Ids, Medium, Reader, ReadOptions
from ssljax.data.limits import require_within
from ssljax.types import UNLABELED, InputError

SUFFIXES: dict[Medium, tuple[str, ...]] = {
    "image": (
        *(".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".bmp", ".gif", ".tif", ".tiff", ".webp"),
        *(".pnm", ".pbm", ".pgm", ".ppm", ".heic", ".heif", ".hif", ".avif"),
    ),
    "sound": (".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff"),
}
_HIDDEN = (".", "__MACOSX")


def medium_of(paths: Sequence[Path]) -> Medium:
    """What most of the files are, by their suffixes. Images win a tie."""
    suffixes = [path.suffix.lower() for path in paths]
    return max(SUFFIXES, key=lambda medium: sum(s in SUFFIXES[medium] for s in suffixes))


def read(folder: Path, options: ReadOptions, medium: Medium, reader: Reader) -> Dataset[Files]:
    """Lists the files to train on, and the test files if `options` names a folder of them.

    Args:
        folder: It has a subfolder for each class. Files directly in it, or in `unlabeled/`, have
            no label.
        options: Its `test_data` applies.
        medium: Which files count.
        reader: What will find new files for the model.

    Returns:
        The files, not yet decoded, and their classes.
    """
    if options.task == "regression":
        advice = ", or give the images and their targets as an .npz file"
        raise InputError(
            f"The subfolders of {folder} are classes. Leave out `task`"
            f"{advice if medium == 'image' else ''}."
        )
    paths, skipped = _list(folder, medium)
    names: list[labels.Label] = [*sorted({_class_of(path, folder) for path in paths} - {""})]
    labels.require_enough(names, str(folder), "Give each class a subfolder, beside unlabeled/.")
    if {"train", "test"} <= {str(name).lower() for name in names}:
        raise InputError(f"{folder} holds train and test. Give them as `data` and `test_data`.")
    dataset = Dataset(
        x=Files(paths, medium),
        y=_classes(paths, folder, names),
        task="classification",
        names=names,
        reader=reader,
        ids=_ids(paths, folder),
        own=True,
        notes=skipped,
    )
    if options.test_data is None:
        return dataset
    test = Path(options.test_data).expanduser()
    paths = _list(test, medium)[0]
    y_test = _classes(paths, test, names)
    return dataclasses.replace(dataset, x_test=Files(paths, medium), y_test=y_test)


def read_new(source: Any, medium: Medium) -> Dataset[Files]:
    """Lists the files of a folder, one file, or the items of a list, without labels."""
    if isinstance(source, str | Path) and Path(source).is_dir():
        paths, skipped = _list(Path(source), medium)
        return Dataset(Files(paths, medium), ids=_ids(paths, Path(source)), notes=skipped)
    if isinstance(source, np.ndarray) and source.shape[2:] in ((3,), (4,)):
        source = [source]  # One color image, and not many strips.
    listed = source if isinstance(source, Iterable) and not isinstance(source, str) else [source]
    items = [Path(item).expanduser() if isinstance(item, str) else item for item in listed]
    named = all(isinstance(item, Path) for item in items)
    if not items or hasattr(source, "columns") or (medium == "sound" and not named):
        forms = "paths, PIL images or arrays" if medium == "image" else "or the paths of files"
        raise InputError(f"This model needs {medium}s: a folder, {forms}.")
    return Dataset(Files(items, medium), ids=("file", list(map(str, items))) if named else None)


def _list(folder: Path, medium: Medium) -> tuple[list[Path], list[str]]:
    """The files of this medium below `folder`, and a note if it holds others."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder of {medium}s.")
    found = files_below(folder)
    paths = [path for path in found if path.suffix.lower() in SUFFIXES[medium]]
    others = [path for path in found if path.suffix.lower() not in SUFFIXES[medium]]
    if not paths:
        also = ", and no IDX files" if medium == "image" else ""
        raise InputError(f"{folder} holds no {medium}s{also}. Check `data`.")
    require_within(len(paths), "rows", folder)
    if not others:
        return paths, []
    return paths, [f"Skipped {len(others):,} files that are not {medium}s, such as {others[0]}"]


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
        raise InputError(f"{folder} has the class {unknown[0]!r}, which no training file has.")
    return np.array([index[_class_of(path, folder)] for path in paths], np.int32)


def _ids(paths: Sequence[Path], folder: Path) -> Ids:
    return "file", [path.relative_to(folder).as_posix() for path in paths]
