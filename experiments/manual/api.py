"""The API reference, from the signatures and docstrings of the public names."""

import inspect
import pkgutil
from collections.abc import Iterable
from typing import Any

import ssljax
from harness import markdown
from ssljax import mixture, select

# Public names beside those that `ssljax`, `select` and `mixture` export.
_RUNS = (
    "run.predictor.Predictor",
    "data.sources.load_features",
    "compare.compare",
    "run.sweep.sweep",
    "run.sweep.Trial",
    "types.InputError",
)
_EXTENDING = (
    *(f"recipes.{name}" for name in ("Recipe", "Context", "register", "networks.gradient")),
    *(f"methods.{name}" for name in ("Method", "Forward", "augmented", "Match", "LogitAdjusted")),
    *(f"types.{name}" for name in ("pytree", "traced", "static", "Batch")),
    *(f"augment.{name}" for name in ("Augment", "Identity", "Handwriting")),
    "losses.cross_entropy",
    "losses.consistency",
    "schedules.ramp_up",
)
_MOST_PARAMETERS = 20


def tables() -> dict[str, str]:
    return {
        "api_ssljax": _table("ssljax", [*ssljax.__all__, *_RUNS], methods=True),
        "api_select": _table("ssljax.select", select.__all__),
        "api_mixture": _table("ssljax.mixture", mixture.__all__),
        "api_extending": _table("ssljax", _EXTENDING),
    }


def _table(package: str, names: Iterable[str], methods: bool = False) -> str:
    """With `methods`, a class is followed by those of its own that have an example."""
    rows = []
    for name in names:
        value = pkgutil.resolve_name(f"{package}.{name}")
        rows.append(_row(name, value))
        if methods and inspect.isclass(value):
            for member, function in inspect.getmembers(value, inspect.isfunction):
                ours = function.__module__.startswith("ssljax")
                if ours and not member.startswith("_") and ">>>" in (function.__doc__ or ""):
                    rows.append(_row(f"{value.__name__}.{member}", function))
    return markdown.table([f"`{package}.`", "What it is"], rows)


def _row(name: str, value: Any) -> list[str]:
    if not callable(value):
        return [f"`{name}`", ", ".join(f"`{item}`" for item in value)]
    summary = " ".join((inspect.getdoc(value) or "").split("\n\n")[0].split())
    return [f"`{name}{_parameters(value)}`", summary.replace("|", "\\|")]


def _parameters(value: Any) -> str:
    if inspect.isclass(value) and (issubclass(value, Exception) or _is_protocol(value)):
        return ""
    parameters = [p for p in inspect.signature(value).parameters.values() if p.name != "self"]
    if len(parameters) > _MOST_PARAMETERS:
        return "(…)"
    plain = [p.replace(annotation=p.empty, default=_default(p)) for p in parameters]
    return str(inspect.Signature(plain)).replace("Ellipsis", "…")


def _default(parameter: inspect.Parameter) -> Any:
    """A default that is no literal is left to the docstring."""
    literal = isinstance(parameter.default, bool | int | float | str | tuple | None)
    return parameter.default if literal or parameter.default is parameter.empty else ...


def _is_protocol(cls: type) -> bool:
    return getattr(cls, "_is_protocol", False)
