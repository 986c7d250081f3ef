"""Classes as they go into a spreadsheet, and as a person types them there."""

import contextlib
import difflib
import re
import unicodedata
from collections.abc import Sequence

from ssljax.data.labels import Label

# Before a name, it says that the class is new, however much it looks like a mistake.
NEW = "new:"

# Signs alone and signed numbers are no formulas.
_FORMULA = re.compile(r"\s*([=@]|[+-](?![+-]*\Z|(\d+([.,]\d*)?|\.\d+)([eE][+-]?\d+)?\Z))")
_NO_ANSWER = re.compile(r"\?|-1?|n/?a|#n/a|nan|null|skip|(un|not )sure", re.IGNORECASE)
# What spreadsheets make of 1-2, of a formula, and of letters that their encoding lacks.
_MANGLED = re.compile(r"^#.*[!?]$|\?\?|\w\?\w|\ufffd|^\d+[-/.]\w+[-/.]\d|^\d+[-. ]+[^\W\d]{3}$")
_ALIKE = 0.75


def inert(text: str) -> str:
    """Puts an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def without_apostrophe(text: str) -> str:
    """Undoes `inert`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text[1:]) else text


def is_no_answer(typed: str) -> bool:
    """Whether the person says that they cannot tell."""
    return bool(_NO_ANSWER.fullmatch(typed))


def matches(typed: str, classes: Sequence[Label]) -> list[Label]:
    """The class that is written so, or else all that a spreadsheet could have turned into it."""
    for text in (typed, without_apostrophe(typed)):
        if exact := [name for name in classes if str(name) == text]:
            return exact
    return [name for name in classes if _plain(str(name)) == _plain(without_apostrophe(typed))]


def mistaken_for(typed: str, classes: Sequence[Label]) -> Label | None:
    """The nearest class, if `typed` looks like a slip of the hand or of a spreadsheet.

    Example:
        >>> mistaken_for("bening", ["benign", "malignant"]), mistaken_for("cyst", ["benign"])
        ('benign', None)
    """
    text = _plain(typed)

    def likeness(name: Label) -> tuple[bool, float]:
        other = _plain(str(name))
        ratio = difflib.SequenceMatcher(None, text, other).ratio()
        shortened = other.startswith(text) or text in re.split(r"[\W_]", other)
        return ratio >= _ALIKE or _is_one_slip(text, other) or shortened, ratio

    nearest = max(classes, key=likeness)
    # Among names, a number is more likely a key of the page, or a code.
    stray = typed.isdecimal() and not any(str(name).isdecimal() for name in classes)
    return nearest if likeness(nearest)[0] or stray or _MANGLED.search(typed) else None


def _plain(text: str) -> str:
    """Spreadsheets change letter case, and write 01 as 1 and 1.50 as 1,5."""
    with contextlib.suppress(ValueError):
        return f"{float(text.replace(',', '.')):.15g}"
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _is_one_slip(a: str, b: str) -> bool:
    """Whether one character was added, dropped, changed or moved."""
    if max(len(a), len(b)) < 2:
        return False
    shorter = ({text, *(text[:i] + text[i + 1 :] for i in range(len(text)))} for text in (a, b))
    return bool(set.intersection(*shorter))
