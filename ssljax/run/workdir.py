"""A run's folder, and which run may use it."""

import contextlib
import datetime
import itertools
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from ssljax import hyperparameters
from ssljax.run import devices, documents, migration
from ssljax.types import InputError

Config = dict[str, Any]

_LOCK = ".lock"
_CLAIM = "run.json"
_SHOWN_DIFFERENCES = 3


def create_default(name: str) -> Path:
    """Makes a new folder under `runs/`."""
    stem = f"{name.rpartition(':')[2]}-{datetime.datetime.now():%Y%m%d-%H%M%S}"
    try:
        Path("runs").mkdir(exist_ok=True)
        for attempt in itertools.count():
            folder = Path("runs", f"{stem}-{attempt}" if attempt else stem)
            with contextlib.suppress(FileExistsError):
                folder.mkdir()
                break
    except OSError as error:
        raise InputError(
            f"No folder can be made in {Path('runs').absolute()} ({error.strerror}). "
            "Name another place with `workdir`."
        ) from error
    return folder


def stored_config(folder: Path) -> Config | None:
    """The config of the run in `folder`, if that run has stored anything that could be lost."""
    if not folder.is_dir() or not (folder / _CLAIM).exists():
        return None
    config = documents.read(folder / _CLAIM, upgrade=migration.run)
    stored = [*folder.glob("checkpoints/*"), *folder.glob("model"), *folder.glob("result.json")]
    return config if stored else None


@contextlib.contextmanager
def claim(folder: Path, config: Config) -> Iterator[None]:
    """Holds `folder` for the run with this `config`, unless it belongs to something else."""
    if not devices.all_agree(zlib.crc32(json.dumps(config).encode())):
        raise InputError("The processes differ in their job or their data. Give all the same.")
    with contextlib.ExitStack() as held:
        refusal = None
        if devices.is_leader():
            try:
                _require_no_foreign_files(folder)
                folder.mkdir(parents=True, exist_ok=True)
                held.enter_context(filelock.FileLock(folder / _LOCK, timeout=0))
                if earlier := stored_config(folder):
                    _require_same_run(folder, earlier, config)
                else:
                    documents.write(folder / _CLAIM, config)
            except filelock.Timeout:
                refusal = f"Another run is using {folder}. Wait for it, or use another `workdir`."
            except (InputError, OSError) as error:
                refusal = str(error)
        if devices.leader_decides(refusal is not None):
            raise InputError(refusal or f"The first process could not use {folder}.")
        yield


def _require_no_foreign_files(folder: Path) -> None:
    if not folder.exists() or (folder / _CLAIM).exists():
        return
    if not folder.is_dir() or any(not path.name.startswith(".") for path in folder.iterdir()):
        raise InputError(f"{folder} holds something other than a run. Use a new `workdir`.")


def _require_same_run(folder: Path, earlier: Config, config: Config) -> None:
    """Compares what both have, so that a setting which a later release adds stops no run."""
    pairs = {name: (earlier[name], config[name]) for name in config if name in earlier}
    before, now = pairs.pop("settings")
    for name, value in now.items():
        for stored_name in {name, hyperparameters.short_name(name)} & set(before):
            pairs[name] = before[stored_name], value
    differences = [
        f"{name} differs" if isinstance(new, list) else f"{name} was {old} and is now {new}"
        for name, (old, new) in pairs.items()
        if not _same(old, new)
    ]
    if differences:
        raise InputError(
            f"{folder} belongs to a different run: {'; '.join(differences[:_SHOWN_DIFFERENCES])}. "
            "Repeat that run's job to resume it, or use a new `workdir`."
        )


def _same(old: Any, new: Any) -> bool:
    """Lists are fingerprints, which another machine or JAX may round differently."""
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and np.allclose(old, new, rtol=1e-3, atol=1e-9)
    return bool(old == new)
