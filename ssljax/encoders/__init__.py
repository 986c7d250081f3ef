"""Encoders turn a reader's rows into the arrays that a learner sees."""

import contextlib
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ssljax.data import images, kinds, pictures
from ssljax.data.arrays import ArrayReader
from ssljax.data.dataset import Dataset, Encoder, Files
from ssljax.data.kinds import Kind
from ssljax.data.mapped import Mapped
from ssljax.encoders.pixels import Pixels
from ssljax.encoders.unchanged import Unchanged
from ssljax.types import InputError

_SAMPLE = 30
_THUMBNAIL = 128
# Anything smaller is an icon or a patch, in which a pretrained network sees nothing familiar.
_SMALLEST_PHOTOGRAPH = 24


def encode(
    dataset: Dataset,
    name: str = "auto",
    kind: str = "auto",
    from_scratch: bool = False,
    finetune: bool = False,
) -> Dataset[NDArray]:
    """The data set with arrays for its rows. One that has an encoder is encoded already.

    Args:
        dataset: What a reader gave.
        name, kind: The `encoder` and the `kind` of a `Job`.
        from_scratch: Whether `auto` is to do without a pretrained network where it can.
        finetune: Whether to give a pretrained network's inputs in place of its outputs.
    """
    if dataset.encoder is not None:
        wants_network = finetune or name not in ("auto", "none")
        if wants_network and identity(dataset.encoder)["encoder"] == "none":
            raise InputError("`encoder` has no effect on rows that are numbers. Leave it out.")
        return dataset
    are_sounds = isinstance(dataset.x, Files) and dataset.x.medium == "sound"
    if name == "auto" and not (finetune or are_sounds):
        name = "auto" if not from_scratch and _suits_a_pretrained_network(dataset, kind) else "none"
    if name != "none" and isinstance(dataset.reader, ArrayReader):
        dataset = _with_images_as_files(dataset)
    encoder = _fitted(dataset, name)
    if finetune:
        from ssljax.encoders.pretrained import inputs

        encoder = inputs.in_place_of(encoder, dataset.x)
    # A pretrained network takes images as photographs, whatever it makes of them.
    assumed = encoder.kind if name == "none" else Kind.PHOTOGRAPHS
    if kind not in ("auto", assumed):
        encoder = _with_kind(encoder, Kind(kind))
    features = encoder.encode(dataset.x)
    x_test = None if dataset.x_test is None else encoder.encode(dataset.x_test).x
    notes = [*dataset.notes, *features.notes]
    return replace(dataset, x=features.x, x_test=x_test, encoder=encoder, notes=notes)


def _fitted(dataset: Dataset, name: str) -> Encoder:
    """Fits an encoder to the training rows.

    Args:
        dataset: What a reader gave.
        name: `none`, a pretrained model's name or folder, or `auto` for the default such model.
    """
    rows = dataset.x
    if isinstance(dataset.reader, ArrayReader):
        return Unchanged(dataset.reader.kind)
    # These are imported late, since only tables need Polars, and only embeddings a transformer.
    if isinstance(rows, Files) and name != "none":
        from ssljax.encoders.pretrained.files import EmbeddedFiles

        return EmbeddedFiles.fit(rows, name)
    if isinstance(rows, Files):
        if rows.medium == "sound":
            raise InputError("Sounds need a pretrained network. Leave out `encoder='none'`.")
        return Pixels.fit(rows)
    if name != "none":
        from ssljax.encoders.pretrained.table import EmbeddedTable

        return EmbeddedTable.fit(rows, name)
    from ssljax.encoders.columns import Columns

    return Columns.fit(rows)


def identity(encoder: Encoder | None) -> dict[str, str | None]:
    """The name and the revision of an encoder's pretrained model, as a run records them."""
    if checkpoint := getattr(encoder, "checkpoint", None):
        return {"encoder": checkpoint.name, "encoder_revision": checkpoint.revision}
    return {"encoder": "none", "encoder_revision": None}


def _suits_a_pretrained_network(dataset: Dataset, kind: str) -> bool:
    """Whether the rows have free text, or are photographs."""
    if isinstance(dataset.reader, ArrayReader):
        # Embedding a large file of images takes hours, so it must be asked for.
        if isinstance(dataset.x, Mapped):
            return False
        photographs = dataset.reader.kind == Kind.PHOTOGRAPHS and dataset.x.shape[3] in (1, 3, 4)
        return photographs and max(dataset.x.shape[1:3]) >= _SMALLEST_PHOTOGRAPH
    if not isinstance(dataset.x, Files):
        return bool(dataset.x.text_columns)
    if kind != "auto":
        return kind == Kind.PHOTOGRAPHS
    sample = []
    for item in dataset.x.items[:: len(dataset.x) // _SAMPLE + 1]:
        with contextlib.suppress(InputError):  # The encoder reports a damaged file.
            sample.append(pictures.decode(item, _THUMBNAIL))
            sample[-1].thumbnail((_THUMBNAIL, _THUMBNAIL))
    side = int(np.median([max(image.size) for image in sample] or 0))
    if side < _SMALLEST_PHOTOGRAPH:
        return False
    x = np.stack([np.asarray(image.resize((side, side))) for image in sample])
    return kinds.of_images(x) == Kind.PHOTOGRAPHS


def _with_images_as_files(dataset: Dataset) -> Dataset[Files]:
    """An array's images become like a folder's, so that new ones may come in any form and size."""
    reader = dataset.reader
    grid = isinstance(reader, ArrayReader) and reader.kind.is_grid
    if not (grid and dataset.x.shape[3] in (1, 3, 4)):
        raise InputError(
            f"`encoder` has no effect on an array of shape {dataset.x.shape}, which holds no "
            "images. Leave it out."
        )
    x_test = None if dataset.x_test is None else Files(list(np.asarray(dataset.x_test)), "image")
    x = Files(list(np.asarray(dataset.x)), "image")  # Views of a mapped file take no memory.
    return replace(dataset, x=x, x_test=x_test, reader=images.ImageFolderReader())


def _with_kind(encoder: Any, kind: Kind) -> Encoder:
    if not (kind.is_grid and encoder.kind.is_grid):
        raise InputError(f"`kind='{kind}'` does not fit rows that are encoded as {encoder.kind}.")
    return replace(encoder, kind=kind)
