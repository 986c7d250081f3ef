"""From the names of a method, a model, a preset and an augmentation to a configured learner."""

from collections.abc import Mapping

import flax.linen as nn
import jax
import numpy as np
import optax

from ssljax import hyperparameters, models
from ssljax.hyperparameters import Value, require_choice
from ssljax.learners import Learner
from ssljax.learners.gradient import MAX_STEPS
from ssljax.recipes import matching, networks, rounds, whole_data
from ssljax.recipes.context import Context, Recipe, choose_augment, choose_model
from ssljax.types import UNLABELED, Data, InputError

PRESETS = ("default", "paper")
_LINEAR = ("logistic", "fourier")

RECIPES = {
    "supervised": Recipe(
        "Trains on the labels alone. The figure to beat.", rounds.supervised, uses_unlabeled=False
    ),
    "pi": Recipe("Makes two noisy passes over each row agree. For images.", networks.pi),
    "temporal_ensembling": Recipe(
        "Makes each row agree with its earlier predictions. Like pi, with one pass a row.",
        networks.temporal_ensembling,
    ),
    "self_training": Recipe(
        "Adds its own confident predictions as labels, in rounds. Works with every model.",
        rounds.classic,
        "mlp",
    ),
    "percentile_self_training": Recipe(
        "Adds only the surer half of each class. For when early mistakes are costly.",
        rounds.percentile,
        "mlp",
    ),
    "gmm_self_training": Recipe(
        "Adds rows from clusters that one class dominates. For many rows that form clusters.",
        rounds.gmm,
        "mlp",
    ),
    "em": Recipe(
        "Fits Gaussians, or naive Bayes, to all the rows. For classes that the model describes.",
        whole_data.em,
        "gaussians",
    ),
    "cluster_label": Recipe(
        "Gives each k-means cluster its labels' majority. For a quick first look.",
        whole_data.cluster_label,
        "knn",
    ),
    "autoencoder": Recipe(
        "Learns to reconstruct all the rows, then fine-tunes. For rows with much structure.",
        networks.autoencoder,
        "mlp",
    ),
    "co_training": Recipe(
        "Two models on two halves of a row teach each other. For when either half would do.",
        rounds.co_training,
        "mlp",
    ),
    "s3vm": Recipe(
        "Moves an SVM's boundary into the gaps. For classes with a gap between them.",
        networks.s3vm,
        "fourier",
    ),
    "label_spreading": Recipe(
        "Spreads labels along a graph of neighbors. Fast, wherever near rows share a class.",
        whole_data.label_spreading,
        "knn",
    ),
    "poisson": Recipe(
        "Solves Poisson's equation on that graph. For one to five labels a class.",
        whole_data.poisson,
        "knn",
    ),
    "gan": Recipe(
        "Also tells real rows from generated ones. For study: balanced_match wins.", networks.gan
    ),
    "pseudo_label": Recipe(
        "Trains each batch on its own confident classes. The simplest deep method.",
        networks.pseudo_label,
    ),
    "mean_teacher": Recipe(
        "Agrees with a moving average of its own weights. Like pi, with steadier targets.",
        networks.mean_teacher,
    ),
    "vat": Recipe(
        "Resists the worst small change of each row. For when no augmentation fits.", networks.vat
    ),
    "balanced_match": Recipe(
        "FixMatch that keeps each class at its share of the rows. The first choice for images.",
        matching.balanced_match,
    ),
    "fixmatch": Recipe(
        "A weak view's confident class trains a strong view. The published rule.",
        matching.fixmatch,
    ),
    "flexmatch": Recipe(
        "FixMatch with lower thresholds for the classes that lag. For hard classes.",
        matching.flexmatch,
    ),
    "freematch": Recipe(
        "FixMatch with thresholds that follow the confidence. For no threshold to tune.",
        matching.freematch,
    ),
    "softmatch": Recipe(
        "FixMatch with weights in place of a threshold. For using every row a little.",
        matching.softmatch,
    ),
}


def summaries() -> dict[str, str]:
    """A line for each value of `--method`."""
    auto = "The default. Blends the best candidates for a table; balanced_match for images."
    return {"auto": auto} | {name: recipe.summary for name, recipe in RECIPES.items()}


def resolve(method: str, data: Data, model: str | nn.Module | None, preset: str) -> str:
    """The key in `RECIPES` that `method` stands for. `auto` is the best one for the model."""
    require_choice(method, summaries(), "--method")
    if method != "auto":
        return method
    chosen = models.MODELS.get(model) if isinstance(model, str) else None
    if isinstance(chosen, models.NearestNeighbors):
        return "label_spreading"
    if isinstance(chosen, models.Generative):
        return "em"
    matches = data.x.ndim == 4 and preset == "default" and model not in _LINEAR
    return "balanced_match" if matches else "pi"


def build(
    data: Data,
    method: str = "auto",
    model: str | nn.Module | None = None,
    preset: str = "default",
    augmentation: str = "default",
    steps: int | None = None,
    settings: Mapping[str, Value] | None = None,
    optimizer: optax.GradientTransformation | None = None,
) -> Learner:
    """Configures a learner for `data`. The arguments are those of `ssljax train`."""
    recipe = RECIPES[resolve(method, data, model, preset)]
    require_choice(preset, PRESETS, "--preset")
    paper, images, settings = preset == "paper", data.x.ndim == 4, settings or {}
    if model is None:
        convolutional = ("paper_cnn" if paper else "cnn") if images else "mlp"
        model = convolutional if recipe.model == "cnn" else recipe.model
    transform = choose_augment(augmentation, images, paper, linear=model in _LINEAR)
    sizes = len(data.x), int(np.sum(data.labels != UNLABELED)), data.num_classes
    context = Context(choose_model(model, transform), transform, paper, images, *sizes, optimizer)
    if steps is not None and "round_steps" in settings:
        raise InputError("--steps and round_steps both set the length of the run. Give one.")
    learner = hyperparameters.override(recipe.build(context), settings)
    models.require_fit(learner.model, np.asarray(data.x))
    if isinstance(model, nn.Module):
        jax.eval_shape(learner.model.init, jax.random.key(0), data)  # It checks the output's shape.
    if learner.plan.labeled_batch + learner.plan.unlabeled_batch == 0:
        raise InputError("A batch would be empty. Raise labeled_batch or unlabeled_batch.")
    learner = learner if steps is None else _with_total_steps(learner, steps)
    return learner if "decay" in settings else _with_scaled_decay(learner)


def _with_scaled_decay(learner: Learner) -> Learner:
    """Moving averages remember a hundredth of the run. The usual 0.999 suits a million steps."""
    decay = round(1 - 100 / min(max(learner.plan.round_steps, 1000), 100_000), 4)
    averages = {"decay", "fairness_decay"} & hyperparameters.values(learner).keys()
    return hyperparameters.override(learner, dict.fromkeys(averages, decay))


def _with_total_steps(learner: Learner, steps: int) -> Learner:
    """Shares `steps` out among the rounds."""
    if not 1 <= steps <= MAX_STEPS:
        raise InputError(f"--steps must be at least 1 and at most {MAX_STEPS:,}, not {steps}.")
    count = min(learner.plan.rounds, steps)
    settings = {"rounds": count, "round_steps": steps // count}
    known = hyperparameters.values(learner)
    return hyperparameters.override(learner, {k: v for k, v in settings.items() if k in known})
