"""The supervised learner of each model, and the recipes that wrap it in rounds of labeling."""

from dataclasses import replace

from ssljax import augment, hyperparameters, methods, models, select
from ssljax.learners import EM, CoTraining, Gradient, Learner, Neighbors, Pair, SelfTraining
from ssljax.numerics.embedding import Embedding
from ssljax.recipes import networks, whole_data
from ssljax.recipes.context import Context

_ROUND_STEPS = 1000
_LOGISTIC_ROUNDS = {"rounds": 4, "round_steps": 300, "learning_rate": 0.02, "dropout": 0.3}
_ALL = 2**31 - 1


def supervised(c: Context) -> Learner:
    if isinstance(c.model, models.NearestNeighbors):
        return Neighbors(replace(c.model, embedding=Embedding(0)) if c.paper else c.model)
    if isinstance(c.model, models.Generative):
        return EM(whole_data.generative(c), unlabeled_weight=0.0)
    return networks.gradient(c, methods.Supervised(c.augment), 64, 0)


def classic(c: Context) -> Learner:
    confident = select.Confidence(0.8 if c.logistic and not c.paper else 0.95)
    return _self_training(c, select.chain(confident, select.TopK(_ALL), select.Weighted(False)))


def percentile(c: Context) -> Learner:
    # The surest quarter teaches so little that the model ends below its baseline.
    best = select.Percentile() if c.paper else select.Percentile(50.0, per_class=True)
    return _self_training(c, select.chain(best, select.Confidence()))


def gmm(c: Context) -> Learner:
    # Many broad clusters: with fewer, an unlucky start mixes two classes and starves one of them.
    tuned = select.GMM(10 * c.num_classes, purity=0.65, regularization=0.02, max_iter=20)
    selector = select.chain(select.GMM() if c.paper else tuned, select.Agree())
    return replace(_self_training(c, selector), feature_dims=40)


def co_training(c: Context) -> Learner:
    single = _self_training(c, select.Confidence(0.8))
    if isinstance(single.learner, Gradient) and not (c.logistic or c.paper):
        single = hyperparameters.override(single, {"rounds": 5, "round_steps": 2 * _ROUND_STEPS})
    # Half a row misleads often, so every round labels the rows afresh.
    return CoTraining(Pair(single.learner), single.selector, single.rounds, take_back=1.0)


def _self_training(c: Context, selector: select.Selector) -> SelfTraining:
    learner = supervised(c)
    if isinstance(learner, Gradient):
        method = methods.Supervised(augment.Identity() if c.paper else c.augment)
        learner = replace(
            learner, method=method, round_steps=_ROUND_STEPS, labeled_batch=networks.PAPER_BATCH
        )
        if c.paper:
            learner = replace(learner, schedule="constant")
    settings = _LOGISTIC_ROUNDS if c.logistic and not c.paper else {"rounds": 20 if c.paper else 10}
    return hyperparameters.override(SelfTraining(learner, selector), settings)
