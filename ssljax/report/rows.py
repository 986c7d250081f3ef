"""Shows rows to a person: their cells, their picture or their sound. `row.html` lays them out."""

import base64
import dataclasses
import io
import wave
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from ssljax.data import originals, pictures, sounds
from ssljax.data.dataset import Dataset, Files

_RATE = 16_000
_SECONDS = 10
_LARGEST_PNG = 64  # JPEG would smear a picture so small that each pixel is seen.


@dataclasses.dataclass(frozen=True)
class Shown:
    """One row, in a form that a page can hold.

    Attributes:
        row: Its index in the data set.
        cells: As plain text, without the label.
        texts: The names of the cells that hold free text.
        picture, sound: A `data:` URI, if the row is an image or a recording.
    """

    row: int
    cells: dict[str, str]
    texts: tuple[str, ...] = ()
    picture: str | None = None
    sound: str | None = None


def show(
    dataset: Dataset, rows: Iterable[int], side: int = 160, seconds: float = _SECONDS
) -> list[Shown]:
    """These rows of the data set, with pictures of at most `side` pixels and `seconds` of sound."""
    source, shown = originals.rows_of(dataset), []
    for row in map(int, rows):
        picture = sound = None
        if isinstance(source, Files) and source.medium == "sound":
            sound = _sound(source.items[row], seconds)
        elif isinstance(source, Files):
            picture = _picture(source.items[row], side)
        elif len(getattr(source, "shape", ())) == 4:
            picture = _picture(_viewable(source[row]), side)
        texts = tuple(getattr(source, "text_columns", ()))
        shown.append(Shown(row, originals.cells(dataset, row), texts, picture, sound))
    return shown


def _viewable(grid: np.ndarray) -> np.ndarray:
    """An array's values may have any range and any channels. They are stretched to 8 bits."""
    if grid.shape[2] not in (1, 3, 4):
        grid = grid.mean(axis=2)
    if grid.dtype == np.uint8 and grid.max() > np.iinfo(np.int8).max:
        return grid
    return np.interp(grid, (grid.min(), grid.max()), (0, 255)).astype(np.uint8)


def _picture(item: Any, side: int) -> str:
    image, stream = pictures.decode(item, side), io.BytesIO()
    image.thumbnail((side, side))
    image.info.clear()  # A page that is passed on must not carry a photograph's comments.
    form = "png" if max(image.size) <= _LARGEST_PNG else "jpeg"
    image.save(stream, form, quality=85)
    return _uri(f"image/{form}", stream)


def _sound(path: Path, seconds: float) -> str:
    samples, stream = sounds.decode(path, _RATE, seconds), io.BytesIO()
    with wave.open(stream, "wb") as file:
        file.setparams((1, 2, _RATE, 0, "NONE", ""))
        file.writeframes((samples.clip(-1, 1) * np.iinfo(np.int16).max).astype("<i2").tobytes())
    return _uri("audio/wav", stream)


def _uri(media_type: str, stream: io.BytesIO) -> str:
    return f"data:{media_type};base64,{base64.b64encode(stream.getvalue()).decode()}"
