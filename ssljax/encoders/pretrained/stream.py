"""Embeds rows in a stream: look up, decode, batch by size, run the network, and store."""

import collections
import contextlib
import dataclasses
import functools
import hashlib
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, Protocol

import jax
import numpy as np
from jax import Array
from numpy.typing import NDArray
from PIL import Image
from rich import progress
from rich.console import Console

from ssljax.data import mapped
from ssljax.encoders.pretrained import families
from ssljax.encoders.pretrained.cache import Cache, Entry
from ssljax.encoders.pretrained.checkpoint import Checkpoint
from ssljax.encoders.pretrained.gathering import Gathered
from ssljax.encoders.pretrained.transformer import Transformer
from ssljax.numerics.cpu.compiler import compiled
from ssljax.types import InputError, PyTree

_DECODED_AHEAD = 64
_SECONDS_BETWEEN_LINES = 15


class Row(NamedTuple):
    """One input of the network.

    Attributes:
        values: Padded along the first axis, to a size that depends on this row alone.
        length: How much of the first axis is real.
        tokens: How many tokens the padded values become.
        remark: What the user should know about the row, or "".
    """

    values: NDArray
    length: int
    tokens: int
    remark: str = ""


class Embedder(Protocol):
    """How one medium meets the network. It is a frozen dataclass, whose fields key the cache."""

    noun: ClassVar[str]

    @property
    def checkpoint(self) -> Checkpoint: ...

    def prepare(self, item: Any) -> Row:
        """Decodes one item, or raises `InputError`."""

    def forward(self, network: Transformer, params: PyTree, x: Array, lengths: Array) -> Array:
        """The embeddings of a batch of prepared rows, `[N, D]`."""


@dataclasses.dataclass(frozen=True)
class Embeddings:
    """The embeddings `[N, D]`, the rows `bool[N]` of each remark, and notes for the user."""

    x: NDArray
    remarks: Mapping[str, NDArray]
    notes: Sequence[str]


def embed(embedder: Embedder, items: Sequence[Any]) -> Embeddings:
    """Embeds the items that are not in the cache, and stores each batch as it is done.

    Raises:
        InputError: If an item cannot be read. All the others are embedded and stored first.
    """
    with contextlib.closing(Cache(repr(embedder))) as cache:
        keys = [_digest(item) for item in items]
        table = Gathered(keys)
        for key in table.rows:
            if entry := cache.get(key):
                table.fill(key, entry)
        new = {key: item for key, item in zip(keys, items, strict=True) if key not in table.remarks}
        errors: dict[bytes, InputError] = {}
        if new:
            with _progress(f"Embedding {embedder.noun}", len(new)) as advance:
                for done in _run(embedder, _prepared(embedder, new, errors)):
                    cache.put(done)
                    for key, entry in done:
                        table.fill(key, entry)
                    advance(len(done))
    if errors:
        # Files with the same content, such as empty ones, were decoded only once.
        lines = [
            str(errors[key]).replace(str(new[key]), str(item), 1)
            for key, item in zip(keys, items, strict=True)
            if key in errors
        ]
        kept = bool(table.remarks) and cache.keeps and not cache.failure
        raise InputError(_unreadable(lines, kept))
    remarks = np.array([table.remarks[key] for key in keys], object)
    marked = {remark: remarks == remark for remark in sorted(set(remarks) - {""})}
    notes = [f"  {remark}: {rows.sum():,}" for remark, rows in marked.items()]
    if cache.failure:
        notes.append(f"The embeddings could not be kept in {cache.path} ({cache.failure})")
    return Embeddings(mapped.if_large(table.x), marked, notes)


