"""From the names of a method, a model, a preset and an augmentation to a configured learner."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import replace

from ssljax import augment, hyperparameters, methods, models, schedules, select
from ssljax.hyperparameters import Value, require_choice
from ssljax.learners import Gradient, Learner, Neighbors, SelfTraining
from ssljax.learners.gradient import MAX_STEPS
from ssljax.types import Data, InputError

PRESETS = ("default", "paper")
AUGMENTS = ("default", "photo", "none")

_PAPER_BATCH = 100
_ROUND_STEPS = 1000
_LINEAR_ROUNDS = {"rounds": 4, "round_steps": 300, "learning_rate": 0.02, "dropout": 0.3}


@dataclasses.dataclass(frozen=True)
class _Context:
    model: models.Model
    augment: augment.Augment
    paper: bool
    num_rows: int
    num_classes: int

    @property
    def linear(self) -> bool:
        return self.model.name == "logistic"


@dataclasses.dataclass(frozen=True)
class Recipe:
    """A method as `ssljax methods` lists it.

    Attributes:
        convolutional: Whether the default model for images is a CNN. Otherwise it is the MLP.
        uses_unlabeled: Whether a baseline on the labels alone would differ from it.
    """

    summary: str
    build: Callable[[_Context], Learner]
    convolutional: bool = True
    uses_unlabeled: bool = True


def _gradient(c: _Context, method: methods.Method, labeled: int, unlabeled: int) -> Gradient:
    if not isinstance(c.model, models.Network):
        raise InputError(
            f"--model={c.model.name} has no gradients for this method to follow. Choose a network, "
            "or a self-training method."
        )
    if c.paper:
        steps = schedules.PAPER_EPOCHS * -(-c.num_rows // _PAPER_BATCH)
        labeled, unlabeled = (0, _PAPER_BATCH) if unlabeled else (_PAPER_BATCH, 0)
        return Gradient(c.model, method, steps, labeled, unlabeled, 1e-3, 0.0, "ramps")
    steps = min(max(c.num_rows * 3 // 400 * 100, 1000), 11_000)
    return Gradient(c.model, method, steps, labeled, unlabeled, 3e-3, 0.05, "cosine")


def _noisy(c: _Context) -> _Context:
    """Consistency needs passes that differ: without augmentation, every model gets dropout."""
    plain = isinstance(c.augment, augment.Identity)
    if plain and isinstance(c.model, models.Network) and not c.model.dropout:
        return replace(c, model=replace(c.model, dropout=0.3))
    return c


def _supervised(c: _Context) -> Learner:
    if isinstance(c.model, models.NearestNeighbors):
        return Neighbors(replace(c.model, neighbor_dims=0) if c.paper else c.model)
    return _gradient(c, methods.Supervised(c.augment), 64, 0)


def _pi(c: _Context) -> Learner:
    return _gradient(_noisy(c), methods.Pi(c.augment, w_max=30.0 if c.paper else 90.0), 16, 48)


def _temporal_ensembling(c: _Context) -> Learner:
    method = methods.TemporalEnsembling(c.augment, w_max=50.0 if c.paper else 60.0)
    return _gradient(_noisy(c), method, 32, 96)


def _self_training(c: _Context, selector: select.Selector, feature_dims: int = 0) -> Learner:
    learner = _supervised(c)
    if isinstance(learner, Gradient):
        method = methods.Supervised(augment.Identity() if c.paper else c.augment)
        learner = replace(
            learner, method=method, round_steps=_ROUND_STEPS, labeled_batch=_PAPER_BATCH
        )
        if c.paper:
            learner = replace(learner, schedule="constant")
    rounds = SelfTraining(learner, selector, 20 if c.paper else 10, feature_dims)
    return hyperparameters.override(rounds, _LINEAR_ROUNDS if c.linear and not c.paper else {})


def _classic(c: _Context) -> Learner:
    return _self_training(c, select.Confidence(0.8 if c.linear and not c.paper else 0.95))


def _percentile(c: _Context) -> Learner:
    percentile = select.Percentile(per_class=not c.paper)
    return _self_training(c, select.chain(percentile, select.Confidence()))


def _gmm(c: _Context) -> Learner:
    # Many broad clusters: with fewer, an unlucky start mixes two classes and starves one of them.
    tuned = select.GMM(10 * c.num_classes, purity=0.65, regularization=0.02, max_iter=20)
    gmm = select.GMM() if c.paper else tuned
    return _self_training(c, select.chain(gmm, select.Agree()), feature_dims=40)


RECIPES = {
    "supervised": Recipe(
        "Trains on the labels alone. The figure to beat.", _supervised, uses_unlabeled=False
    ),
    "pi": Recipe("Makes two noisy passes over each row agree. The first choice for images.", _pi),
    "temporal_ensembling": Recipe(
        "Makes each row agree with its earlier predictions. Like pi, with one pass a row.",
        _temporal_ensembling,
    ),
    "self_training": Recipe(
        "Adds its own confident predictions as labels, in rounds. Works with every model.",
        _classic,
        convolutional=False,
    ),
    "percentile_self_training": Recipe(
        "Adds only the most confident quarter each round. For when early mistakes are costly.",
        _percentile,
        convolutional=False,
    ),
    "gmm_self_training": Recipe(
        "Adds rows from clusters that one class dominates. For many rows that form clusters.",
        _gmm,
        convolutional=False,
    ),
}
ALIASES = {"auto": "pi"}


def resolve(method: str) -> str:
    """The key in `RECIPES` that `method` stands for."""
    require_choice(method, [*ALIASES, *RECIPES], "--method")
    return ALIASES.get(method, method)


def build(
    data: Data,
    method: str = "auto",
    model: str | None = None,
    preset: str = "default",
    augmentation: str = "default",
    steps: int | None = None,
    settings: Mapping[str, Value] | None = None,
) -> Learner:
    """Configures a learner for `data`. The arguments are those of `ssljax train`."""
    recipe = RECIPES[resolve(method)]
    require_choice(preset, PRESETS, "--preset")
    paper, images = preset == "paper", data.x.ndim == 4
    if model is None:
        model = ("paper_cnn" if paper else "cnn") if images and recipe.convolutional else "mlp"
    require_choice(model, models.MODELS, "--model")
    models.require_fit(model, data.x.shape[1:])
    transform = _augment(augmentation, images, paper, linear=model == "logistic")
    context = _Context(_model(model, transform), transform, paper, len(data.x), data.num_classes)
    learner = hyperparameters.override(recipe.build(context), settings or {})
    if learner.plan.labeled_batch + learner.plan.unlabeled_batch == 0:
        raise InputError("A batch would be empty. Raise labeled_batch or unlabeled_batch.")
    if steps is not None and "round_steps" in (settings or {}):
        raise InputError("--steps and round_steps both set the length of the run. Give one.")
    return learner if steps is None else _with_total_steps(learner, steps)


def _model(name: str, transform: augment.Augment) -> models.Model:
    """Warped images are noise enough: on top of them, the MLP's dropout costs three points."""
    model = models.MODELS[name]
    warped = isinstance(transform, augment.Handwriting) and name == "mlp"
    return hyperparameters.override(model, {"dropout": 0} if warped else {})


def _augment(name: str, images: bool, paper: bool, linear: bool) -> augment.Augment:
    require_choice(name, AUGMENTS, "--augment")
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


def _with_total_steps(learner: Learner, steps: int) -> Learner:
    """Shares `steps` out among the rounds."""
    if not 1 <= steps <= MAX_STEPS:
        raise InputError(f"--steps must be at least 1 and at most {MAX_STEPS:,}, not {steps}.")
    rounds = min(learner.plan.rounds, steps)
    settings = {"rounds": rounds, "round_steps": steps // rounds}
    known = hyperparameters.values(learner)
    return hyperparameters.override(learner, {k: v for k, v in settings.items() if k in known})
