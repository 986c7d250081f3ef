"""A folder of images: a subfolder for each class, and `unlabeled/`."""

import collections
import contextlib
import functools
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from ssljax.data import labels
from ssljax.data.dataset import Dataset
from ssljax.data.limits import require_within
from ssljax.types import UNLABELED, InputError

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM")
_SUFFIXES = ".png .jpg .jpeg .jfif .bmp .gif .tif .tiff .webp .pgm .ppm .heic .heif .avif".split()  # noqa: SIM905
_LONGEST_SIDE = 32
_DEEP = ("I", "F")


def read(folder: Path, test_folder: str | None) -> Dataset:
    """Every image is resized to the commonest size, or to a smaller one of that shape."""
    paths, skipped = _list(folder)
    names: list[labels.Label] = sorted({_class_of(p, folder) for p in paths} - {""})  # type: ignore[assignment]
    labels.require_enough(names, str(folder), "Give each class a subfolder, beside unlabeled/.")
    if {"train", "test"} <= {str(name).lower() for name in names}:
        raise InputError(f"{folder} holds train and test. Give them as --data and --test_data.")
    sizes = collections.Counter(_open(path, None).size for path in paths[:: len(paths) // 50 + 1])
    width, height = sizes.most_common(1)[0][0]
    shrink = min(_LONGEST_SIDE / max(width, height), 1)
    size = max(round(width * shrink), 4), max(round(height * shrink), 4)
    reader: dict[str, Any] = {"size": size, "mode": "RGB", "deep_range": _deep_range(paths)}
    x = _pixels(paths, reader)
    if np.ptp(x) < 4:
        raise InputError(f"The images in {folder} are blank. Stretch them from 0 to 255.")
    gray = bool((x == x[..., :1]).all())
    reader["mode"] = "L" if gray else "RGB"
    notes = [f"Read {len(x):,} images as {size[0]}×{size[1]}, {'gray' if gray else 'in color'}"]
    if skipped:
        notes.append(f"Skipped {len(skipped):,} files that are not images, such as {skipped[0]}")
    x, y = x[..., :1].copy() if gray else x, _encode(paths, folder, names)
    dataset = Dataset(
        x, y, own=True, names=names, notes=notes, ids=_ids(paths, folder), reader=reader
    )
    if test_folder is None:
        return dataset
    test = Path(test_folder).expanduser()
    paths = _list(test)[0]
    return replace(dataset, y_test=_encode(paths, test, names), x_test=_pixels(paths, reader))


def read_features(folder: Path, reader: dict[str, Any]) -> Dataset:
    """Every image below `folder`, for a model that was trained with this `reader`."""
    paths = _list(folder)[0]
    return Dataset(_pixels(paths, reader), None, ids=_ids(paths, folder))


def _list(folder: Path) -> tuple[list[Path], list[Path]]:
    """The images and the other files, apart from hidden ones. Subfolders may be links."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder of images.")
    found = (path for entry in folder.iterdir() for path in (entry, *entry.rglob("*")))
    images: list[Path] = []
    others: list[Path] = []
    for path in sorted(found):
        hidden = any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
        if not (hidden or path.is_dir()):
            (images if path.suffix.lower() in _SUFFIXES else others).append(path)
    if not images:
        raise InputError(f"{folder} holds no images, and no IDX files. Check --data.")
    require_within(len(images), "rows", folder)
    return images, others


def _class_of(path: Path, folder: Path) -> str:
    top, *below = path.relative_to(folder).parts
    return top if below and top.lower() not in ("unlabeled", "unlabelled") else ""


def _encode(paths: Sequence[Path], folder: Path, names: list[labels.Label]) -> NDArray:
    index = {"": UNLABELED} | {str(name): number for number, name in enumerate(names)}
    if unknown := sorted({_class_of(path, folder) for path in paths} - set(index)):
        raise InputError(f"{folder} has the class {unknown[0]!r}, which no training image has.")
    return np.array([index[_class_of(path, folder)] for path in paths], np.int32)


def _ids(paths: Sequence[Path], folder: Path) -> tuple[str, list[str]]:
    return "file", [path.relative_to(folder).as_posix() for path in paths]


def _deep_range(paths: Sequence[Path]) -> tuple[float, float] | None:
    """Black and white in the files of more than 8 bits, if there are any.

    They seldom fill their type: cameras store 12 bits in 16, and floats run to 1 or anywhere.
    """
    ends, floats = [], False
    for path in paths:
        with _file(path) as file:
            if file.mode.startswith(_DEEP):
                values, floats = _shades(file), floats or file.mode == "F"
                ends += [float(values.min()), float(values.max())]
    if not ends:
        return None
    whites = (1,) if floats else (255, 1023, 4095, 16383, 65535)
    return min(0, *ends), next((white for white in whites if white >= max(ends)), max(ends))


def _shades(image: Image.Image) -> NDArray:
    return np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0)


def _pixels(paths: Sequence[Path], reader: dict[str, Any]) -> NDArray:
    """In 8 bits, and on white where they are transparent."""
    size = tuple(reader["size"])
    # A model that was trained on 8 bits may still be given deeper files.
    deep_range: Any = functools.cache(lambda: reader["deep_range"] or _deep_range(paths))

    def load(path: Path) -> NDArray:
        image = _open(path, size)
        if image.mode.startswith(_DEEP):
            shades = np.interp(_shades(image), deep_range(), (0, 255))
            image = Image.fromarray(shades.round().astype(np.uint8))
        if image.has_transparency_data:
            paper = Image.new("RGBA", image.size, "white")
            image = Image.alpha_composite(paper, image.convert("RGBA"))
        image = image.convert(reader["mode"]).resize(size, Image.Resampling.BICUBIC)
        return np.atleast_3d(np.asarray(image))

    with ThreadPoolExecutor(4) as pool:
        return np.stack(list(pool.map(load, paths)))


def _open(path: Path, size: tuple[int, int] | None) -> Image.Image:
    """Upright. A JPEG is decoded near `size`."""
    with _file(path) as file:
        file.draft(None, size and (4 * max(size), 4 * max(size)))
        return ImageOps.exif_transpose(file)


@contextlib.contextmanager
def _file(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path, formats=_FORMATS) as file:
            require_within(file.width * file.height, "pixels in an image", path)
            yield file
    except InputError:
        raise
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(
            f"{path} cannot be read as an image ({error}). Save it as PNG or JPEG, or remove it."
        ) from error
