"""Reads what release 0.1.0 stored, in format 1, as today's format."""

from collections.abc import Mapping
from typing import Any

from ssljax import hyperparameters, models
from ssljax.data.arrays import ArrayReader
from ssljax.data.dataset import FeatureReader
from ssljax.data.kinds import Kind
from ssljax.data.tasks import Classification
from ssljax.encoders.unchanged import Unchanged
from ssljax.models import tabular
from ssljax.run import descriptions
from ssljax.run.trust import Trust

Document = dict[str, Any]

_BLEND_MEMBERS: dict[str, models.Model] = {
    "linear": tabular.Linear(),
    "kernel": tabular.Kernel(),
    "forest": tabular.Forest(),
}
# The keys of `run.json` that were no settings.
_RUN_KEYS = (
    "method",
    "model",
    "preset",
    "augment",
    "seed",
    "validation",
    "labels",
    "unlabeled",
    "baseline",
    "max_error",
    "strict_trust",
    "data_checksum",
    "id_checksum",
)
# The settings and the models that only a run on images had.
_IMAGE_SIGNS = {"elastic", "cutout", "max_shift", "cnn", "paper_cnn", "wide_resnet"}
# The methods whose defaults have changed. Their stored runs keep their stored settings.
_MATCHING = ("balanced_match", "flexmatch", "freematch", "softmatch")


def model(content: Document) -> Document:
    """Upgrades `model.json`. Format 1 had only classes, and took all images for handwriting."""
    kind = Kind.HANDWRITING if len(content["row_shape"]) == 3 else Kind.VECTORS
    threshold = content["trust_threshold"]
    upgraded = {
        "task": Classification(tuple(content["classes"])),
        "kind": kind,
        "row_shape": content["row_shape"],
        "trust": Trust(threshold=None if threshold is None else float(threshold)),
        "reader": _reader(content["reader"], kind),
        "model": _model(content["model"], kind),
    }
    return descriptions.describe(upgraded)


def run(content: Document) -> Document:
    """Upgrades `run.json`. `upgraded` tells `job_changes` that it was of format 1."""
    config = {key: content[key] for key in _RUN_KEYS}
    # The checksum of a user's module was of a text that changes with JAX's version.
    settings = {k: v for k, v in content.items() if k not in (*_RUN_KEYS, "code_checksum")}
    if config["method"] == "fixmatch":
        config["method"] = "balanced_match"
    if config["id_checksum"] is None:  # A counter that was no id then may be one now.
        del config["id_checksum"]
    return config | {"settings": settings, "upgraded": True}


def job_changes(stored: Document, job: Mapping[str, Any]) -> Document:
    """The fields to change, so that `job` means what it did when the `stored` run began."""
    if not stored.get("upgraded"):
        return {}
    method, settings = stored["method"], stored["settings"]
    # Its checkpoints hold neither an index of neighbors nor EM's features.
    kept: Document = {"indexed": False, "keep_features": False}
    if method in _MATCHING:
        kept |= settings | {"labeled_view": "both", "fairness_decay": settings["decay"]}
        kept["estimate_shares"] = False
    # A setting that the job repeats is not refused now for having no effect.
    repeated = {n: v for n, v in job["settings"].items() if str(settings.get(n)) == str(v)}
    changes: Document = {
        "stored_settings": kept | repeated,
        "settings": {n: v for n, v in job["settings"].items() if n not in repeated},
    }
    old_defaults = {"task": Classification.name, "encoder": "none", "metric": "accuracy"}
    if not _IMAGE_SIGNS.isdisjoint([*settings, stored["model"]]):
        old_defaults["kind"] = Kind.HANDWRITING.value
    changes |= {name: value for name, value in old_defaults.items() if job[name] == "auto"}
    if method == "balanced_match" and job["method"] == "fixmatch":
        changes["method"] = method
    return changes


def result(content: Document) -> Document:
    """Upgrades `result.json`."""

    def metrics(key: str) -> dict[str, float]:
        return {} if content[key] is None else {"accuracy": content[key]}

    return content | {
        "task": Classification.name,
        "encoder": "none",
        "encoder_revision": None,
        "metric": Classification.metric,
        "test_metrics": metrics("test_accuracy"),
        "baseline_metrics": metrics("baseline_accuracy"),
        "transductive_metrics": metrics("transductive_accuracy"),
        "baseline_transductive_metrics": metrics("baseline_transductive_accuracy"),
        "held_out_metrics": {},
        "baseline_held_out_metrics": {},
    }


def _model(content: Document, kind: Kind) -> models.Model:
    name = content["name"]
    if name == "blend":
        return tabular.Blend(tuple(_model(member, kind) for member in content["members"]))
    own = models.OwnNetwork(architecture=descriptions.OWN_MODULE)
    found = models.for_kind((models.MODELS | _BLEND_MEMBERS | {"own": own})[name], kind)
    if wrapper := content.get("wrapper"):
        found = {"Views": models.Views, "Whitened": tabular.Whitened}[wrapper](found)
    # Vectors had no edges, whatever the setting said.
    settings = content["settings"] | ({} if kind.is_grid else {"edges": False})
    return hyperparameters.override_where_present(found, settings)


def _reader(content: Mapping[str, Any] | None, kind: Kind) -> FeatureReader:
    if content is None:
        return FeatureReader(ArrayReader(kind), Unchanged(kind))
    if "columns" in content:
        return _table_reader(content)
    from ssljax.data.images import ImageFolderReader
    from ssljax.encoders.pixels import Pixels

    return FeatureReader(ImageFolderReader(), Pixels(kind=kind, deep_color=False, **content))


def _table_reader(content: Mapping[str, Any]) -> FeatureReader:
    """Format 1 had one record for each column, of how to read it and how to encode it."""
    from ssljax.data.tables import values
    from ssljax.data.tables.column import Column, ColumnKind
    from ssljax.data.tables.reader import TableReader
    from ssljax.encoders.columns import Columns, Encoding

    columns, encodings = [], []
    for old in content["columns"]:
        if old["kind"] == "unused":
            continue
        name, kind, terms = old["name"], ColumnKind(old["kind"]), tuple(old["terms"])
        answers = values.answers_among(terms) if kind == ColumnKind.CATEGORY else ()
        if sum(values.are_answers([term]) for term in terms) > len(set(answers) & set(terms)):
            answers = ()  # It learned two spellings of one answer as different categories.
        magnitudes = (3 if abs(old["center"]) >= 1000 else -30, 30)
        columns.append(Column(name, kind, old["style"], answers=answers, magnitudes=magnitudes))
        # It did not record whether the training rows had blank or rare categories and texts.
        encodings.append(
            Encoding(
                name,
                kind,
                center=old["center"],
                gaps=old["gaps"] or bool(terms),
                terms=terms,
                weights=tuple(old["weights"]),
                open_ended=True,
                any_script=False,
            )
        )
    separator = ";" if any(column.style == "," for column in columns) else ","
    reader = TableReader(tuple(columns), content["id_column"], separator)
    return FeatureReader(reader, Columns(tuple(encodings)))
