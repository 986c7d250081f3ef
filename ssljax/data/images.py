"""The reader of a folder of images."""

import dataclasses
from pathlib import Path
from typing import Any

from ssljax.data import folders
from ssljax.data.dataset import Dataset, Files, ReadOptions
from ssljax.data.pictures import decode, deep_range

__all__ = ["ImageFolderReader", "decode", "deep_range", "read"]


@dataclasses.dataclass(frozen=True)
class ImageFolderReader:
    """Finds new images, for a model that was trained on such."""

    def read(self, source: Any, options: ReadOptions) -> Dataset[Files]:
        """Lists images without labels.

        Args:
            source: A folder, one image, or a list of images. An image is a path, a PIL image or
                an array.
            options: None of them applies.

        Returns:
            The images, not yet decoded. Files have their names as ids.
        """
        return folders.read_new(source, "image")


def read(folder: Path, options: ReadOptions) -> Dataset[Files]:
    """Lists the images to train on, as `folders.read` does."""
    return folders.read(folder, options, "image", ImageFolderReader())
