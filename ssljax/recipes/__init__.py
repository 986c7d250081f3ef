"""From the names of a method, a model, a preset and an augmentation to a configured learner."""

from ssljax.recipes import networks
from ssljax.recipes.building import (
    AUGMENTS,
    Choices,
    build,
    hosted,
    require_no_network_choices,
    resolve,
)
from ssljax.recipes.context import Context, Recipe
from ssljax.recipes.presets import PRESETS
from ssljax.recipes.table import RECIPES, find, register, summaries

__all__ = [
    "AUGMENTS",
    "PRESETS",
    "RECIPES",
    "Choices",
    "Context",
    "Recipe",
    "build",
    "find",
    "hosted",
    "networks",
    "register",
    "require_no_network_choices",
    "resolve",
    "summaries",
]
