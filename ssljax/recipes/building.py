"""Builds the learner for a problem from what the user chose."""

import dataclasses
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

import flax.linen as nn
import jax
import numpy as np
import optax

from ssljax import augment, hyperparameters, models, optimizers
from ssljax.augment.own import adopt
from ssljax.data.kinds import Kind
from ssljax.data.problem import Problem
from ssljax.data.tasks import Regression
from ssljax.hyperparameters import Value, require_choice
from ssljax.learners import Learner
from ssljax.learners.gradient import MAX_STEPS
from ssljax.models.hosted import Hosted
from ssljax.recipes import initial, rounds, table
from ssljax.recipes.context import Context, Recipe
from ssljax.recipes.presets import PRESETS
from ssljax.run.hosted import HostedSelfTraining
from ssljax.types import InputError

_IMAGE_AUGMENTS: dict[str, augment.Augment] = {
    "photo": augment.Photo(),
    "randaugment": augment.RandAugment(),
}
AUGMENTS = ("default", *_IMAGE_AUGMENTS, "none")
_LINEAR = ("logistic", "fourier")

_T = TypeVar("_T")


@dataclasses.dataclass(frozen=True)
class Choices:
    """The fields of a `Job` that decide its learner."""

    method: str = "auto"
    model: str | nn.Module | Any = None
    preset: str = "default"
    augment: str | Any = "default"
    steps: int | None = None
    optimizer: optax.GradientTransformation | None = None
    settings: Mapping[str, Value] = dataclasses.field(default_factory=dict)
    stored_settings: Mapping[str, Value] | None = None
    initial_weights: Any = None


def resolve(problem: Problem, choices: Choices) -> str:
    """The method's name. `auto` stands for the best one for the model and the data."""
    if choices.method != "auto":
        return choices.method
    model = models.MODELS.get(choices.model) if isinstance(choices.model, str) else None
    regression = isinstance(problem.task, Regression)
    if isinstance(model, models.NearestNeighbors):
        return "laplacian" if regression else "label_spreading"
    if isinstance(model, models.Generative):
        return "em"
    if hasattr(choices.model, "fit"):
        return "self_training"
    if problem.kind.is_grid and choices.model not in _LINEAR and not regression:
        return PRESETS[choices.preset].auto
    return "pi"


def build(problem: Problem, choices: Choices) -> Learner:
    """Configures a learner, and refuses whatever would have no effect on it."""
    if choices.steps is not None and "round_steps" in map(
        hyperparameters.short_name, choices.settings
    ):
        raise InputError("`steps` and round_steps both set the length of the run. Give one.")
    choices = replace(choices, method=resolve(problem, choices))
    recipe = _fitting_recipe(problem, choices.method)
    learner = _default_learner(problem, recipe, choices)
    if choices.stored_settings is None:
        _require_effects(problem, recipe, choices, learner)

    learner = hyperparameters.override_where_present(learner, choices.stored_settings or {})
    learner = _with_rates_of_update_rule(learner, choices.settings)
    learner = hyperparameters.override_for_user(learner, choices.settings)
    if choices.steps is not None:
        learner = _with_total_steps(learner, choices.steps)
    if recipe.scales_decay:
        learner = _with_scaled_decay(learner, [*choices.settings, *(choices.stored_settings or ())])

    models.require_fit(learner.model, problem.x, problem.kind)
    if isinstance(choices.model, nn.Module):  # This checks the shape of its output.
        jax.eval_shape(lambda: learner.model.init(jax.random.key(0), problem.head(3).data))
    if learner.plan.labeled_batch + learner.plan.unlabeled_batch == 0:
        raise InputError("A batch would be empty. Raise labeled_batch or unlabeled_batch.")
    if choices.initial_weights is None:
        return learner
    return initial.starting_from(learner, choices.initial_weights, problem)


def hosted(problem: Problem, choices: Choices, seed: int) -> HostedSelfTraining:
    """Configures the self-training of a scikit-learn classifier, which is `choices.model`."""
    method = resolve(problem, choices)
    if method not in rounds.SELECTORS:
        names = " or ".join(f"`method={name!r}`" for name in rounds.SELECTORS)
        raise InputError(f"A scikit-learn classifier needs {names}.")
    _fitting_recipe(problem, method)
    require_no_network_choices(replace(choices, preset="default"), "a scikit-learn classifier")
    model = Hosted(choices.model)
    context = _context(problem, choices, model, augment.Identity())
    trainer = _with_rules(
        HostedSelfTraining(model, rounds.SELECTORS[method], seed), method, context
    )
    return hyperparameters.override_for_user(trainer, choices.settings)


def require_no_network_choices(choices: Choices, trainer: str) -> None:
    """Refuses the choices that only a network's training follows, for this other `trainer`."""
    given = {
        "steps": choices.steps is not None,
        "optimizer": choices.optimizer is not None,
        "preset": choices.preset != "default",
        "augment": choices.augment not in ("default", "none"),
        "initial_weights": choices.initial_weights is not None,
    }
    for name, is_given in given.items():
        if is_given and choices.stored_settings is None:
            raise InputError(f"`{name}` has no effect on {trainer}. Leave it out.")


def _fitting_recipe(problem: Problem, method: str) -> Recipe:
    recipe, task = table.find(method), problem.task.name
    if task not in recipe.tasks:
        fitting = ["auto", *(name for name, r in table.RECIPES.items() if task in r.tasks)]
        raise InputError(
            f"{method} cannot do {task}. Choose a `method` from {', '.join(fitting)}, or give "
            f"`task='{recipe.tasks[0]}'`."
        )
    if problem.kind == Kind.TOKENS and not recipe.takes_tokens:
        raise InputError(f"{method} changes the values of a row, which tokens do not allow.")
    return recipe


