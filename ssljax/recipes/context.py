"""What a recipe is, and what it is given."""

import dataclasses
from collections.abc import Callable, Collection, Mapping

import optax

from ssljax import models
from ssljax.augment import Augment
from ssljax.data.kinds import Kind
from ssljax.data.tasks import Classification
from ssljax.hyperparameters import Value
from ssljax.learners import Learner

# A setting's value in a preset, or a function that works it out for the problem at hand.
Settings = Mapping[str, Value | Callable[["Context"], Value]]


@dataclasses.dataclass(frozen=True)
class Rule:
    """A row of a preset: `settings` for those `methods`, wherever `when` holds."""

    methods: Collection[str]
    settings: Settings
    when: Callable[["Context"], bool] = lambda context: True


@dataclasses.dataclass(frozen=True)
class Preset:
    """A set of defaults, as tables.

    Attributes:
        cnn: Names the model for a kind of images, where a recipe asks for `cnn`.
        auto: The method that `auto` picks for a network on images.
        augments: The default augmentation of each kind of data.
        linear_augments: Where a linear model gets another one.
        training: The settings of every learner that follows gradients, a user's too.
        uniform_batch: If it is not 0, such learners take this many rows a batch, drawn from all
            the rows alike.
        rules: The settings of the built-in methods. A later rule overrides an earlier one.
        augments_rounds: Whether self-training augments its rows.
        head_start: Whether a graph may give the FixMatch family a head start.
        model_training: For a model, by its name, what it needs in place of `training`.
        builders: For a method, by its name, what builds it in place of its recipe.
    """

    cnn: Callable[[Kind], str]
    auto: str
    augments: Mapping[Kind, Augment]
    linear_augments: Mapping[Kind, Augment]
    training: Settings
    uniform_batch: int
    rules: tuple[Rule, ...]
    augments_rounds: bool = True
    head_start: bool = True
    model_training: Mapping[str, Settings] = dataclasses.field(default_factory=dict)
    builders: Mapping[str, Callable[["Context"], Learner]] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True)
class Context:
    """What a recipe builds a learner from.

    Attributes:
        model, augment, optimizer: What the user chose, or the defaults.
        preset: Its defaults for training.
        kind: What the rows stand for.
        task: `classification` or `regression`.
        num_rows, num_features, num_labels, num_classes: The size of the problem.

    Example:
        >>> def build(c):
        ...     return networks.gradient(c, Entropy(c.augment), labeled=16, unlabeled=48)
    """

    model: models.Model
    augment: Augment
    optimizer: optax.GradientTransformation | None
    preset: Preset
    kind: Kind
    task: str
    num_rows: int
    num_features: int
    num_labels: int
    num_classes: int

    def evaluate(self, settings: Settings) -> dict[str, Value]:
        """The values that a preset's settings take here."""
        return {name: v(self) if callable(v) else v for name, v in settings.items()}


@dataclasses.dataclass(frozen=True)
class Recipe:
    """A method as `ssljax methods` lists it.

    Attributes:
        summary: What it does and when to pick it, in a line.
        build: Makes the learner. The user's settings are applied to it afterward.
        model: The default. `cnn` stands for the preset's CNN on images, and the MLP on vectors.
        uses_unlabeled: Whether a baseline on the labels alone would differ from it.
        tasks: Those of `classification` and `regression` that it can do.
        takes_tokens: Whether it works on token ids, which have no gradient.
        scales_decay: Whether its moving averages remember a hundredth of the run by default.

    Example:
        >>> def build(c):
        ...     return networks.gradient(c, Entropy(c.augment), labeled=16, unlabeled=48)
        >>> entropy = Recipe("Makes each prediction surer.", build)
    """

    summary: str
    build: Callable[[Context], Learner]
    model: str = "cnn"
    uses_unlabeled: bool = True
    tasks: tuple[str, ...] = (Classification.name,)
    takes_tokens: bool = True
    scales_decay: bool = False
