"""The presets: our best settings, the paper's, and the USB benchmark's."""

from ssljax import augment, models, schedules
from ssljax.data.kinds import Kind
from ssljax.data.tasks import Regression
from ssljax.recipes import finetuning, matching, photographs, usb
from ssljax.recipes.context import Context, Preset, Rule
from ssljax.recipes.families import MATCHING, ROUNDS

_PAPER_BATCH = 100
_AUGMENTS: dict[Kind, augment.Augment] = {
    Kind.VECTORS: augment.FeatureNoise(),
    Kind.EMBEDDINGS: augment.FeatureNoise(),
    Kind.TOKENS: augment.TokenDropout(),
    Kind.HANDWRITING: augment.Handwriting(),
    Kind.PHOTOGRAPHS: photographs.AUGMENT,
    Kind.SIGNALS: augment.ShiftAndNoise(noise=0.05),
}
_GRIDS = [kind for kind in Kind if kind.is_grid]


def _length(c: Context, most: int = 11_000) -> int:
    """Three steps for every four rows, in whole hundreds."""
    return min(max(c.num_rows * 3 // 400 * 100, 1000), most)


def _is_logistic(c: Context) -> bool:
    return c.model.name == "logistic"


def _is_deep(c: Context) -> bool:
    return isinstance(c.model, models.Network) and not _is_logistic(c)


def _is_knn(c: Context) -> bool:
    return isinstance(c.model, models.NearestNeighbors)


def _has_photo_augment(c: Context) -> bool:
    return isinstance(c.augment, augment.Photo | augment.RandAugment)


def _has_other_image_augment(c: Context) -> bool:
    return c.kind.is_grid and not _has_photo_augment(c)


def _lacks_head_start(c: Context) -> bool:
    return _has_other_image_augment(c) and not matching.suits_a_head_start(c)


# On vectors, alignment and information push for a balance that no strong view resists.
_BALANCED_VECTORS = Rule(
    ["balanced_match"], {"threshold": 0.8, "alignment": 0.0}, when=lambda c: not c.kind.is_grid
)
_PI_REGRESSION = Rule(
    ["pi"],
    {
        "round_steps": 1000,
        "labeled_batch": 32,
        "unlabeled_batch": 96,
        "learning_rate": 1e-3,
        "w_max": 1.0,
        "dropout": 0.0,
        "noise": 0.1,
        "masking": 0.0,
    },
    when=lambda c: c.task == Regression.name,
)

_DEFAULT = Preset(
    cnn=lambda kind: photographs.default_network() if kind == Kind.PHOTOGRAPHS else "cnn",
    auto="balanced_match",
    augments=_AUGMENTS,
    # A linear model cannot follow warped images: self-trained on them, it loses 25 points.
    linear_augments=dict.fromkeys(_GRIDS, augment.Identity()),
    training={
        "round_steps": _length,
        "learning_rate": 3e-3,
        "weight_decay": 0.05,
        "schedule": "cosine",
    },
    uniform_batch=0,
    rules=(
        Rule(["pi"], {"w_max": 90.0}),
        _PI_REGRESSION,
        Rule(["temporal_ensembling"], {"w_max": 60.0}),
        # The published weight is for ten classes. Of two, it gives every row the same one.
        Rule(["mixmatch"], {"w_max": lambda c: 0.75 * min(c.num_classes, 10) ** 2}),
        Rule(["s3vm"], {"round_steps": lambda c: _length(c, most=4000), "learning_rate": 0.01}),
        # Without dropout the discriminator soon wins, and generated rows teach it nothing more.
        Rule(["gan"], {"round_steps": lambda c: _length(c, most=8000), "dropout": 0.4}),
        Rule(ROUNDS, {"rounds": 10}),
        Rule(
            ROUNDS,
            {"rounds": 4, "round_steps": 300, "learning_rate": 0.02, "dropout": 0.3},
            when=_is_logistic,
        ),
        Rule(["self_training"], {"threshold": 0.8}, when=_is_logistic),
        # The surest quarter teaches so little that the model ends below its baseline.
        Rule(["percentile_self_training"], {"percentile": 50.0, "per_class": True}),
        # With fewer clusters, an unlucky start mixes two classes and starves one of them.
        Rule(
            ["gmm_self_training"],
            {
                "num_clusters": lambda c: 10 * c.num_classes,
                "purity": 0.65,
                "regularization": 0.02,
                "max_iter": 20,
            },
        ),
        Rule(["co_training"], {"rounds": 5, "round_steps": 2000}, when=_is_deep),
        # Photographs are still being learned when handwriting is done.
        Rule(MATCHING, {"round_steps": lambda c: _length(c) * 3 // 2}, when=_has_photo_augment),
        _BALANCED_VECTORS,
        Rule(
            ["balanced_match"],
            {"threshold": 0.7, "information": 1.0, "weight_decay": 0.3},
            when=_has_other_image_augment,
        ),
        Rule(
            ["balanced_match"],
            {"round_steps": lambda c: _length(c, most=22_000)},
            when=_lacks_head_start,
        ),
        # Classes of photographs overlap, so more pseudo-labels are wrong, and labels count more.
        Rule(
            ["balanced_match"],
            {"threshold": 0.9, "information": 0.3, "labeled_batch": 20},
            when=_has_photo_augment,
        ),
        *photographs.RULES,
        *finetuning.RULES,
    ),
    model_training=photographs.TRAINING | finetuning.TRAINING,
)

_PAPER = Preset(
    cnn=lambda kind: "paper_cnn",
    auto="pi",
    augments=_AUGMENTS | dict.fromkeys(_GRIDS, augment.ShiftAndNoise()),
    linear_augments={},
    training={
        "round_steps": lambda c: schedules.PAPER_EPOCHS * -(-c.num_rows // _PAPER_BATCH),
        "learning_rate": 1e-3,
        "weight_decay": 0.0,
        "schedule": "ramps",
    },
    uniform_batch=_PAPER_BATCH,
    rules=(
        Rule(ROUNDS, {"schedule": "constant"}),
        Rule(["supervised", *ROUNDS], {"dims": 0}, when=_is_knn),
        _BALANCED_VECTORS,
    ),
    augments_rounds=False,
    head_start=False,
)

_USB = Preset(
    cnn=lambda kind: "wrn_28_2",
    auto="fixmatch",
    augments=_AUGMENTS | dict.fromkeys(_GRIDS, augment.RandAugment()),
    linear_augments={},
    training=usb.TRAINING,
    uniform_batch=0,
    rules=usb.RULES,
    head_start=False,
    builders=usb.BUILDERS,
)

PRESETS = {"default": _DEFAULT, "paper": _PAPER, "usb": _USB}
