"""A run's folder, and who may use it."""

import contextlib
import datetime
import itertools
import json
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from ssljax.run import devices, documents
from ssljax.types import InputError

_LOCK = ".lock"
_CLAIM = "run.json"


def create_default(name: str) -> Path:
    """Makes a new folder under `runs/`."""
    stem = f"{name}-{datetime.datetime.now():%Y%m%d-%H%M%S}"
    for attempt in itertools.count():
        folder = Path("runs", f"{stem}-{attempt}" if attempt else stem)
        with contextlib.suppress(FileExistsError):
            folder.mkdir(parents=True)
            break
    return folder


@contextlib.contextmanager
def claim(folder: Path, config: dict[str, Any]) -> Iterator[None]:
    """Holds `folder` for the run with this `config`, unless it belongs to something else."""
    if not devices.all_agree(zlib.crc32(json.dumps(config).encode())):
        raise InputError("The processes differ in their flags or their data. Give all the same.")
    with contextlib.ExitStack() as held:
        refusal = None
        if devices.is_leader():
            try:
                _require_no_foreign_files(folder)
                folder.mkdir(parents=True, exist_ok=True)
                held.enter_context(filelock.FileLock(folder / _LOCK, timeout=0))
                _require_same_run(folder, config)
                documents.write(folder / _CLAIM, config)
            except filelock.Timeout:
                refusal = f"Another run is using {folder}. Wait for it, or use another --workdir."
            except (InputError, OSError) as error:
                refusal = str(error)
        if devices.leader_says(refusal is not None):
            raise InputError(refusal or f"The first process could not use {folder}.")
        yield


def _require_no_foreign_files(folder: Path) -> None:
    if not folder.exists() or (folder / _CLAIM).exists():
        return
    if not folder.is_dir() or any(not path.name.startswith(".") for path in folder.iterdir()):
        raise InputError(f"{folder} holds something other than a run. Use a new --workdir.")


def _require_same_run(folder: Path, config: dict[str, Any]) -> None:
    if not (folder / _CLAIM).exists():
        return
    earlier = documents.read(folder / _CLAIM)
    differences = [
        f"{name} was {earlier.get(name)} and is now {config.get(name)}"
        for name in config | earlier
        if earlier.get(name) != config.get(name)
    ]
    # A run that failed before its first checkpoint has left nothing to lose.
    stored = [*folder.glob("checkpoints/*"), *folder.glob("model"), *folder.glob("result.json")]
    if differences and stored:
        raise InputError(
            f"{folder} belongs to a different run: {'; '.join(differences[:3])}. Repeat that "
            "run's command to resume it, or use a new --workdir."
        )