def _default_learner(problem: Problem, recipe: Recipe, choices: Choices) -> Learner:
    model = choices.model
    if model is None:
        cnn = PRESETS[choices.preset].cnn(problem.kind) if problem.kind.is_grid else "mlp"
        model = cnn if recipe.model == "cnn" else recipe.model
    transform = _augmentation(problem, choices, linear=model in _LINEAR)
    context = _context(problem, choices, _model(model, transform, problem.kind), transform)
    builder = context.preset.builders.get(choices.method, recipe.build)
    learner = builder(context)
    if not all(hasattr(learner, name) for name in ("model", "plan", "step")):
        raise InputError(
            f"The recipe {choices.method} built a {type(learner).__name__}, and no learner. Pass "
            "your method to recipes.networks.gradient, and return that."
        )
    return _with_rules(learner, choices.method, context)


def _context(
    problem: Problem, choices: Choices, model: models.Model, transform: augment.Augment
) -> Context:
    return Context(
        model=model,
        augment=transform,
        optimizer=choices.optimizer,
        preset=PRESETS[choices.preset],
        kind=problem.kind,
        task=problem.task.name,
        num_rows=len(problem.x),
        num_features=problem.x[0].size,
        num_labels=int(problem.labeled.sum()),
        num_classes=problem.task.num_outputs,
    )


def _with_rules(learner: _T, method: str, context: Context) -> _T:
    for rule in context.preset.rules:
        if method in rule.methods and rule.when(context):
            settings = context.evaluate(rule.settings)
            learner = hyperparameters.override_where_present(learner, settings)
    return learner


def _augmentation(problem: Problem, choices: Choices, linear: bool) -> augment.Augment:
    kind, preset = problem.kind, PRESETS[choices.preset]
    if not isinstance(choices.augment, str):
        row = problem.scaled(np.arange(1))[0]
        return adopt(choices.augment, jax.ShapeDtypeStruct(row.shape, row.dtype))
    if choices.augment == "none":
        return augment.Identity()
    if (name := choices.augment) in _IMAGE_AUGMENTS:
        if not kind.is_grid:
            raise InputError(f"`augment={name!r}` needs images, and these rows are {kind}.")
        return _IMAGE_AUGMENTS[name]
    default = preset.augments[kind]
    return preset.linear_augments.get(kind, default) if linear else default


def _model(choice: Any, transform: augment.Augment, kind: Kind) -> models.Model:
    if isinstance(choice, models.Network):
        return choice
    if isinstance(choice, nn.Module):
        return models.for_kind(models.OwnNetwork(architecture=choice), kind)
    if not isinstance(choice, str):
        raise InputError(
            f"A {type(choice).__name__} is no `model`. Give a name, a Linen module, or any other "
            "network as a pair of functions: (init, apply)."
        )
    require_choice(choice, models.MODELS, "`model`")
    model = models.for_kind(models.MODELS[choice], kind)
    # Warped images are noise enough: on top of them, the MLP's dropout costs three points.
    if isinstance(transform, augment.Handwriting) and choice == "mlp":
        return hyperparameters.override(model, {"dropout": 0})
    return model


def _require_effects(problem: Problem, recipe: Recipe, choices: Choices, learner: Learner) -> None:
    """A choice has no effect if the learner is the same without it."""
    subject = f"{choices.method} with {learner.model.name}"
    without: dict[str, Any] = {}
    if choices.preset != "default":
        without["preset"] = "default"
    if choices.augment not in ("default", "none"):
        without["augment"] = "none"
    if choices.optimizer is not None:
        without["optimizer"] = None
    for name, value in without.items():
        if _default_learner(problem, recipe, replace(choices, **{name: value})) == learner:
            raise InputError(f"`{name}` has no effect on {subject}. Leave it out.")
    known = hyperparameters.values(learner)
    iterates = "rounds" in known and not learner.plan.selects
    if choices.steps is not None and "round_steps" not in known and not iterates:
        raise InputError(f"`steps` has no effect on {subject}, which takes none. Leave it out.")


def _with_rates_of_update_rule(learner: Learner, settings: Mapping[str, Value]) -> Learner:
    """Another update rule than the preset's brings its own learning rate and weight decay."""
    usual, chosen = (
        hyperparameters.values(tree).get("update_rule")
        for tree in (learner, hyperparameters.override(learner, settings))
    )
    rates = {} if chosen == usual else optimizers.USUAL_RATES[str(chosen)]
    return hyperparameters.override_where_present(learner, rates)


def _with_total_steps(learner: Learner, steps: int) -> Learner:
    """Shares `steps` out among the rounds. Where a round is one iteration, it sets their number."""
    if not 1 <= steps <= MAX_STEPS:
        raise InputError(f"`steps` must be at least 1 and at most {MAX_STEPS:,}, not {steps}.")
    count = min(learner.plan.rounds, steps)
    if (
        "learner.round_steps" not in hyperparameters.full_values(learner)
        and not learner.plan.selects
    ):
        count = steps
    settings = {"learner.rounds": count, "learner.round_steps": steps // count}
    return hyperparameters.override_where_present(learner, settings)


def _with_scaled_decay(learner: Learner, given: list[str]) -> Learner:
    """Moving averages remember a hundredth of the run. The usual 0.999 suits a million steps."""
    decay = round(1 - 100 / min(max(learner.plan.round_steps, 1000), 100_000), 4)
    scaled = {"decay": decay, "fairness_decay": decay, "total_steps": learner.plan.round_steps}
    unset = set(scaled) - set(map(hyperparameters.short_name, given))
    return hyperparameters.override_where_present(learner, {name: scaled[name] for name in unset})
