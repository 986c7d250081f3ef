"""The absl flags of the commands, which are made from the fields of `Job`."""

import dataclasses
import functools
import re
import typing
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from absl import flags

import ssljax
from ssljax.types import InputError

if TYPE_CHECKING:
    from ssljax.job import Job

_ARGUMENT = re.compile(r"`(\w+)(?:=([^`]+))?`")
_SETTING = re.compile(r"\{'([\w.]+)': (.+)\}")


@functools.cache
def fields() -> dict[str, dataclasses.Field]:
    """The fields of `Job` that are flags. Asking for them imports all that training needs."""
    return {f.name: f for f in dataclasses.fields(ssljax.Job) if "help" in f.metadata}


def define(values: flags.FlagValues, names: Collection[str], **defaults: Any) -> None:
    """Defines a flag for each of these fields of `Job`. `defaults` replace the fields' own."""
    for name in names:
        field = fields()[name]
        types = typing.get_args(field.type) or (field.type,)
        default, meaning = defaults.get(name, field.default), as_flags(field.metadata["help"])
        if isinstance(default, tuple):
            flags.DEFINE_list(name, list(default), meaning, flag_values=values)
        elif bool in types:
            flags.DEFINE_bool(name, default, meaning, flag_values=values)
        elif int in types:
            flags.DEFINE_integer(name, default, meaning, flag_values=values)
        elif float in types:
            flags.DEFINE_float(name, None, meaning, flag_values=values)
        else:
            flags.DEFINE_string(name, default, meaning, flag_values=values)


def define_job(values: flags.FlagValues, without: Collection[str] = ()) -> None:
    """Defines the flags that `read_job` reads."""
    define(values, [name for name in fields() if name not in without])
    meaning = "name=value, for any setting, such as model.dropout=0.2."
    flags.DEFINE_multi_string("set", [], meaning, flag_values=values)


def read_job(values: flags.FlagValues) -> "Job":
    """The job of the flags that were given. The other fields keep their defaults."""
    settings = {}
    for item in values.set:
        name, equals, value = item.partition("=")
        if not equals:
            raise InputError(f"--set takes name=value, not {item!r}.")
        settings[name.strip()] = value
    given: dict[str, Any] = {
        name: values[name].value for name in fields() if name in values and values[name].present
    }
    return ssljax.Job(**given, settings=settings)


def parse_seeds(texts: Sequence[str]) -> tuple[int, ...]:
    """The value of a `--seeds` list."""
    seeds = tuple(int(text) for text in texts if text.isdecimal() and int(text) < 2**32)
    if len(set(seeds)) != len(texts):
        raise InputError("--seeds takes different whole numbers below 2³², as in --seeds=0,1,2.")
    return seeds


def describe(values: flags.FlagValues) -> str:
    """A line for each flag, in the order of their definition."""
    lines = []
    for flag in (values[name] for name in values):
        name = f"[no]{flag.name}" if flag.boolean else flag.name
        default = f" Default: {flag.default}." if isinstance(flag.default, str) else ""
        lines.append(f"  --{name:<18}{flag.help.splitlines()[0].rstrip(';')}{default}")
    return "\n".join(lines)


def as_flags(message: str) -> str:
    """Rewrites the arguments that a message names, such as `augment='photo'`, as flags."""

    def rewrite(match: re.Match[str]) -> str:
        name, value = match[1], match[2]
        if name == "settings" and (setting := _SETTING.fullmatch(value or "")):
            return f"--set {setting[1]}={setting[2]}"
        if name not in fields():
            return match[0]
        return f"--{name}" if value is None else f"--{name}=" + value.strip("'\"")

    return _ARGUMENT.sub(rewrite, message)
