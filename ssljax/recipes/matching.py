"""The recipes of the FixMatch family: the published rules, and our own."""

from dataclasses import replace

from ssljax import methods, models, select
from ssljax.learners import Gradient, HeadStart, Learner, Poisson, SelfTraining
from ssljax.recipes import finetuning, networks, photographs, whole_data
from ssljax.recipes.context import Context

_FEW_LABELS_A_CLASS = 10
_LARGEST_BANK = 4096
_MOST_GRAPH_ROWS = 100_000  # The search for neighbors takes time in N².


def balanced_match(c: Context) -> Learner:
    """FixMatch with alignment, an information term and, for few labels, a head start."""
    method = methods.BalancedMatch(
        c.augment,
        select.Aligned(select.Confidence()),
        labeled_view="both",
        estimate_shares=c.kind.is_grid,  # On vectors, the presets aim for no shares.
        grid=c.kind.is_grid,
    )
    learner = _gradient(c, method)
    return HeadStart(learner, _teacher(c)) if suits_a_head_start(c) else learner


def fixmatch(c: Context) -> Learner:
    """The published rule. It has each part of `balanced_match` turned off, to try one at a time."""
    selector = select.Aligned(select.Confidence(0.95), alignment=0.0)
    learner = _gradient(c, methods.RegularizedMatch(c.augment, selector))
    return HeadStart(learner, _teacher(c), head_start=0.0) if suits_a_head_start(c) else learner


def flexmatch(c: Context) -> Learner:
    return _gradient(c, methods.RegularizedMatch(c.augment, select.Curriculum(0.95)))


def freematch(c: Context) -> Learner:
    return _gradient(c, methods.RegularizedMatch(c.augment, select.SelfAdaptive(), fairness=0.01))


def softmatch(c: Context) -> Learner:
    return _gradient(c, methods.RegularizedMatch(c.augment, select.AlignedSoftWeight()))


def uda(c: Context) -> Learner:
    selector = select.chain(select.Confidence(0.8), select.Sharpened(0.4))
    return _gradient(c, methods.Match(c.augment, selector))


def adamatch(c: Context) -> Learner:
    return _gradient(c, methods.Match(c.augment, select.RelativeConfidence(0.95)))


def dash(c: Context) -> Learner:
    return _gradient(c, methods.Match(c.augment, select.FallingLoss()))


def defixmatch(c: Context) -> Learner:
    return _gradient(c, methods.DeFixMatch(c.augment, select.Confidence(0.95)))


def simmatch(c: Context) -> Learner:
    bank = min(c.num_labels, _LARGEST_BANK)
    return _gradient(c, methods.SimMatch(c.augment, select.Confidence(0.95), bank_size=bank))


def mixmatch(c: Context) -> Learner:
    return networks.gradient(c, methods.MixMatch(c.augment), labeled=16, unlabeled=32)


def debiaspl(c: Context) -> Learner:
    selector = select.Aligned(select.Confidence(0.95), (1.0,) * c.num_classes, alignment=0.4)
    return _gradient(c, methods.LogitAdjusted(methods.DebiasPL(c.augment, selector)))


def adsh(c: Context) -> Learner:
    return _gradient(c, methods.LogitAdjusted(methods.Match(c.augment, select.EqualShare(0.95))))


def crest(c: Context) -> Learner:
    """Each generation is a round, which labels the rows afresh."""
    generation = _gradient(c, methods.Match(c.augment, select.Confidence(0.95)))
    return SelfTraining(generation, select.Rebalanced(), rounds=3, take_back=1.0)


def darp(c: Context) -> Learner:
    selector = select.chain(select.Confidence(0.95), select.Refined())
    return _gradient(c, methods.LogitAdjusted(methods.Match(c.augment, selector)))


def _gradient(c: Context, method: methods.Method) -> Gradient:
    """The batch that the family shares."""
    return networks.gradient(networks.noisy(c), method, labeled=12, unlabeled=60)


def suits_a_head_start(c: Context) -> bool:
    few = c.num_labels <= _FEW_LABELS_A_CLASS * c.num_classes
    small = c.num_labels < c.num_rows <= _MOST_GRAPH_ROWS
    # A photo network or a pretrained one soon knows more than a graph of pixels does.
    helps = c.kind.is_grid and not (
        photographs.has_photo_network(c) or finetuning.has_pretrained_network(c)
    )
    return helps and c.preset.head_start and few and small


def _teacher(c: Context) -> Poisson:
    return whole_data.poisson(replace(c, model=models.NearestNeighbors()))
