"""Embeds sound with Whisper's encoder."""

import dataclasses
import functools
from typing import Any, ClassVar, Self

import numpy as np
from jax import Array
from numpy.typing import NDArray

from ssljax.data.sounds import decode
from ssljax.encoders.pretrained.checkpoint import Checkpoint, reading
from ssljax.encoders.pretrained.stream import Row, padded
from ssljax.encoders.pretrained.transformer import Transformer, mean_of_first, unit
from ssljax.types import PyTree

SILENT = "Silent"
# The smallest step of 16-bit sound.
_QUIET = 2**-15


@dataclasses.dataclass(frozen=True)
class SoundEmbedder:
    """Whisper's encoder, with the spectrogram that its own files give.

    Whisper pads every clip to 30 seconds. A second of silence after the clip does about as well.
    The embedding is the mean over the clip's own frames.

    Attributes:
        rate: Samples a second.
        window: Samples in a frame of the spectrogram.
        hop: Samples between frames.
        bands: Mel bands in a frame.
        max_frames: A longer clip is cut to its beginning.
    """

    noun: ClassVar[str] = "sounds"

    checkpoint: Checkpoint
    rate: int
    window: int
    hop: int
    bands: int
    max_frames: int

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> Self:
        """Reads the model's settings."""
        with reading(checkpoint):
            settings = checkpoint.required("preprocessor_config.json")
            return cls(
                checkpoint,
                rate=settings["sampling_rate"],
                window=settings["n_fft"],
                hop=settings["hop_length"],
                bands=settings["feature_size"],
                max_frames=2 * checkpoint.settings()["max_source_positions"],
            )

    def prepare(self, item: Any) -> Row:
        limit = self.max_frames * self.hop
        samples, remark = decode(item, self.rate, seconds=limit / self.rate + 1), ""
        if len(samples) > limit:
            remark = f"Cut to the first {limit / self.rate:g} seconds"
        samples = samples[:limit]
        if np.abs(samples).max(initial=0) <= _QUIET:
            remark = SILENT
        samples = np.pad(samples, (0, -len(samples) % self.hop))
        frames = max(len(samples) // self.hop, 1)
        with_silence = np.pad(samples, (0, self.rate)).reshape(-1, self.hop)[: self.max_frames]
        values = self.spectrogram(padded(with_silence, self.max_frames).ravel())
        return Row(values, length=frames, tokens=len(values) // 2, remark=remark)

    def spectrogram(self, samples: NDArray) -> NDArray:
        """Whisper's log-mel spectrogram, `[len(samples) // hop, bands]`."""
        mirrored = np.pad(samples, self.window // 2, "reflect")
        frames = np.lib.stride_tricks.sliding_window_view(mirrored, self.window)[:: self.hop][:-1]
        power = np.abs(np.fft.rfft(frames * np.hanning(self.window + 1)[:-1])) ** 2
        mel = power @ _mel_filters(self.rate, self.window, self.bands)
        logs = np.log10(np.maximum(mel, 1e-10))
        return (np.maximum(logs, logs.max() - 8) / 4 + 1).astype(np.float32)

    def forward(self, network: Transformer, params: PyTree, x: Array, lengths: Array) -> Array:
        states = network.states(params, x, lengths)[-1]
        return unit(mean_of_first(states, (lengths + 1) // 2))


@functools.cache
def _mel_filters(rate: int, window: int, bands: int) -> NDArray:
    """Triangles of equal area up to 8 kHz, on Slaney's scale, which is linear below 1 kHz."""
    mels = np.linspace(0, 15 + 27 * np.log(8) / np.log(6.4), bands + 2)
    edges = np.where(mels < 15, mels * 1000 / 15, 1000 * 6.4 ** ((mels - 15) / 27))
    frequencies = np.fft.rfftfreq(window, 1 / rate)
    triangles = [np.interp(frequencies, edges[i : i + 3], (0, 1, 0)) for i in range(bands)]
    return np.stack(triangles, axis=1) * 2 / (edges[2:] - edges[:-2])
