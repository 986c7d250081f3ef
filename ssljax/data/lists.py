"""Rows in memory that are no array and no table: texts, images, or the paths of files."""

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ssljax.data import folders
from ssljax.data.dataset import Dataset, ReadOptions
from ssljax.data.images import ImageFolderReader
from ssljax.data.sounds import SoundFolderReader

_KNOWN_SUFFIXES = tuple(suffix for known in folders.SUFFIXES.values() for suffix in known)


def read(rows: Any) -> Dataset | None:
    """Reads a list, a Series or a flat array to train on, or returns None if it holds numbers.

    Strings are paths if every one ends like an image or a sound, and otherwise free text. Arrays
    count as images here only if their sizes differ, since otherwise they make one array.
    """
    if not (isinstance(rows, list | tuple) or len(getattr(rows, "shape", ())) == 1):
        return None
    items = list(rows)
    if not items:
        return None
    if all(map(_is_path, items)):
        medium = folders.medium_of([Path(item) for item in items])
        reader = SoundFolderReader() if medium == "sound" else ImageFolderReader()
        return Dataset(folders.read_new(items, medium).x, reader=reader)
    shapes = {item.shape for item in items if isinstance(item, np.ndarray) and item.ndim > 1}
    if len(shapes) > 1 or any(isinstance(item, Image.Image) for item in items):
        return Dataset(folders.read_new(items, "image").x, reader=ImageFolderReader())
    if any(isinstance(item, str) for item in items):
        return _texts(items)
    return None


def _is_path(item: Any) -> bool:
    return isinstance(item, Path) or (
        isinstance(item, str) and item.lower().endswith(_KNOWN_SUFFIXES)
    )


def _texts(items: list[Any]) -> Dataset:
    """A table of one column, which is free text however short its cells are."""
    from ssljax.data.tables.column import Column, ColumnKind  # Only tables need Polars.
    from ssljax.data.tables.reader import TableReader

    reader = TableReader((Column("text", ColumnKind.TEXT),))
    return Dataset(reader.read(items, ReadOptions()).x, reader=reader)
