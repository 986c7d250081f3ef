"""What a recipe is given: a model, an augmentation and the size of the problem."""

import dataclasses
from collections.abc import Callable

import flax.linen as nn
import optax

from ssljax import augment, hyperparameters, models
from ssljax.learners import Learner
from ssljax.types import InputError

AUGMENTS = ("default", "photo", "none")


@dataclasses.dataclass(frozen=True)
class Context:
    model: models.Model
    augment: augment.Augment
    paper: bool
    images: bool
    num_rows: int
    num_labels: int
    num_classes: int
    optimizer: optax.GradientTransformation | None

    @property
    def logistic(self) -> bool:
        return self.model.name == "logistic"


@dataclasses.dataclass(frozen=True)
class Recipe:
    """A method as `ssljax methods` lists it.

    Attributes:
        model: The default. `cnn` stands for the preset's CNN on images, and the MLP on vectors.
        uses_unlabeled: Whether a baseline on the labels alone would differ from it.
    """

    summary: str
    build: Callable[[Context], Learner]
    model: str = "cnn"
    uses_unlabeled: bool = True


def choose_augment(name: str, images: bool, paper: bool, linear: bool) -> augment.Augment:
    hyperparameters.require_choice(name, AUGMENTS, "--augment")
    if name == "none":
        return augment.Identity()
    if images:
        # A linear model cannot follow warped images: self-trained on them, it loses 25 points.
        tuned = augment.Identity() if linear else augment.Handwriting()
        default = augment.ShiftAndNoise() if paper else tuned
        return augment.Photo() if name == "photo" else default
    if name == "photo":
        raise InputError("--augment=photo needs images, and these rows are vectors. Leave it out.")
    return augment.FeatureNoise()


def choose_model(name: str | nn.Module, transform: augment.Augment) -> models.Model:
    if isinstance(name, nn.Module):
        return models.OwnNetwork(architecture=name)
    if not isinstance(name, str):
        raise InputError(
            f"A {type(name).__name__} is no model that a run can save. For a scikit-learn "
            "classifier, use SemiSupervisedClassifier(model=...)."
        )
    hyperparameters.require_choice(name, models.MODELS, "--model")
    # Warped images are noise enough: on top of them, the MLP's dropout costs three points.
    warped = isinstance(transform, augment.Handwriting) and name == "mlp"
    return hyperparameters.override(models.MODELS[name], {"dropout": 0} if warped else {})
