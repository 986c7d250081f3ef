"""The recipes that train a network on one loss."""

from dataclasses import replace

from ssljax import augment, hyperparameters, methods, models
from ssljax.data.tasks import Regression
from ssljax.learners import Gradient, Learner
from ssljax.recipes.context import Context
from ssljax.types import InputError


def gradient(c: Context, method: methods.Method, labeled: int, unlabeled: int) -> Gradient:
    """Makes the learner that trains the chosen network on a method's loss, as the preset says.

    Args:
        c: What the recipe was given.
        method: The loss of a batch.
        labeled: The rows of a batch that are drawn from the labeled ones.
        unlabeled: The rows of a batch that are drawn from all the rows.

    Returns:
        The learner, with the preset's optimizer and number of steps.

    Example:
        >>> networks.gradient(c, methods.Pi(c.augment), labeled=16, unlabeled=48)
    """
    if not isinstance(c.model, models.Network):
        raise InputError(
            f"`model='{c.model.name}'` has no gradients for this method to follow. Choose a "
            "network, or a self-training method."
        )
    if size := c.preset.uniform_batch:
        labeled, unlabeled = (0, size) if unlabeled else (size, 0)
    learner = Gradient(
        c.model, method, labeled_batch=labeled, unlabeled_batch=unlabeled, optimizer=c.optimizer
    )
    training = c.evaluate(c.preset.model_training.get(c.model.name, c.preset.training))
    return hyperparameters.override(learner, {f"learner.{n}": v for n, v in training.items()})


def noisy(c: Context) -> Context:
    """Consistency needs passes that differ: without augmentation, every model gets dropout."""
    plain = isinstance(c.augment, augment.Identity)
    if plain and isinstance(c.model, models.Network) and not c.model.dropout:
        return replace(c, model=replace(c.model, dropout=0.3))
    return c


def pi(c: Context) -> Learner:
    method = methods.PiRegression(c.augment) if c.task == Regression.name else methods.Pi(c.augment)
    return gradient(noisy(c), method, labeled=16, unlabeled=48)


def temporal_ensembling(c: Context) -> Learner:
    return gradient(noisy(c), methods.TemporalEnsembling(c.augment), labeled=32, unlabeled=96)


def pseudo_label(c: Context) -> Learner:
    return gradient(c, methods.PseudoLabel(c.augment), labeled=16, unlabeled=80)


def mean_teacher(c: Context) -> Learner:
    return gradient(noisy(c), methods.MeanTeacher(c.augment), labeled=16, unlabeled=64)


def vat(c: Context) -> Learner:
    return gradient(c, methods.VAT(c.augment), labeled=16, unlabeled=48)


def autoencoder(c: Context) -> Learner:
    return gradient(c, methods.Autoencoder(c.augment), labeled=32, unlabeled=64)


def s3vm(c: Context) -> Learner:
    return gradient(c, methods.S3VM(c.augment), labeled=32, unlabeled=96)


def gan(c: Context) -> Learner:
    return gradient(c, methods.GAN(c.augment), labeled=16, unlabeled=48)
