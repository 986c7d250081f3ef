"""Finds a command and parses its flags.

A command is a module with `define(values)` and `run(values)`. Only the one that runs is imported.
"""

import importlib

from absl.flags import Error as FlagError
from absl.flags import FlagValues

from ssljax.cli import flags
from ssljax.hyperparameters import require_choice
from ssljax.types import InputError

_COMMANDS = ("train", "compare", "predict", "methods")


def run(name: str, arguments: list[str]) -> None:
    """Runs the command `name`, or prints its flags if the arguments ask for help."""
    require_choice(name, _COMMANDS, "command")
    command, values = importlib.import_module(f"ssljax.cli.{name}"), FlagValues()
    command.define(values)
    if "--help" in arguments or "-h" in arguments:
        print(f"ssljax {name}\n{flags.describe(values)}")
    else:
        _parse(name, values, arguments)
        command.run(values)


def _parse(command: str, values: FlagValues, arguments: list[str]) -> None:
    try:
        stray = values([command, *arguments])[1:]
    except FlagError as error:
        raise InputError(f"{str(error).rstrip('.')}. See `ssljax {command} --help`.") from error
    if stray:
        raise InputError(f"{stray[0]!r} is not a flag. Write flags as --name=value.")
