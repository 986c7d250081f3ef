"""The reader of a folder of sounds, and how one of them is decoded."""

import dataclasses
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ssljax.data import folders
from ssljax.data.dataset import Dataset, Files, ReadOptions
from ssljax.types import InputError

# Resampling builds a filter in proportion to the rate, which a damaged header can make huge.
_HIGHEST_RATE = 768_000


@dataclasses.dataclass(frozen=True)
class SoundFolderReader:
    """Finds new sounds, for a model that was trained on such."""

    def read(self, source: Any, options: ReadOptions) -> Dataset[Files]:
        """Lists the sounds of a folder, of one path or of a list of paths, without labels."""
        return folders.read_new(source, "sound")


def read(folder: Path, options: ReadOptions) -> Dataset[Files]:
    """Lists the sounds to train on, as `folders.read` does."""
    return folders.read(folder, options, "sound", SoundFolderReader())


def decode(path: Path, rate: int, seconds: float) -> NDArray:
    """The start of a sound file, in one channel.

    Args:
        path: A wav, flac, ogg or mp3 file.
        rate: The samples a second that are wanted.
        seconds: How much to read, at most.

    Returns:
        Samples from -1 to 1, in float32.
    """
    import soundfile
    from scipy.signal import resample_poly

    try:
        with path.open("rb") as stream, soundfile.SoundFile(stream) as file:
            if file.samplerate > _HIGHEST_RATE:
                raise ValueError(f"it claims {file.samplerate:,} samples a second")
            samples = file.read(round(seconds * file.samplerate), "float32", always_2d=True)
            if not np.isfinite(samples).all():
                raise ValueError("it holds NaN or infinity")
            return resample_poly(samples.mean(axis=1), rate, file.samplerate).astype(np.float32)
    except (OSError, ValueError, soundfile.SoundFileError) as error:
        cause = getattr(error, "error_string", str(error)).rstrip(".")
        raise InputError(
            f"{path} cannot be read as sound ({cause}). Save it as wav, flac, ogg or mp3, or "
            "remove it."
        ) from error
