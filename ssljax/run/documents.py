"""The JSON files of a run. Each carries the version of the stored formats."""

import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from ssljax.types import InputError

FORMAT_VERSION = 2

_NUMBERS = re.compile(r"\[\n([-+.\deE,\s]*)\]")


def write(path: Path, content: dict[str, Any]) -> None:
    text = json.dumps({"format_version": FORMAT_VERSION} | content, indent=2)
    # A list of numbers takes one line. Only layout has line breaks: JSON escapes those in text.
    write_text(path, _NUMBERS.sub(lambda m: f"[{' '.join(m[1].split())}]", text) + "\n")


def write_text(path: Path, text: str | Iterable[str]) -> None:
    """Writes the file whole or not at all. A long text may come in pieces."""
    partial = path.with_name(f".{path.name}.partial")
    with partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        file.writelines([text] if isinstance(text, str) else text)
    partial.replace(path)


def read(path: Path, upgrade: Callable[[dict], dict] = dict) -> dict[str, Any]:
    """The content of the file. `upgrade` turns that of format 1 into today's."""
    try:
        content = json.loads(path.read_bytes())
        version = content.pop("format_version")
        content = upgrade(content) if version == 1 else content
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is damaged, or was not written by ssljax. Restore it, or use another folder."
        ) from error
    if version not in range(1, FORMAT_VERSION + 1):
        raise InputError(
            f"{path} has format {version}, and this ssljax reads up to {FORMAT_VERSION}. "
            "Upgrade ssljax."
        )
    return content
