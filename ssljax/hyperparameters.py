"""Reads and sets the hyperparameters of a learner, however deep they lie, by name.

A hyperparameter is a field declared with `types.traced` or `types.static`.
"""

import dataclasses
import difflib
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from ssljax.types import InputError

Value = bool | int | float | str

_T = TypeVar("_T")
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_MAX_INT = 2**31 - 1


def values(tree: Any) -> dict[str, Value]:
    """Every hyperparameter in `tree`."""
    found: dict[str, Any] = {}
    _map(tree, lambda field, value: found.setdefault(field.name, value))
    return {n: ",".join(map(str, v)) if isinstance(v, tuple) else v for n, v in found.items()}


def override(tree: _T, settings: Mapping[str, Value]) -> _T:
    """Returns `tree` with `settings` applied. Text is parsed, and every value is checked."""
    known = values(tree)
    for name in settings:
        require_choice(name, known, "hyperparameter of this method and model")
    return _map(tree, lambda f, old: _parse(f, settings[f.name]) if f.name in settings else old)


def require_choice(name: str, choices: Iterable[str], kind: str) -> None:
    """Refuses a name that is not among `choices`, and suggests the nearest."""
    choices = list(choices)
    if name not in choices:
        nearest = difflib.get_close_matches(name.lower(), choices, n=1)
        hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
        raise InputError(f"{name!r} is not a known {kind}.{hint} Choose from {', '.join(choices)}.")


def _map(node: Any, fn: Callable[[dataclasses.Field[Any], Value], Any]) -> Any:
    if isinstance(node, tuple):
        return tuple(_map(child, fn) for child in node)
    if not dataclasses.is_dataclass(node) or isinstance(node, type):
        return node
    changes = {}
    for field in dataclasses.fields(node):
        value = getattr(node, field.name)
        if "range" in field.metadata:
            changes[field.name] = fn(field, value)
        elif not field.metadata.get("static"):
            changes[field.name] = _map(value, fn)
    return dataclasses.replace(node, **changes)


def _parse(field: dataclasses.Field[Any], given: Any) -> Value | tuple[float, ...]:
    text = str(given).strip().lower()
    if field.type == tuple[float, ...]:
        parts = filter(None, text.split(",")) if isinstance(given, str) else given
        return tuple(_number(field, part) for part in parts)
    if field.type is str:
        require_choice(text, field.metadata["among"] or [text], field.name)
        return text
    if field.type is bool:
        require_choice(text, _BOOLEANS, f"value for {field.name}")
        return _BOOLEANS[text]
    return _number(field, given)


def _number(field: dataclasses.Field[Any], given: Value) -> int | float:
    low, high = field.metadata["range"]
    try:
        number = float(str(given))
    except ValueError:
        number = math.nan
    whole = field.type is int
    if not (low <= number <= min(high, _MAX_INT) and (number.is_integer() or not whole)):
        kind = "a whole number" if whole else "a number"
        bounds = f"from {low:,} to {min(high, _MAX_INT):,}"
        raise InputError(f"{field.name} must be {kind} {bounds}, not {given!r}.")
    return int(number) if whole else number
