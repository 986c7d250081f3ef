"""Embeddings on disk, by the content that they were made from."""

import contextlib
import hashlib
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

# An embedding, and what there is to say about its row, or "".
Entry = tuple[NDArray, str]

# Raise this when the same settings come to give other embeddings.
_VERSION = 1
_READ_ONLY = ContextVar("read_only", default=False)


def folder() -> Path:
    """Where the embeddings are kept. Anything in it can be deleted between runs."""
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "ssljax-embeddings"


@contextlib.contextmanager
def read_only() -> Iterator[None]:
    """A context in which new embeddings are not kept. A server's requests must not pile up."""
    token = _READ_ONLY.set(True)
    try:
        yield
    finally:
        _READ_ONLY.reset(token)


class Cache:
    """One SQLite file for each encoder, which runs can share and a kill cannot tear.

    A file that is damaged, full or read-only only costs the time to embed.

    Args:
        settings: All that the embeddings depend on, apart from the content.
    """

    def __init__(self, settings: str) -> None:
        name = hashlib.sha256(f"{_VERSION} {settings}".encode()).hexdigest()[:16]
        self.path = folder() / f"{name}.sqlite"
        self.failure: Exception | None = None
        self.keeps = not _READ_ONLY.get()
        self._database = sqlite3.connect(":memory:")
        try:
            # Embeddings give away much of what a text says, so they are for their owner only.
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            on_disk = sqlite3.connect(self.path, timeout=60)
            self._database.close()
            self._database = on_disk
            on_disk.execute("PRAGMA journal_mode = WAL")
            on_disk.execute("PRAGMA synchronous = NORMAL")
            on_disk.execute("CREATE TABLE IF NOT EXISTS rows (key PRIMARY KEY, vector, remark)")
        except (OSError, sqlite3.Error) as error:
            self.failure = error

    def get(self, key: bytes) -> Entry | None:
        with contextlib.suppress(sqlite3.Error):
            query = self._database.execute("SELECT vector, remark FROM rows WHERE key = ?", (key,))
            for vector, remark in query.fetchall():
                return np.frombuffer(vector, "<f4"), remark
        return None

    def put(self, entries: Iterable[tuple[bytes, Entry]]) -> None:
        if not self.keeps:
            return
        rows = [(key, vector.astype("<f4").tobytes(), remark) for key, (vector, remark) in entries]
        try:
            with self._database:
                self._database.executemany("INSERT OR IGNORE INTO rows VALUES (?, ?, ?)", rows)
        except sqlite3.Error as error:
            self.failure = self.failure or error

    def close(self) -> None:
        self._database.close()
