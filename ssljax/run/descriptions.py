"""Frozen dataclasses as JSON: models, readers, encoders and tasks.

Reading a description looks classes up among those that are already defined. It never imports a
module that a file names, and so runs no code from the file.
"""

import dataclasses
import enum
import pkgutil
import typing
from collections.abc import Iterator, Mapping
from typing import Any

import flax.linen as nn
import numpy as np

from ssljax import types
from ssljax.types import InputError

# Each is imported only when a model needs it, along with the libraries that it needs.
_IMPORTED_LATE = {
    "ArrayReader": "ssljax.data.arrays",
    "ImageFolderReader": "ssljax.data.images",
    "SoundFolderReader": "ssljax.data.sounds",
    "TableReader": "ssljax.data.tables.reader",
    "Unchanged": "ssljax.encoders.unchanged",
    "TokenIds": "ssljax.encoders.pretrained.inputs",
    "SquarePixels": "ssljax.encoders.pretrained.inputs",
    "FineTuned": "ssljax.encoders.pretrained.finetuning",
    "Pixels": "ssljax.encoders.pixels",
    "Columns": "ssljax.encoders.columns",
    "EmbeddedTable": "ssljax.encoders.pretrained.table",
    "EmbeddedFiles": "ssljax.encoders.pretrained.files",
}
# A saved model holds no code, so this stands where the module was.
OWN_MODULE = {"class": "your own module"}


def describe(value: Any) -> Any:
    """The JSON form of a dataclass, or of anything that its fields hold."""
    if isinstance(value, nn.Module):
        return OWN_MODULE
    if isinstance(value, type):
        return types.stored_name(value)
    if dataclasses.is_dataclass(value):
        # A field that comparisons ignore is derived from the others.
        names = [field.name for field in dataclasses.fields(value) if field.compare]
        fields = {name: describe(getattr(value, name)) for name in names}
        return {"class": types.stored_name(type(value)), **fields}
    if isinstance(value, Mapping):
        return {key: describe(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [describe(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value


def restore(content: Any, annotation: Any = Any, module: nn.Module | None = None) -> Any:
    """Undoes `describe`. A field that was added since takes its default.

    Args:
        content: The JSON.
        annotation: The type that is expected.
        module: The user's own, if the model was trained with one.
    """
    if content == OWN_MODULE:
        if module is None:
            raise InputError("This model has your own module. Use ssljax.load(folder, module=...).")
        return module
    if isinstance(content, list):
        return tuple(restore(item, annotation, module) for item in content)
    if isinstance(content, dict) and "class" in content:
        cls = _class_named(content["class"], annotation)
        hints = {field.name: field.type for field in dataclasses.fields(cls)}
        fields = {name: item for name, item in content.items() if name != "class"}
        return cls(**{name: restore(item, hints[name], module) for name, item in fields.items()})
    if isinstance(content, dict):
        return {key: restore(item, annotation, module) for key, item in content.items()}
    if typing.get_origin(annotation) is type:
        return _class_named(content, annotation)
    if isinstance(annotation, type) and issubclass(annotation, enum.Enum):
        return annotation(content)
    return content


def _class_named(name: str, annotation: Any) -> type:
    for cls in _dataclasses_in(annotation):
        if types.stored_name(cls) == name:
            return cls
    if name in _IMPORTED_LATE:
        return pkgutil.resolve_name(f"{_IMPORTED_LATE[name]}:{name}")
    if ":" in name and name not in types.PYTREES:
        raise InputError(
            f"This model needs your own class {name}. Import its module first, or give `method` "
            "as you did in training."
        )
    return types.PYTREES[name]


def _dataclasses_in(annotation: Any) -> Iterator[type]:
    """Those that an annotation mentions, and their subclasses."""
    if isinstance(annotation, type) and dataclasses.is_dataclass(annotation):
        yield annotation
        for subclass in annotation.__subclasses__():
            yield from _dataclasses_in(subclass)
    for argument in typing.get_args(annotation):
        yield from _dataclasses_in(argument)
