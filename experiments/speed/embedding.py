"""Embeds identical tensors with ssljax and with transformers, and prints speed and agreement.

    pip install ".[peers]"
    taskset -c 0 python experiments/speed/embedding.py [MODEL ...]

It counts CPU time, so pin it to one core. It downloads the models, which default to those of
`encoder=auto`. Both sides get the same batches, already tokenized or decoded.
"""

import copy
import ctypes
import dataclasses
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import numpy as np
import soundfile
import torch
import transformers
from numpy.typing import NDArray
from sklearn.datasets import load_sample_images
from torch.nn.functional import normalize

from ssljax.encoders.pretrained import families, files, stream, table
from ssljax.encoders.pretrained.checkpoint import locate
from ssljax.encoders.pretrained.images import ImageEmbedder
from ssljax.encoders.pretrained.sounds import SoundEmbedder
from ssljax.encoders.pretrained.text import TextEmbedder

REPEATS = 7
TEXT_TOKENS = 56  # About a news item's.
# Each takes a model and a batch, and returns the embeddings.
Peer = Callable[[Any, NDArray, NDArray], Any]


@dataclasses.dataclass(frozen=True)
class Case:
    """A batch's worth of rows, and how transformers embeds them."""

    embedder: stream.Embedder
    rows: list[stream.Row]
    peer: Peer
    size: str


def _text(name: str) -> Case:
    """Passages of Python's own documentation. transformers must find the same tokens."""
    embedder = TextEmbedder.of(families.find(name, "text"))
    embedder = dataclasses.replace(embedder, max_tokens=TEXT_TOKENS, pooling=("mean",))
    texts = [text for text in topics.values() if len(text) > 1000]
    texts = texts[: stream.rows_in_batch(TEXT_TOKENS)]
    rows = [embedder.prepare(text) for text in texts]
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    ids = tokenizer(texts, truncation=True, max_length=TEXT_TOKENS)["input_ids"]
    print(f"  the same tokens: {np.mean(np.array(ids) == [row.values for row in rows]):.1%}")

    def peer(model: Any, x: NDArray, lengths: NDArray) -> Any:
        return model(torch.from_numpy(x).long()).last_hidden_state.mean(1)

    return Case(embedder, rows, peer, f"texts of {TEXT_TOKENS} tokens")


def _images(name: str) -> Case:
    """Parts of scikit-learn's two photographs."""
    embedder = ImageEmbedder.of(families.find(name, "image"))
    photographs = load_sample_images().images
    rows = [embedder.prepare(photographs[i % 2][20 * i :, 60 * i :]) for i in range(8)]

    def peer(model: Any, x: NDArray, lengths: NDArray) -> Any:
        pixels = (torch.from_numpy(x) / 255 - torch.tensor(embedder.mean)) / torch.tensor(
            embedder.deviation
        )
        out = model(pixels.permute(0, 3, 1, 2).to(model.dtype), output_hidden_states=True)
        middle = model.layernorm(out.hidden_states[2 * model.config.num_hidden_layers // 3])
        return torch.cat([normalize(out.last_hidden_state[:, 0]), normalize(middle.mean(1))], 1)

    count = stream.rows_in_batch(rows[0].tokens)
    return Case(embedder, rows[:count], peer, f"images of {embedder.side} pixels")


def _sound(name: str) -> Case:
    """A chirp of 30 seconds, which is the only length that transformers takes."""
    embedder = SoundEmbedder.of(families.find(name, "sound"))
    samples = np.sin(np.arange(30 * embedder.rate) ** 2 / 1e6) / 2
    samples += np.random.default_rng(0).normal(0, 0.01, len(samples))
    with tempfile.TemporaryDirectory() as folder:
        soundfile.write(Path(folder, "chirp.wav"), samples, embedder.rate, "FLOAT")
        row = embedder.prepare(Path(folder, "chirp.wav"))
    extractor = transformers.AutoFeatureExtractor.from_pretrained(name)
    theirs = extractor(samples, sampling_rate=embedder.rate)["input_features"][0].T
    print(f"  the spectrograms differ by at most {np.abs(theirs - row.values).max():.0e}")

    def peer(model: Any, x: NDArray, lengths: NDArray) -> Any:
        frames = torch.from_numpy(x).transpose(1, 2).to(model.dtype)
        return model.encoder(frames).last_hidden_state.mean(1)

    return Case(embedder, [row], peer, "clips of 30 seconds")


def _race(name: str) -> None:
    print(name)
    medium = families.FAMILIES[locate(name).settings()["model_type"]].medium
    case = {"text": _text, "image": _images, "sound": _sound}[medium](name)
    x = np.stack([row.values for row in case.rows])
    lengths = np.array([row.length for row in case.rows], np.int32)
    network, params = families.load(case.embedder.checkpoint)
    exact = transformers.AutoModel.from_pretrained(name, dtype=torch.float32)
    half = copy.deepcopy(exact).to(torch.bfloat16)
    contenders = {
        "transformers, float32": lambda: case.peer(exact, x, lengths).float(),
        "transformers, bfloat16": lambda: case.peer(half, x, lengths).float(),
        "ssljax": lambda: stream.forward(case.embedder, network, params, x, lengths),
    }
    # The first call compiles.
    outputs = {title: np.asarray(work(), np.float64) for title, work in contenders.items()}
    seconds: dict[str, list[float]] = {title: [] for title in contenders}
    for _ in range(REPEATS):
        for title, work in contenders.items():
            start = time.process_time()
            np.asarray(work())
            seconds[title].append(time.process_time() - start)
    units = {title: y / np.linalg.norm(y, axis=1, keepdims=True) for title, y in outputs.items()}
    for title, times in seconds.items():
        cosine = (units[title] * units["transformers, float32"]).sum(axis=1).min()
        ratios = np.array(times) / seconds["ssljax"]
        print(
            f"  {title:<24}{len(x) / statistics.median(times):6.1f} {case.size} a second; "
            f"{np.median(ratios):.2f}x ssljax's time ({ratios.min():.2f} to {ratios.max():.2f}); "
            f"least cosine {cosine:.5f}"
        )


def main(names: list[str]) -> None:
    # glibc would return large blocks to the system, and PyTorch would lose time to page faults.
    for option in (-1, -3):  # M_TRIM_THRESHOLD and M_MMAP_THRESHOLD.
        ctypes.CDLL(None).mallopt(option, 2**31 - 1)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(1)
    with torch.inference_mode():
        for name in names or [table.ENGLISH, *files.DEFAULTS.values()]:
            _race(name)


if __name__ == "__main__":
    main(sys.argv[1:])
