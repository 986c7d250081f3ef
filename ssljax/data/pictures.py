"""Decodes one image as a viewer would show it: upright, in 8 bits, and on white."""

import contextlib
import functools
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from ssljax.data.limits import require_within
from ssljax.types import InputError

# The values of black and of white in images of more than 8 bits.
DeepRange = tuple[float, float]

_FORMATS = ("PNG", "JPEG", "BMP", "GIF", "TIFF", "WEBP", "PPM", "AVIF", "HEIF")
_DEEP_MODES = ("I", "F")
_WHITES = (255, 1023, 4095, 16383, 65535)
_NATIVE = "L" if sys.byteorder == "little" else "B"


def decode(
    item: Any, side: int | None = None, deep_range: DeepRange | None = None, deep_color: bool = True
) -> Image.Image:
    """Decodes an image upright, in 8-bit RGB, and on white where it is transparent.

    Args:
        item: A path, a PIL image, or an array `[H, W]` or `[H, W, channels]`.
        side: The size that is needed. A JPEG is then decoded faster, at a smaller size whose
            sides are no shorter than this. Nothing is resized.
        deep_range: Black and white, should the image have more than 8 bits. By default they
            follow from the image itself.
        deep_color: Whether that range also applies to color. Otherwise the top 8 bits count.

    Returns:
        The image.

    Example:
        >>> decode(np.zeros((4, 6), np.uint8)).size
        (6, 4)
    """
    image = _upright(item, side)
    shades = _deep_shades(item, image, deep_color)
    if shades is not None:
        black, white = deep_range or _range_of([shades])
        if image.mode.startswith(_DEEP_MODES) or (black, white) != (0, _WHITES[-1]):
            scaled = np.interp(shades, (black, white), (0, 255)).round().astype(np.uint8)
            alpha = image.getchannel("A") if image.mode == "RGBA" else None
            image = Image.fromarray(scaled)
            if alpha:
                image.putalpha(alpha)
    if image.has_transparency_data:
        paper = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(paper, image.convert("RGBA"))
    return image.convert("RGB")


def deep_range(items: Sequence[Any]) -> DeepRange | None:
    """Black and white in the images of more than 8 bits, or None if there are none.

    They seldom fill their type: cameras store 12 bits in 16, and floats run to 1 or anywhere.
    """
    ends = []
    for item in filter(_may_be_deep, items):
        if (shades := _deep_shades(item, _upright(item, None), True)) is not None:
            ends.append(np.array([shades.min(), shades.max()]))
    return _range_of(ends) if ends else None


def _range_of(arrays: Sequence[NDArray]) -> DeepRange:
    low, high = min(float(a.min()) for a in arrays), max(float(a.max()) for a in arrays)
    whites = (1,) if any(array.dtype.kind == "f" for array in arrays) else _WHITES
    return min(0, low), next((white for white in whites if white >= high), high)


def _may_be_deep(item: Any) -> bool:
    if not isinstance(item, Path):
        return True
    with _open(item) as file:
        return file.mode.startswith(_DEEP_MODES) or bool(_deep_layout(file))


def _upright(item: Any, side: int | None) -> Image.Image:
    if isinstance(item, Image.Image):
        return ImageOps.exif_transpose(item)
    if isinstance(item, Path):
        with _open(item) as file:
            file.draft(None, (side, side) if side else None)
            return ImageOps.exif_transpose(file)
    array = _array(item)
    # Of a deeper array, this has only the size. `_deep_shades` has the values.
    if array.dtype != np.uint8:
        return Image.new("F", array.shape[1::-1])
    return Image.fromarray(array)


def _array(item: Any) -> NDArray:
    array = np.asarray(item)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    shaped = array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))
    if not shaped or not array.size or array.dtype.kind not in "biuf":
        raise InputError(
            f"An array of {array.dtype} with shape {array.shape} is not an image. Give paths, PIL "
            "images, or arrays [H, W] or [H, W, 3]."
        )
    return array.astype(np.uint8) * np.uint8(255) if array.dtype == bool else array


def _deep_shades(item: Any, image: Image.Image, deep_color: bool) -> NDArray | None:
    """The values of an image of more than 8 bits, without its alpha."""
    if image.mode.startswith(_DEEP_MODES):
        shades = np.asarray(image) if isinstance(item, Path | Image.Image) else _array(item)
        shades = shades[..., :3] if shades.ndim == 3 else shades
        return np.nan_to_num(shades, posinf=0, neginf=0)
    if not (deep_color and isinstance(item, Path) and image.mode in ("RGB", "RGBA")):
        return None
    with _open(item) as file:
        if not (layout := _deep_layout(file)):
            return None
        # Pillow keeps the high byte of deep color. Told the other byte order, it keeps the low one.
        bands, order = layout.replace("16N", f"16{_NATIVE}").split(";16")
        other = "RGBA" if bands == "LA" else f"{bands};16{'L' if order == 'B' else 'B'}"
        file.tile = [
            tile._replace(args=other if isinstance(tile.args, str) else (other, *tile.args[1:]))
            for tile in file.tile
        ]
        low = np.asarray(ImageOps.exif_transpose(file))
    low = low[..., 1:2] if bands == "LA" else low[..., :3]
    return 256 * np.asarray(image)[..., :3].astype(np.uint16) + low


def _deep_layout(file: Any) -> str | None:
    """Pillow's name for the bytes of a color file with 16 bits a channel, such as `RGB;16B`."""
    if file.format not in ("PNG", "TIFF") or not file.tile:
        return None
    arguments = file.tile[0].args
    layout = arguments if isinstance(arguments, str) else arguments[0]
    return layout if layout[:-1] in ("RGB;16", "RGBA;16", "LA;16") else None


@contextlib.contextmanager
def _open(path: Path) -> Iterator[Any]:
    _register_heif()
    try:
        with Image.open(path, formats=_FORMATS) as file:
            require_within(file.width * file.height, "pixels in an image", path)
            yield file
    except InputError:
        raise
    except (
        OSError,
        EOFError,
        SyntaxError,
        ValueError,
        RuntimeError,
        Image.DecompressionBombError,
    ) as error:
        raise InputError(
            f"{path} cannot be read as an image ({error}). Save it as PNG or JPEG, or remove it."
        ) from error


@functools.cache
def _register_heif() -> None:
    import pillow_heif  # Only image files need it.

    pillow_heif.register_heif_opener()
