"""The recipes of the FixMatch family: one method, and a selector each."""

from dataclasses import replace

from ssljax import augment, hyperparameters, methods, models, select
from ssljax.learners import Gradient, HeadStart, Learner
from ssljax.recipes import networks, whole_data
from ssljax.recipes.context import Context

_HANDWRITING = {"threshold": 0.7, "information": 1.0, "weight_decay": 0.3}
# Their classes overlap, so more of their pseudo-labels are wrong, and the labels must count more.
_PHOTOS = {"threshold": 0.9, "information": 0.3, "labeled_batch": 20}
# Alignment and information push for balance. Strong views of images resist that where it is wrong,
# and the noise on vectors does not.
_VECTORS = {"threshold": 0.8, "alignment": 0.0}
_FEW_LABELS = 10  # A class.
_MOST_GRAPH_ROWS = 100_000  # The search for neighbors takes time in N².


def fixmatch(c: Context) -> Learner:
    learner = _match(c, select.Aligned(select.Confidence()))
    if not c.images:
        return hyperparameters.override(learner, _VECTORS)
    if c.paper:
        return learner
    photos = isinstance(c.augment, augment.Photo)
    learner = hyperparameters.override(learner, _PHOTOS if photos else _HANDWRITING)
    few = c.num_labels <= _FEW_LABELS * c.num_classes and c.num_labels < c.num_rows
    if few and c.num_rows <= _MOST_GRAPH_ROWS:
        return HeadStart(learner, whole_data.poisson(replace(c, model=models.NearestNeighbors())))
    return learner if photos else replace(learner, round_steps=networks.length(c, most=22_000))


def flexmatch(c: Context) -> Learner:
    return _match(c, select.Curriculum())


def freematch(c: Context) -> Learner:
    return _match(c, select.SelfAdaptive(), fairness=0.01)


def softmatch(c: Context) -> Learner:
    # The first selector proposes every row's unaligned class.
    return _match(c, select.chain(select.Confidence(0.0), select.Aligned(select.SoftWeight())))


def _match(c: Context, selector: select.Selector, fairness: float = 0.0) -> Gradient:
    method = methods.Match(c.augment, selector, fairness=fairness)
    learner = networks.gradient(networks.noisy(c), method, 12, 60)
    if isinstance(c.augment, augment.Photo) and not c.paper:
        # Photographs are still being learned when handwriting is done.
        learner = replace(learner, round_steps=learner.round_steps * 3 // 2)
    return learner
