"""The tables of `docs/settings.md`, from the learners that the recipes build."""

import collections
from collections.abc import Mapping

import numpy as np

from harness import markdown
from ssljax import hyperparameters, models, recipes
from ssljax.data import arrays
from ssljax.data.problem import Problem
from ssljax.hyperparameters import Value
from ssljax.job import Job

_ROWS, _LABELS, _CLASSES = 60_000, 600, 10
_SHARED = ("learning_rate", "weight_decay", "update_rule", "schedule", "ema")


def tables() -> dict[str, str]:
    classes = np.arange(_ROWS) % _CLASSES
    images = _problem((28, 28), classes, labels=_LABELS)
    vectors = _problem((10,), classes, labels=_LABELS)
    values = _problem((10,), np.linspace(0, 1, _ROWS), labels=_LABELS)
    names = {
        task: [name for name, recipe in recipes.RECIPES.items() if task in recipe.tasks]
        for task in ("classification", "regression")
    }
    return {
        "settings_methods": _methods(images, names["classification"]),
        "settings_regression": _methods(values, names["regression"]),
        "settings_blend": _listed(hyperparameters.values(Job().trainer(vectors))),
        "settings_presets": _presets(images),
        "settings_models": _parts("`--model`", models.MODELS),
        "settings_augments": _parts("Kind of data", dict(recipes.PRESETS["default"].augments)),
    }


def _problem(row_shape: tuple[int, ...], y: np.ndarray, labels: int) -> Problem:
    x = np.random.default_rng(0).integers(256, size=(_ROWS, *row_shape), dtype=np.uint8)
    job = Job(labels=labels, encoder="none")
    return job.split(job.encode(arrays.read(arrays.Arrays(x, y))))


def _methods(problem: Problem, names: list[str]) -> str:
    """A learner's optimizer is listed only where it is not the preset's."""
    usual = _by_part(problem, recipes.Choices("pi"))["learner"]
    rows = []
    for name in names:
        parts = _by_part(problem, recipes.Choices(name))
        own = {k: v for k, v in parts["learner"].items() if k not in _SHARED or v != usual[k]}
        model = recipes.build(problem, recipes.Choices(name)).model.name
        listed = map(_listed, (own, parts["method"], parts["selector"]))
        rows.append([f"`{name}`", f"`{model}`", *listed])
    return markdown.table(["`--method`", "Model", "`learner.`", "`method.`", "`selector.`"], rows)


def _presets(problem: Problem) -> str:
    choices = {name: recipes.Choices("pi", preset=name) for name in recipes.PRESETS}
    columns = [_by_part(problem, choice)["learner"] for choice in choices.values()]
    rows = [[f"`{name}`", *(_text(column[name]) for column in columns)] for name in columns[0]]
    return markdown.table(["`learner.`", *(f"`{name}`" for name in choices)], rows)


def _parts(title: str, parts: Mapping) -> str:
    rows = [[f"`{name}`", _listed(hyperparameters.values(part))] for name, part in parts.items()]
    return markdown.table([title, "Settings"], rows)


def _by_part(problem: Problem, choices: recipes.Choices) -> dict[str, dict[str, Value]]:
    parts: dict[str, dict[str, Value]] = collections.defaultdict(dict)
    for name, value in hyperparameters.full_values(recipes.build(problem, choices)).items():
        part, _, rest = name.partition(".")
        parts[part][rest] = value
    return parts


def _listed(settings: Mapping[str, Value]) -> str:
    return ", ".join(f"`{name}={_text(value)}`" for name, value in settings.items())


def _text(value: Value) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:g}" if isinstance(value, float) else str(value)
