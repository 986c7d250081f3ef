"""The rows of a text file, whose encoding and separator are detected."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

import chardet

from ssljax.data.tables.cells import fold
from ssljax.types import InputError

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}

_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "cp1252")
_WESTERN = "Windows-1252"
_CODE_PAGES = (
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257"),
    *("cp874", "cp932", "cp949", "gb18030", "big5"),
)
_PIECES = re.compile(r'[,;\t|"]')
# A cell between tabs that begins with a quote, and does not end in one.
_STRAY_QUOTE = re.compile(r'"(?<![^\t\n]")[^\t\n]*[^"\t\r\n](\t|\r?$)', re.MULTILINE)
_QUOTED = re.compile(r'"[^"]*(?:""[^"]*)*"(?=[ \t]*\r?$)', re.MULTILINE)
# Another code page must beat Windows-1252 by this factor and this margin.
_LIKELIER, _NEGLIGIBLE = 1.5, 0.001
_TOP = 20_000  # The characters in which the separator is looked for.

# A row's number as the user's editor or spreadsheet shows it, and its cells.
Row = tuple[int, list[str]]


def decode(path: Path, encoding: str | None) -> tuple[str, str]:
    """The file's text and its encoding, which is Unicode or Windows-1252 unless it is named."""
    raw = path.read_bytes()
    if encoding is None:
        guess = chardet.detect(raw, max_bytes=len(raw) or 1, include_encodings=_ENCODINGS)
        encoding = guess["encoding"] or "utf-8"
        if encoding.lower() in (_WESTERN.lower(), "cp1252"):
            _require_western(raw, path)
    try:
        text = raw.decode(encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{path} is not text in {encoding}. Name its `encoding`.") from error
    if "\0" in text:
        raise InputError(
            f"{path} is not text in {encoding}. Save it as CSV, or name its `encoding`."
        )
    return text, encoding


def _require_western(raw: bytes, path: Path) -> None:
    """Refuses a file whose words are clearly likelier in another code page.

    Only the cells with other bytes than ASCII are judged, since numbers drown them out. The
    likeliest code page is too often wrong to be used without asking.
    """
    if raw.isascii() or b"\0" in raw:  # Every code page agrees, or the file is no text.
        return
    cells = dict.fromkeys(c for c in re.split(rb'[,;\t\r\n"]', raw) if not c.isascii())
    words = b" ".join(cells)
    guesses = chardet.detect_all(words, ignore_threshold=True, include_encodings=_CODE_PAGES)
    confidence = {guess["encoding"]: guess["confidence"] for guess in guesses}
    best = guesses[0]["encoding"]
    if best is None or confidence[best] <= _LIKELIER * confidence.get(_WESTERN, 0) + _NEGLIGIBLE:
        return
    for cell in cells:
        likely, western = (cell.decode(name, "replace") for name in (best, _WESTERN))
        if likely != western:
            raise InputError(
                f"{path} is not in UTF-8. One of its cells reads {likely[:40]!r} in {best}, and "
                f"{western[:40]!r} in {_WESTERN}. Name its `encoding`, or save it as UTF-8."
            )


def separator_of(text: str, names: set[str]) -> str:
    """The separator of a table that has some of the columns `names`, or "" if it has only one."""
    top = text[:_TOP]
    headers = [line for line in top.splitlines() if names & set(map(fold, _PIECES.split(line)))]
    # A separator is one that the header has: a column of tags may hold more bars than commas.
    possible = [mark for mark in SEPARATORS if any(mark in line for line in headers)]
    alone = headers and names == {fold(headers[0].replace('"', ""))}
    # The name might still be a title, above a header that has it again.
    if alone and not (possible and _is_rectangle(top, possible[0])):
        return ""
    if len(possible) == 1:
        return possible[0]
    import clevercsv  # It is slow to import, and seldom needed.

    dialect = clevercsv.Sniffer().sniff(top, delimiters="".join(possible or SEPARATORS))
    return (dialect and dialect.delimiter) or (possible or [","])[0]


def _is_rectangle(top: str, separator: str) -> bool:
    lines = [line for line in top.splitlines() if line.strip()]
    return len(lines) > 3 and all(separator in line for line in lines[1:-1])


def rows(text: str, separator: str, path: Path) -> Iterator[Row]:
    """The cells of each row, with quotes removed."""
    reader = csv.reader(
        # A StringIO would take four bytes for each character.
        io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline=""),
        delimiter=separator or "\x1f",
        quoting=csv.QUOTE_NONE if _quotes_are_text(text, separator) else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=True,
    )
    # A cell may hold a whole document. The limit is global, so it is put back.
    limit = csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    try:
        for row in reader:
            yield reader.line_num, row
    except csv.Error as error:
        raise InputError(
            f"{path}, line {reader.line_num}: {error}. Check the quotes up to that line."
        ) from error
    finally:
        csv.field_size_limit(limit)


def _quotes_are_text(text: str, separator: str) -> bool:
    """Many programs write tabs, or one column, unquoted, though a cell may begin with a quote."""
    if not separator:
        return '\n"' in _QUOTED.sub("", text)
    if separator != "\t" or not _STRAY_QUOTE.search(text):
        return False
    return len({line.count("\t") for line in text.split("\n") if line.strip()}) == 1
