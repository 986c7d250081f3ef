"""The recipes of the FixMatch family: one method, and a selector each."""

from dataclasses import replace

from ssljax import augment, methods, select
from ssljax.learners import Learner
from ssljax.recipes import networks
from ssljax.recipes.context import Context


def fixmatch(c: Context) -> Learner:
    # Both terms push for balance. Strong views of images resist that where it is wrong, and the
    # noise on vectors does not.
    push = float(c.images)
    return _match(c, select.Aligned(select.Confidence(0.8), alignment=push), information=push)


def flexmatch(c: Context) -> Learner:
    return _match(c, select.Curriculum())


def freematch(c: Context) -> Learner:
    return _match(c, select.SelfAdaptive(), fairness=0.01)


def softmatch(c: Context) -> Learner:
    # The first selector proposes every row's unaligned class.
    return _match(c, select.chain(select.Confidence(0.0), select.Aligned(select.SoftWeight())))


def _match(c: Context, selector: select.Selector, **weights: float) -> Learner:
    method = methods.Match(c.augment, selector, **weights)
    learner = networks.gradient(networks.noisy(c), method, 12, 60)
    if isinstance(c.augment, augment.Photo) and not c.paper:
        # Photographs are still being learned when handwriting is done.
        learner = replace(learner, round_steps=learner.round_steps * 3 // 2)
    return learner
