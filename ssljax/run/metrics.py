"""`metrics.jsonl`."""

import contextlib
import json
from pathlib import Path
from typing import Any

from ssljax.run import devices, documents


class MetricsLog:
    """A run's records, and their file if it has one. Only the leader touches that."""

    def __init__(self, path: Path | None) -> None:
        self._path = path if devices.is_leader() else None
        self.records: list[dict[str, Any]] = []

    def rewind(self, step: int) -> None:
        """Reads the file up to the checkpoint of `step`. It forgets the rest, and damaged lines."""
        lines = self._path.read_bytes().splitlines() if self._path and self._path.exists() else []
        records = []
        for line in lines:
            with contextlib.suppress(ValueError, KeyError, TypeError):
                if (record := json.loads(line))["step"] <= step:
                    records.append(record)
        self.replace(records)

    def replace(self, records: list[dict[str, Any]]) -> None:
        self.records = records
        if self._path:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            documents.write_text(self._path, "".join(json.dumps(r) + "\n" for r in records))

    def append(self, record: dict[str, Any]) -> None:
        self.records.append(record)
        if self._path:
            with self._path.open("a") as file:
                file.write(json.dumps(record) + "\n")
