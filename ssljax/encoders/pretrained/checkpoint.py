"""A pretrained model's files, from Hugging Face or from a folder. Only JSON and safetensors."""

import contextlib
import dataclasses
import hashlib
import json
import logging
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ssljax.types import InputError

_SETTINGS = (
    "config.json",
    "modules.json",
    "preprocessor_config.json",
    "sentence_bert_config.json",
    "config_sentence_transformers.json",
    "*Pooling/config.json",
)
_WEIGHTS = ("model.safetensors", "model-*-of-*.safetensors")
_FILES = (*_SETTINGS, "tokenizer.json", *_WEIGHTS)


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    """One version of a pretrained model.

    Attributes:
        name: A Hugging Face name, or the absolute path of a folder.
        revision: The commit on Hugging Face, or a checksum of the folder's files.
    """

    name: str
    revision: str

    def settings(self, file: str = "config.json") -> Any:
        """The content of one of the model's JSON files, or `{}` if it has no such file."""
        path = self._folder(_SETTINGS) / file
        return json.loads(path.read_bytes()) if path.exists() else {}

    def required(self, file: str) -> Any:
        """The content of a JSON file that the model cannot do without."""
        if not (content := self.settings(file)):
            raise KeyError(file)
        return content

    def tokenizer(self) -> Path:
        """The tokenizer's file."""
        path = self._folder(["tokenizer.json"]) / "tokenizer.json"
        if not path.exists():
            raise InputError(
                f"The encoder {self.name} has no tokenizer.json. Save its tokenizer with "
                "save_pretrained, in a folder with the model, and name that as the `encoder`."
            )
        return path

    def weights(self) -> list[Path]:
        """The safetensors files, which are downloaded if need be."""
        folder = self._folder(_WEIGHTS, bar=not _matches(self._folder(_SETTINGS), _WEIGHTS))
        if Path(self.name).is_absolute() and _checksum(folder) != self.revision:
            raise InputError(
                f"The files in {folder} have changed since the model was trained on their "
                "embeddings. Put the old ones back, or train again."
            )
        paths = _matches(folder, _WEIGHTS)
        if not paths:
            raise InputError(
                f"The encoder {self.name} has no model.safetensors. Pickled weights, such as "
                "pytorch_model.bin, can run code and are never loaded. Convert them to "
                "safetensors, or name another `encoder`."
            )
        return paths

    def _folder(self, patterns: Sequence[str], bar: bool = False) -> Path:
        if not Path(self.name).is_absolute():
            return _download(self.name, self.revision, patterns, bar)
        if not Path(self.name).is_dir():
            raise InputError(
                f"The model was trained with the encoder in {self.name}, which is not there. "
                "Copy that folder to the same place."
            )
        return Path(self.name)


def locate(name: str) -> Checkpoint:
    """The current version of the model with this Hugging Face name, or in this folder."""
    path = Path(name).expanduser()
    if name and path.is_dir():
        if not (path / "config.json").exists():
            raise InputError(
                f"{path} has no config.json. The `encoder` must be the folder of a Hugging Face "
                "model, with config.json and model.safetensors."
            )
        return Checkpoint(str(path.resolve()), _checksum(path))
    if path.is_absolute() or path.exists() or name.startswith("."):
        raise InputError(f"The `encoder` {name!r} is not a folder. Name the model's folder.")
    return Checkpoint(name, _download(name, None, _SETTINGS).name)


@contextlib.contextmanager
def reading(checkpoint: Checkpoint) -> Iterator[None]:
    """Turns what a damaged or incomplete model raises into one message."""
    from safetensors import SafetensorError

    try:
        yield
    except InputError:
        raise
    except (SafetensorError, OSError, LookupError, TypeError, ValueError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"The encoder {checkpoint.name} is damaged or incomplete ({cause}). Download it "
            "again, or name another `encoder`."
        ) from error


def _download(name: str, revision: str | None, patterns: Sequence[str], bar: bool = False) -> Path:
    """The folder in Hugging Face's cache. A revision whose files are there needs no network."""
    import huggingface_hub
    from huggingface_hub.errors import HTTPError

    try:
        with _quietly(bar):
            folder = huggingface_hub.snapshot_download(
                name, revision=revision, allow_patterns=list(patterns)
            )
    except (OSError, ValueError, HTTPError) as error:
        raise InputError(
            f"The encoder {name} is not on this machine, and could not be downloaded from Hugging "
            "Face. Check the name and the network. Or copy the model's folder here and give "
            "`encoder='path/to/folder'`, or train without one, with `encoder='none'`."
        ) from error
    return Path(str(folder))


@contextlib.contextmanager
def _quietly(bar: bool) -> Iterator[None]:
    """Keeps the client's advice and retries out of a run's output."""
    with warnings.catch_warnings(action="ignore"):  # In a notebook, tqdm asks for ipywidgets.
        from huggingface_hub.utils import disable_progress_bars

    logger = logging.getLogger("huggingface_hub")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        with contextlib.nullcontext() if bar else disable_progress_bars():
            yield
    finally:
        logger.setLevel(level)


def _matches(folder: Path, patterns: Sequence[str]) -> list[Path]:
    return sorted(path for pattern in patterns for path in folder.glob(pattern))


def _checksum(folder: Path) -> str:
    total = hashlib.sha256()
    for path in _matches(folder, _FILES):
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()[:40]