def padded(values: NDArray, limit: int) -> NDArray:
    """Pads the first axis with zeros to one of four sizes an octave, so that few are compiled."""
    step = max(2 ** (len(values) - 1).bit_length() // 8, 4)
    size = min(-(-len(values) // step) * step, limit)
    result = np.zeros((size, *values.shape[1:]), values.dtype)
    result[: len(values)] = values
    return result


def rows_in_batch(tokens: int) -> int:
    """On a CPU, a batch of more than about 1,000 tokens is no faster."""
    return max((1024 if jax.default_backend() == "cpu" else 16384) // tokens, 1)


@functools.partial(compiled, static_argnums=(0, 1))
def forward(
    embedder: Embedder, network: Transformer, params: PyTree, x: Array, lengths: Array
) -> Array:
    """`embedder.forward`, compiled."""
    return embedder.forward(network, params, x, lengths)


def _run(
    embedder: Embedder, rows: Iterable[tuple[bytes, Row]]
) -> Iterator[list[tuple[bytes, Entry]]]:
    """Yields the entries of each batch. The next batch is decoded while one is computed."""
    network, params = families.load(embedder.checkpoint)
    running: collections.deque[tuple[list[tuple[bytes, Row]], Array]] = collections.deque()

    def finish() -> list[tuple[bytes, Entry]]:
        batch, result = running.popleft()
        vectors = np.asarray(result)[: len(batch)]
        if not np.isfinite(vectors).all():
            raise InputError(
                f"The encoder {embedder.checkpoint.name} gives NaN, so its weights are damaged. "
                "Download it again, or name another `encoder`."
            )
        return [(key, (v, row.remark)) for (key, row), v in zip(batch, vectors, strict=True)]

    for batch in _batches(rows):
        # A last batch is filled up, so that a row's embedding never depends on the others.
        filled = [row for _, row in batch]
        filled += filled[:1] * (rows_in_batch(filled[0].tokens) - len(filled))
        x, lengths = np.stack([row.values for row in filled]), [row.length for row in filled]
        running.append((batch, forward(embedder, network, params, x, np.array(lengths, np.int32))))
        if len(running) > 1:
            yield finish()
    while running:
        yield finish()


def _batches(rows: Iterable[tuple[bytes, Row]]) -> Iterator[list[tuple[bytes, Row]]]:
    """Groups rows of one size."""
    waiting = collections.defaultdict(list)
    for key, row in rows:
        waiting[row.tokens].append((key, row))
        if len(waiting[row.tokens]) == rows_in_batch(row.tokens):
            yield waiting.pop(row.tokens)
    yield from waiting.values()


def _prepared(
    embedder: Embedder, items: Mapping[bytes, Any], errors: dict[bytes, InputError]
) -> Iterator[tuple[bytes, Row]]:
    """Decodes a few items ahead, in threads. What goes wrong is added to `errors`."""
    keys = list(items)
    with ThreadPoolExecutor(4) as pool:
        for start in range(0, len(keys), _DECODED_AHEAD):
            part = keys[start : start + _DECODED_AHEAD]
            for key, future in [(key, pool.submit(embedder.prepare, items[key])) for key in part]:
                try:
                    yield key, future.result()
                except InputError as error:
                    errors[key] = error


def _unreadable(lines: list[str], kept: bool) -> str:
    if len(lines) > 10:
        lines[10:] = [f"{len(lines) - 10:,} more cannot be read."]
    if kept:
        lines.append("The others' embeddings are kept, so the next run starts from here.")
    return "\n".join(lines)


def _digest(item: Any) -> bytes:
    """A checksum of a text, of a file's bytes, or of the values of an array or a PIL image."""
    if isinstance(item, str):
        return hashlib.sha256(item.encode(errors="surrogatepass")).digest()
    if isinstance(item, Path):
        try:
            with item.open("rb") as file:
                return hashlib.file_digest(file, "sha256").digest()
        except OSError:
            return bytes(item)  # Never in the cache. Decoding it says what is wrong.
    try:
        values = np.asarray(item)
    except (OSError, ValueError) as error:
        raise InputError(f"{item!r:.100} cannot be read as an image ({error}).") from error
    header: tuple = values.shape, values.dtype.str
    if isinstance(item, Image.Image):
        header += item.mode, item.getpalette(), item.info.get("transparency"), dict(item.getexif())
    return hashlib.sha256(repr(header).encode() + values.tobytes()).digest()


@contextlib.contextmanager
def _progress(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yields a function that counts rows: on a bar, or in a log as a line now and then."""
    console = Console(stderr=True, quiet=jax.process_index() > 0, highlight=False)
    bar = progress.Progress(
        progress.TextColumn(title),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(compact=True),
        progress.TextColumn("left"),
        console=console,
        transient=True,
        refresh_per_second=2,
        disable=not console.is_terminal,  # In a notebook, a bar would need ipywidgets.
    )
    task, shown = bar.add_task(title, total=total), time.monotonic()

    def advance(count: int) -> None:
        nonlocal shown
        bar.advance(task, count)
        if bar.disable and time.monotonic() > shown + _SECONDS_BETWEEN_LINES:
            shown = time.monotonic()
            console.print(f"{title}: {bar.tasks[0].completed:,.0f} of {total:,}")

    with bar:
        yield advance
