"""The settings with which `photo_cnn` and `small_photo_cnn` learn photographs from scratch."""

from typing import NamedTuple

import jax

from ssljax import optimizers
from ssljax.recipes.context import Context, Rule, Settings


class _Size(NamedTuple):
    labeled_batch: int
    unlabeled_batch: int
    most_steps: int


_SIZES = {
    "photo_cnn": _Size(labeled_batch=64, unlabeled_batch=448, most_steps=24_000),
    "small_photo_cnn": _Size(labeled_batch=16, unlabeled_batch=112, most_steps=4000),
}
_MATCHING = ("balanced_match", "fixmatch", "flexmatch", "freematch", "softmatch")
_OTHERS = ("pi", "temporal_ensembling", "pseudo_label", "mean_teacher", "vat")


def default_network() -> str:
    """The larger network if there is an accelerator to train it."""
    return "small_photo_cnn" if jax.default_backend() == "cpu" else "photo_cnn"


def has_photo_network(c: Context) -> bool:
    return c.model.name in _SIZES


def _length(c: Context) -> int:
    """A step for every two rows, in whole hundreds."""
    return min(max(c.num_rows // 200 * 100, 1000), _SIZES[c.model.name].most_steps)


_TRAINING: Settings = {
    "round_steps": _length,
    "update_rule": "muon",
    **optimizers.USUAL_RATES["muon"],
    "schedule": "linear",
}
_BATCH: Settings = {
    "labeled_batch": lambda c: _SIZES[c.model.name].labeled_batch,
    "unlabeled_batch": lambda c: _SIZES[c.model.name].unlabeled_batch,
}

TRAINING = dict.fromkeys(_SIZES, _TRAINING)
RULES = (
    Rule([*_MATCHING, *_OTHERS], {**_TRAINING, **_BATCH}, when=has_photo_network),
    Rule(
        ["balanced_match"],
        {"threshold": 0.7, "information": 1.0, "labeled_view": "strong"},
        when=has_photo_network,
    ),
)
