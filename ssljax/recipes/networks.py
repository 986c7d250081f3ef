"""The recipes that train a network on one loss."""

from dataclasses import replace

from ssljax import augment, hyperparameters, methods, models, schedules
from ssljax.learners import Gradient, Learner
from ssljax.recipes.context import Context
from ssljax.types import InputError

PAPER_BATCH = 100


def gradient(c: Context, method: methods.Method, labeled: int, unlabeled: int) -> Gradient:
    if not isinstance(c.model, models.Network):
        raise InputError(
            f"--model={c.model.name} has no gradients for this method to follow. Choose a network, "
            "or a self-training method."
        )
    if c.paper:
        steps = schedules.PAPER_EPOCHS * -(-c.num_rows // PAPER_BATCH)
        labeled, unlabeled = (0, PAPER_BATCH) if unlabeled else (PAPER_BATCH, 0)
        return Gradient(c.model, method, steps, labeled, unlabeled, 1e-3, 0.0, "ramps", c.optimizer)
    steps = length(c, most=11_000)
    return Gradient(c.model, method, steps, labeled, unlabeled, 3e-3, 0.05, "cosine", c.optimizer)


def length(c: Context, most: int) -> int:
    """Three steps for every four rows, in whole hundreds."""
    return min(max(c.num_rows * 3 // 400 * 100, 1000), most)


def noisy(c: Context) -> Context:
    """Consistency needs passes that differ: without augmentation, every model gets dropout."""
    plain = isinstance(c.augment, augment.Identity)
    if plain and isinstance(c.model, models.Network) and not c.model.dropout:
        return replace(c, model=replace(c.model, dropout=0.3))
    return c


def pi(c: Context) -> Learner:
    return gradient(noisy(c), methods.Pi(c.augment, w_max=30.0 if c.paper else 90.0), 16, 48)


def temporal_ensembling(c: Context) -> Learner:
    method = methods.TemporalEnsembling(c.augment, w_max=50.0 if c.paper else 60.0)
    return gradient(noisy(c), method, 32, 96)


def pseudo_label(c: Context) -> Learner:
    return gradient(c, methods.PseudoLabel(c.augment), 16, 80)


def mean_teacher(c: Context) -> Learner:
    return gradient(noisy(c), methods.MeanTeacher(c.augment), 16, 64)


def vat(c: Context) -> Learner:
    return gradient(c, methods.VAT(c.augment), 16, 48)


def autoencoder(c: Context) -> Learner:
    return gradient(c, methods.Autoencoder(c.augment), 32, 64)


def s3vm(c: Context) -> Learner:
    learner = gradient(c, methods.S3VM(c.augment), 32, 96)
    if c.paper:
        return learner
    return replace(learner, round_steps=min(learner.round_steps, 4000), learning_rate=0.01)


def gan(c: Context) -> Learner:
    learner = gradient(c, methods.GAN(c.augment), 16, 48)
    # Without dropout the discriminator soon wins, and generated rows teach it nothing more.
    settings = {"dropout": 0.4, "round_steps": min(learner.round_steps, 8000)}
    return learner if c.paper else hyperparameters.override(learner, settings)
