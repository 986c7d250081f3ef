"""The rounds of labeling: their record, their place in a workdir, and the command for the next."""

import csv
import dataclasses
import io
import shlex
import shutil
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ssljax.data.added import Added, Round
from ssljax.data.checks import LABEL
from ssljax.data.dataset import Dataset
from ssljax.run import devices, display, workdir
from ssljax.types import InputError

FORMS = ("label_next", "suspect_labels")

_EARLIER = "earlier"
# What a run writes. `result.json` moves last, so that an interrupted move can be repeated.
_WRITTEN = (
    *("predictions.csv", "label_next.html", "report.html", "metrics.jsonl", "tensorboard"),
    *("baseline", "held_out_[0-9]", "checkpoints", "model", "result.json"),
)
_SCORES = ("test", "transductive", "held_out")
_SAMPLE_ROWS = 100


def this_round(result: dict[str, Any], added: Added) -> Round:
    """The round whose `result.json` has this content."""
    scored_on = next((kind for kind in _SCORES if result[f"{kind}_metrics"]), _SCORES[-1])
    return Round(
        round=1 + max((each.round for each in added.rounds), default=0),
        labels=result["config"]["labels"],
        metric=result["metric"],
        score=result[f"{scored_on}_metrics"].get(result["metric"]),
        scored_on=scored_on,
    )


def config(dataset: Dataset) -> workdir.Config:
    """The entries of `run.json` that tell a new round from other data, and from the same run."""
    sample = np.asarray(dataset.x[:: len(dataset.x) // _SAMPLE_ROWS + 1], np.float32)
    added = dataset.added
    answers = str([added.rows.tolist(), added.reviewed.tolist()]).encode()
    return {
        "rows_checksum": f"{zlib.crc32(sample.tobytes()):08x}",
        "added_checksum": f"{zlib.crc32(answers):08x}" if added.files else None,
    }


def make_room(folder: Path, now: workdir.Config, added: Added) -> None:
    """Moves the run in `folder` to `earlier/N`, if the run to come is its next round.

    A file that a person has filled in, or has named in `more_labels`, stays where it is.
    """
    stored = workdir.stored_config(folder) or {}
    follows = (
        any(added.files.values())
        and stored.get("rows_checksum") == now["rows_checksum"]
        and any(stored[key] != now[key] for key in ("data_checksum", "added_checksum"))
    )
    if not devices.leader_decides(follows):
        return
    if added.forgotten or now["labels"] < stored["labels"]:
        raise InputError(
            f"The run in {folder} has labels that this one would lose. Give the files of all "
            "rounds in `more_labels`, separated by commas, or use a new `workdir`."
        )
    with workdir.claim(folder, stored):
        if not devices.is_leader():
            return
        place = folder / _EARLIER / str(1 + max(_earlier(folder), default=0))
        place.mkdir(parents=True)
        shutil.copy(folder / "run.json", place)
        named = {Path(path).expanduser().resolve() for path in added.files}
        forms = [path for stem in FORMS for path in folder.glob(f"{stem}*.csv")]
        blank = [path for path in forms if path.resolve() not in named and _is_blank(path)]
        for path in [*blank, *(path for name in _WRITTEN for path in folder.glob(name))]:
            path.rename(place / path.name)
        display.show(f"The run that was in {folder} has moved to {place}")


def file_name(folder: Path, stem: str) -> str:
    """The name of this round's form. It has a number once an earlier one has stayed in `folder`."""
    earlier = _earlier(folder)
    moved = (folder / _EARLIER / str(number) / f"{stem}.csv" for number in earlier)
    return f"{stem}.csv" if all(map(Path.exists, moved)) else f"{stem}_{max(earlier) + 1}.csv"


def next_steps(result: dict[str, Any], folder: Path, added: Added, job: Any) -> list[str]:
    """The lines that tell a person how to go on from the run of this `Job`."""
    labeling, lines = result.get("labeling"), []
    if not labeling:
        return []
    files = [path for path, answers in added.files.items() if answers]
    if count := labeling["suspects"]:
        files.append(str(folder / labeling["suspect_labels"]))
        labels = "1 label" if count == 1 else f"{count:,} labels"
        lines.append(f"{labels} may be wrong. Confirm or correct them in {files[-1]}")
    if count := labeling["suggested"]:
        files.append(str(folder / labeling["label_next"]))
        lines += [
            f"To improve the model, label some of the {count:,} rows in {files[-1]}",
            f"  or in {folder / 'label_next.html'}, which saves a file to give in its place.",
        ]
    if not lines:
        return []
    again = dataclasses.replace(job, workdir=str(folder), more_labels=tuple(files))
    if display.spelling.get() is str:  # Only the command line sets another spelling.
        return [*lines, f"Then train again with workdir={str(folder)!r}, more_labels={files!r}"]
    return [*lines, "Then run:", f"  {_command(again)}"]


def _command(job: Any) -> str:
    """The command line of a job that came from one."""
    words = ["ssljax", "train"]
    for field in dataclasses.fields(job):
        value = getattr(job, field.name)
        if "help" not in field.metadata or value == field.default:
            continue
        if isinstance(value, bool):
            words.append(f"--{field.name}" if value else f"--no{field.name}")
        else:
            text = _joined(value) if isinstance(value, list | tuple) else str(value)
            words.append(f"--{field.name}={shlex.quote(text)}")
    words += [f"--set={shlex.quote(f'{name}={value}')}" for name, value in job.settings.items()]
    return " ".join(words)


def _joined(items: Sequence[str]) -> str:
    """A flag's list is a line of CSV, so an item may hold a comma."""
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(items)
    return text.getvalue()


def _earlier(folder: Path) -> list[int]:
    return [int(path.name) for path in folder.glob(f"{_EARLIER}/*") if path.name.isdecimal()]


def _is_blank(path: Path) -> bool:
    """Whether the form is surely not filled in. One that was saved in another way may be."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            return all(line.get(LABEL) == "" for line in csv.DictReader(file))
    except (UnicodeError, csv.Error):
        return False
