"""The supervised learner of each model, and the recipes that wrap it in rounds of labeling."""

from dataclasses import replace

from ssljax import augment, methods, models, select
from ssljax.learners import EM, CoTraining, Gradient, Learner, Neighbors, Pair, SelfTraining
from ssljax.recipes import networks, whole_data
from ssljax.recipes.context import Context

_ROUND_STEPS = 1000
_ROUND_BATCH = 100
_ALL_ROWS = 2**31 - 1

# The selectors that need only a classifier's scores, and so suit scikit-learn's classifiers too.
SELECTORS: dict[str, select.Selector] = {
    "self_training": select.chain(
        select.Confidence(), select.TopK(_ALL_ROWS), select.Weighted(False)
    ),
    "percentile_self_training": select.chain(select.Percentile(), select.Confidence()),
}


def supervised(c: Context) -> Learner:
    if isinstance(c.model, models.NearestNeighbors):
        return Neighbors(c.model)
    if isinstance(c.model, models.Generative):
        return EM(whole_data.generative(c), unlabeled_weight=0.0)
    return networks.gradient(c, methods.Supervised(c.augment), labeled=64, unlabeled=0)


def classic(c: Context) -> Learner:
    return SelfTraining(_one_round(c), SELECTORS["self_training"])


def percentile(c: Context) -> Learner:
    return SelfTraining(_one_round(c), SELECTORS["percentile_self_training"])


def gmm(c: Context) -> Learner:
    return SelfTraining(_one_round(c), select.chain(select.GMM(), select.Agree()), feature_dims=40)


def co_training(c: Context) -> Learner:
    # Half a row misleads often, so every round labels the rows afresh.
    return CoTraining(Pair(_one_round(c)), select.Confidence(0.8), take_back=1.0)


def _one_round(c: Context) -> Learner:
    learner = supervised(c if c.preset.augments_rounds else replace(c, augment=augment.Identity()))
    if isinstance(learner, Gradient):
        return replace(learner, round_steps=_ROUND_STEPS, labeled_batch=_ROUND_BATCH)
    return learner
