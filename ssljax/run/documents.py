"""The JSON files of a run. Each carries the version of the stored formats."""

import json
import re
from pathlib import Path
from typing import Any

from ssljax.types import InputError

FORMAT_VERSION = 1

_NUMBERS = re.compile(r"\[\n([-+.\deE,\s]*)\]")


def write(path: Path, content: dict[str, Any]) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION} | content, indent=2)
    # A list of numbers takes one line. Only layout has line breaks: JSON escapes those in text.
    write_text(path, _NUMBERS.sub(lambda m: f"[{' '.join(m[1].split())}]", text) + "\n")


def write_text(path: Path, text: str) -> None:
    """Writes the file whole or not at all."""
    partial = path.with_name(f".{path.name}.partial")
    partial.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")
    partial.replace(path)


def read(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
        version = content.pop("format_version")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is damaged, or was not written by ssljax. Restore it, or use another folder."
        ) from error
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, and this ssljax reads format {FORMAT_VERSION}. "
            "Upgrade ssljax."
        )
    return content
