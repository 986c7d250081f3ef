"""The settings with which `photo_cnn` and `small_photo_cnn` learn photographs from scratch."""

from typing import NamedTuple

import jax

from ssljax import augment, optimizers
from ssljax.recipes.context import Context, Rule, Settings
from ssljax.recipes.families import CONSISTENCY, MATCHING

# FixMatch's own RandAugment suits a million steps. A short run cannot even fit its labels under it.
AUGMENT = augment.RandAugment(changes=1.5, cutout=0.6, largest_factor=1.9, fill="reflected")


class _Size(NamedTuple):
    labeled_batch: int
    unlabeled_batch: int
    most_steps: int
    learning_rate: float


_SIZES = {
    "photo_cnn": _Size(
        labeled_batch=64, unlabeled_batch=448, most_steps=20_000, learning_rate=0.04
    ),
    "small_photo_cnn": _Size(
        labeled_batch=16, unlabeled_batch=112, most_steps=5000, learning_rate=0.02
    ),
}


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
    "learning_rate": lambda c: _SIZES[c.model.name].learning_rate,
    "schedule": "linear",
}
_BATCH: Settings = {
    "labeled_batch": lambda c: _SIZES[c.model.name].labeled_batch,
    "unlabeled_batch": lambda c: _SIZES[c.model.name].unlabeled_batch,
}

TRAINING = dict.fromkeys(_SIZES, _TRAINING)
RULES = (
    # The larger network's run is long enough to fit stronger views.
    Rule(
        ["supervised", *MATCHING, *CONSISTENCY],
        {"changes": 2.25},
        when=lambda c: c.model.name == "photo_cnn" and c.augment == AUGMENT,
    ),
    Rule([*MATCHING, *CONSISTENCY], {**_TRAINING, **_BATCH}, when=has_photo_network),
    Rule(
        ["balanced_match"],
        {"threshold": 0.7, "information": 1.0, "labeled_view": "strong"},
        when=has_photo_network,
    ),
)
