"""The settings with which a pretrained network's last blocks are trained."""

import jax

from ssljax.recipes.context import Context, Rule, Settings
from ssljax.recipes.families import CONSISTENCY, MATCHING, ROUNDS

_MODEL = "pretrained"
_WITH_UNLABELED_BATCHES = (*MATCHING, *CONSISTENCY, "s3vm", "autoencoder", "gan")


def has_pretrained_network(c: Context) -> bool:
    return c.model.name == _MODEL


def _length(c: Context) -> int:
    return 200 if jax.default_backend() == "cpu" else 2000


# A larger rate would undo the pretraining, and so would weight decay.
_TRAINING: Settings = {
    "round_steps": _length,
    "learning_rate": 1e-4,
    "weight_decay": 0.0,
    "schedule": "cosine",
}

TRAINING = {_MODEL: _TRAINING}
RULES = (
    Rule(
        _WITH_UNLABELED_BATCHES,
        {**_TRAINING, "labeled_batch": 8, "unlabeled_batch": 24},
        when=has_pretrained_network,
    ),
    Rule(
        ROUNDS,
        {"rounds": 4, "round_steps": lambda c: _length(c) // 4, "labeled_batch": 32},
        when=has_pretrained_network,
    ),
    Rule(["balanced_match"], {"labeled_view": "strong"}, when=has_pretrained_network),
)
