"""Reads and changes the settings of a learner by name, however deep they lie.

A setting is a field that was declared with `types.traced` or `types.static`. Its full name says
which part holds it, as in `model.dropout` and `method.decay`. Its short name, `dropout`, works
where no other setting has it.

A dataclass may define `unused_settings()`, which returns the reason for each of its fields that has
no effect as things stand. It names a field of one of its parts by a path: `model.neighbors`.
"""

import collections
import dataclasses
import difflib
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

from ssljax.types import InputError

Value = bool | int | float | str

_T = TypeVar("_T")
_Path = tuple[str | int, ...]
# A field of one of these names begins a part. The rest belongs to the part `learner`.
_PARTS = ("model", "method", "augment", "selector", "teacher")
_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_MAX_INT = 2**31 - 1


class _Setting(NamedTuple):
    path: _Path
    owner: str
    field: dataclasses.Field[Any]
    value: Any
    why_unused: str | None

    @property
    def part(self) -> str:
        parts = [str(name) for name in self.path[:-1] if name in _PARTS]
        return "teacher" if "teacher" in parts else ["learner", *parts][-1]


def full_values(tree: Any) -> dict[str, Value]:
    """The settings of `tree` that have an effect, under their full names."""
    return {
        name: ",".join(map(str, s.value)) if isinstance(s.value, tuple) else s.value
        for name, s in _settings(tree).items()
        if s.why_unused is None
    }


def values(tree: Any) -> dict[str, Value]:
    """`full_values`, each under its short name where that is unambiguous."""
    return shortened(full_values(tree))


def shortened(full: Mapping[str, Value], taken: Iterable[str] = ()) -> dict[str, Value]:
    """Gives each setting its short name, unless another has that too or it is `taken`."""
    uses = collections.Counter([*map(short_name, full), *taken])
    return {short_name(n) if uses[short_name(n)] == 1 else n: value for n, value in full.items()}


def short_name(name: str) -> str:
    return name.rpartition(".")[2]


def override(tree: _T, settings: Mapping[str, Value]) -> _T:
    """Returns `tree` with `settings` applied. Text is parsed, and every value is checked."""
    known = _settings(tree)
    for name, value in settings.items():
        setting = known[_full_name(name, known)]
        tree = _replaced(tree, setting.path, _parse(setting.field, value))
    return tree


def override_where_present(tree: _T, settings: Mapping[str, Value]) -> _T:
    """Like `override`, but a name changes every setting that has it, which may be none."""
    matches = {
        full: value
        for full in _settings(tree)
        for name, value in settings.items()
        if name in (full, short_name(full))
    }
    return override(tree, matches)


def override_for_user(tree: _T, settings: Mapping[str, Value]) -> _T:
    """Like `override`, and refuses a setting that would have no effect, or is given twice."""
    before = _settings(tree)
    names = [_full_name(name, before) for name in settings]
    if twice := [name for name, count in collections.Counter(names).items() if count > 1]:
        raise InputError(f"The setting {twice[0]} is given under two names. Give it once.")
    tree = override(tree, settings)
    after = _settings(tree)
    for given, name in zip(settings, names, strict=True):
        if reason := after[name].why_unused:
            raise InputError(f"The setting {given} has no effect, since {reason}. Leave it out.")
    return tree


def require_choice(name: str, choices: Iterable[str], kind: str) -> None:
    """Refuses a name that is not among `choices`, and suggests the nearest."""
    choices = list(choices)
    if name not in choices:
        nearest = difflib.get_close_matches(str(name).lower(), choices, n=1)
        hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
        raise InputError(f"{name!r} is not a known {kind}.{hint} Choose from {', '.join(choices)}.")


def _walk(node: Any, path: _Path, unused: Mapping[_Path, str]) -> Iterator[_Setting]:
    if isinstance(node, tuple):
        for position, child in enumerate(node):
            yield from _walk(child, (*path, position), unused)
    elif dataclasses.is_dataclass(node) and not isinstance(node, type):
        own = node.unused_settings() if hasattr(node, "unused_settings") else {}
        unused = {**unused, **{(*path, *name.split(".")): why for name, why in own.items()}}
        for field in dataclasses.fields(node):
            place, value = (*path, field.name), getattr(node, field.name)
            if "range" in field.metadata:
                reasons = (why for start, why in unused.items() if place[: len(start)] == start)
                yield _Setting(place, type(node).__name__, field, value, next(reasons, None))
            elif not field.metadata.get("static"):
                yield from _walk(value, place, unused)


def _settings(tree: Any) -> dict[str, _Setting]:
    """By full name. Where one part has a name twice, the classes that hold it tell them apart."""
    by_name = collections.defaultdict(list)
    for setting in _walk(tree, (), {}):
        by_name[f"{setting.part}.{setting.field.name}"].append(setting)
    named = {}
    for name, alike in by_name.items():
        owners = [setting.owner.lower().strip("_") for setting in alike]
        if len(set(owners)) < len(owners):
            owners = [f"{owner}{number}" for number, owner in enumerate(owners, start=1)]
        for owner, setting in zip(owners, alike, strict=True):
            named[name.replace(".", f".{owner}.") if len(alike) > 1 else name] = setting
    return named


def _full_name(name: str, known: Mapping[str, _Setting]) -> str:
    if name in known:
        return name
    matches = [
        full for full, s in known.items() if name in (s.field.name, f"{s.part}.{s.field.name}")
    ]
    matches = [full for full in matches if known[full].why_unused is None] or matches[:1]
    if len(matches) > 1:
        raise InputError(f"The setting {name} is ambiguous. Write {' or '.join(matches)}.")
    if not matches:
        used = [full for full, setting in known.items() if setting.why_unused is None]
        choices = used if "." in name else dict.fromkeys(map(short_name, used))
        require_choice(name, choices, "setting of this method and model")
    return matches[0]


def _replaced(node: Any, path: _Path, value: Any) -> Any:
    if not path:
        return value
    first, rest = path[0], path[1:]
    if isinstance(first, int):
        return (*node[:first], _replaced(node[first], rest, value), *node[first + 1 :])
    return dataclasses.replace(node, **{first: _replaced(getattr(node, first), rest, value)})


def _parse(field: dataclasses.Field[Any], given: Any) -> Value | tuple[float, ...]:
    # The default's type serves where a module's annotations are text.
    kind = type(field.default) if isinstance(field.type, str) else field.type
    text = str(given).strip().lower()
    if kind in (tuple, tuple[float, ...]):
        is_list = isinstance(given, Iterable) and not isinstance(given, str)
        parts = given if is_list else filter(None, text.split(","))
        return tuple(_number(field, part, whole=False) for part in parts)
    if kind is str:
        require_choice(text, field.metadata["among"] or [text], field.name)
        return text
    if kind is bool:
        require_choice(text, _BOOLEANS, f"value for {field.name}")
        return _BOOLEANS[text]
    return _number(field, given, whole=kind is int)


def _number(field: dataclasses.Field[Any], given: Value, whole: bool) -> int | float:
    low, high = field.metadata["range"]
    try:
        number = float(str(given))
    except ValueError:
        number = math.nan
    if not (low <= number <= min(high, _MAX_INT) and (number.is_integer() or not whole)):
        kind = "a whole number" if whole else "a number"
        bounds = f"from {low:,} to {min(high, _MAX_INT):,}"
        raise InputError(f"{field.name} must be {kind} {bounds}, not {given!r}.")
    return int(number) if whole else number
