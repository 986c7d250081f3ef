"""The recipes of the FixMatch family: four published rules, and our own."""

from dataclasses import replace

from ssljax import augment, hyperparameters, methods, models, select
from ssljax.learners import Gradient, HeadStart, Learner, Poisson
from ssljax.recipes import networks, whole_data
from ssljax.recipes.context import Context

_HANDWRITING = {"threshold": 0.7, "information": 1.0, "weight_decay": 0.3}
# Classes of photographs overlap, so more pseudo-labels are wrong, and the labels must count more.
_PHOTOS = {"threshold": 0.9, "information": 0.3, "labeled_batch": 20}
# Alignment and information push for balance. Strong views of images resist that where it is wrong,
# and the noise on vectors does not.
_VECTORS = {"threshold": 0.8, "alignment": 0.0}
_FEW_LABELS_A_CLASS = 10
_MOST_GRAPH_ROWS = 100_000  # The search for neighbors takes time in N².


def balanced_match(c: Context) -> Learner:
    """FixMatch with alignment, an information term and, for few labels, a head start."""
    selector = select.Aligned(select.Confidence())
    learner = _gradient(c, methods.RegularizedMatch(c.augment, selector, labeled_view="both"))
    if not c.images:
        return hyperparameters.override(learner, _VECTORS)
    if c.paper:
        return learner
    photos = isinstance(c.augment, augment.Photo)
    learner = hyperparameters.override(learner, _PHOTOS if photos else _HANDWRITING)
    if _suits_a_head_start(c):
        return HeadStart(learner, _teacher(c))
    return learner if photos else replace(learner, round_steps=networks.length(c, most=22_000))


def fixmatch(c: Context) -> Learner:
    """The published rule. It has each part of `balanced_match` turned off, to try one at a time."""
    selector = select.Aligned(select.Confidence(0.95), alignment=0.0)
    learner = _gradient(c, methods.RegularizedMatch(c.augment, selector))
    return HeadStart(learner, _teacher(c), head_start=0.0) if _suits_a_head_start(c) else learner


def flexmatch(c: Context) -> Learner:
    return _gradient(c, methods.RegularizedMatch(c.augment, select.Curriculum(0.95)))


def freematch(c: Context) -> Learner:
    return _gradient(c, methods.RegularizedMatch(c.augment, select.SelfAdaptive(), fairness=0.01))


def softmatch(c: Context) -> Learner:
    return _gradient(c, methods.RegularizedMatch(c.augment, select.AlignedSoftWeight()))


def _gradient(c: Context, method: methods.Match) -> Gradient:
    """The batch and the number of steps that the family shares."""
    learner = networks.gradient(networks.noisy(c), method, labeled=12, unlabeled=60)
    if isinstance(c.augment, augment.Photo) and not c.paper:
        # Photographs are still being learned when handwriting is done.
        learner = replace(learner, round_steps=learner.round_steps * 3 // 2)
    return learner


def _suits_a_head_start(c: Context) -> bool:
    few = c.num_labels <= _FEW_LABELS_A_CLASS * c.num_classes
    return c.images and not c.paper and few and c.num_labels < c.num_rows <= _MOST_GRAPH_ROWS


def _teacher(c: Context) -> Poisson:
    return whole_data.poisson(replace(c, model=models.NearestNeighbors()))
