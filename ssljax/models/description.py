"""A model's form as JSON. Reading one looks names up in tables, and runs no code from the file."""

from collections.abc import Callable
from typing import Any

import flax.linen as nn

from ssljax import hyperparameters
from ssljax.models import MODELS, Model, OwnNetwork, Views, tabular
from ssljax.types import InputError

_PLAIN: dict[str, Model] = {
    m.name: m for m in (tabular.Linear(), tabular.Kernel(), tabular.Forest())
}
_WRAPPERS: dict[str, Callable[[Model], Model]] = {"Views": Views, "Whitened": tabular.Whitened}


def describe(model: Model) -> dict[str, Any]:
    if isinstance(model, tabular.Blend):
        return {"name": model.name, "members": [describe(member) for member in model.members]}
    settings = hyperparameters.values(model)
    if isinstance(model, Views | tabular.Whitened):
        return {"name": model.model.name, "wrapper": type(model).__name__, "settings": settings}
    return {"name": model.name, "settings": settings}


def restore(description: dict[str, Any], module: nn.Module | None) -> Model:
    """`module` is the user's own, if the model was trained with one."""
    name = description["name"]
    if name == "blend":
        return tabular.Blend(tuple(restore(member, module) for member in description["members"]))
    if name == "own" and module is None:
        raise InputError("This model has your own module. Use Predictor.load(folder, module=...).")
    model: Model = OwnNetwork(architecture=module) if name == "own" else (MODELS | _PLAIN)[name]
    if wrapper := description.get("wrapper"):
        model = _WRAPPERS[wrapper](model)
    return hyperparameters.override(model, description["settings"])
