"""The protocol of the USB benchmark (Wang et al. 2022) for CIFAR-10, which follows FixMatch's."""

from collections.abc import Callable

from ssljax import methods, optimizers
from ssljax.augment import Augment
from ssljax.learners import Learner
from ssljax.recipes import networks
from ssljax.recipes.context import Context, Rule, Settings

_BATCH = 64

TRAINING: Settings = {
    "round_steps": 2**20,
    "update_rule": "sgd",
    **optimizers.USUAL_RATES["sgd"],
    "schedule": "partial_cosine",
    "ema": 0.999,
}


def _on_weak_views(
    method: Callable[[Augment], methods.Method], unlabeled: int = _BATCH
) -> Callable[[Context], Learner]:
    return lambda c: networks.gradient(c, method(c.augment.scaled(0.0)), _BATCH, unlabeled)


BUILDERS = {
    "supervised": _on_weak_views(methods.Supervised, unlabeled=0),
    "pi": _on_weak_views(methods.RampedPi),
    "mean_teacher": _on_weak_views(methods.RampedMeanTeacher),
    "pseudo_label": _on_weak_views(methods.RampedPseudoLabel),
    "vat": _on_weak_views(methods.RampedVAT),
}

RULES = (
    Rule(["pi"], {"w_max": 10.0}),
    # The teacher is the moving average that predicts.
    Rule(["mean_teacher"], {"w_max": 50.0, "ema": 0.0}),
    Rule(
        ["balanced_match", "fixmatch", "flexmatch", "freematch", "softmatch"],
        {"labeled_batch": _BATCH, "unlabeled_batch": 7 * _BATCH},
    ),
    Rule(["freematch"], {"fairness": 0.001}),
)
