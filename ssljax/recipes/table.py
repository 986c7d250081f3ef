"""The methods by name: the built-in ones, and those that a user registers or names by import."""

import contextlib
import importlib
import pkgutil
import sys
from pathlib import Path

from ssljax.data.tasks import TASKS, Regression
from ssljax.hyperparameters import require_choice
from ssljax.recipes import matching, networks, rounds, whole_data
from ssljax.recipes.context import Recipe
from ssljax.types import InputError

RECIPES = {
    "supervised": Recipe(
        "Trains on the labels alone. The figure to beat.", rounds.supervised, uses_unlabeled=False
    ),
    "pi": Recipe(
        "Makes two noisy passes over each row agree. For images.", networks.pi, tasks=TASKS
    ),
    "temporal_ensembling": Recipe(
        "Makes each row agree with its earlier predictions. Like pi, with one pass a row.",
        networks.temporal_ensembling,
    ),
    "self_training": Recipe(
        "Adds its own confident predictions as labels, in rounds. Works with every model.",
        rounds.classic,
        model="mlp",
    ),
    "percentile_self_training": Recipe(
        "Adds only the surer half of each class. For when early mistakes are costly.",
        rounds.percentile,
        model="mlp",
    ),
    "gmm_self_training": Recipe(
        "Adds rows from clusters that one class dominates. For many rows that form clusters.",
        rounds.gmm,
        model="mlp",
    ),
    "em": Recipe(
        "Fits Gaussians, or naive Bayes, to all the rows. For classes that the model describes.",
        whole_data.em,
        model="gaussians",
    ),
    "cluster_label": Recipe(
        "Gives each k-means cluster its labels' majority. For a quick first look.",
        whole_data.cluster_label,
        model="knn",
    ),
    "autoencoder": Recipe(
        "Learns to reconstruct all the rows, then fine-tunes. For rows with much structure.",
        networks.autoencoder,
        model="mlp",
        takes_tokens=False,
    ),
    "co_training": Recipe(
        "Two models on two halves of a row teach each other. For when either half would do.",
        rounds.co_training,
        model="mlp",
    ),
    "s3vm": Recipe(
        "Moves an SVM's boundary into the gaps. For classes with a gap between them.",
        networks.s3vm,
        model="fourier",
    ),
    "label_spreading": Recipe(
        "Spreads labels along a graph of neighbors. Fast, wherever near rows share a class.",
        whole_data.label_spreading,
        model="knn",
    ),
    "poisson": Recipe(
        "Solves Poisson's equation on that graph. For one to five labels a class.",
        whole_data.poisson,
        model="knn",
    ),
    "laplacian": Recipe(
        "Smooths the values along that graph. For regression, where near rows have near values.",
        whole_data.laplacian,
        model="knn",
        tasks=(Regression.name,),
    ),
    "gan": Recipe(
        "Also tells real rows from generated ones. For study: balanced_match wins.",
        networks.gan,
        takes_tokens=False,
    ),
    "pseudo_label": Recipe(
        "Trains each batch on its own confident classes. The simplest deep method.",
        networks.pseudo_label,
    ),
    "mean_teacher": Recipe(
        "Agrees with a moving average of its own weights. Like pi, with steadier targets.",
        networks.mean_teacher,
        scales_decay=True,
    ),
    "vat": Recipe(
        "Resists the worst small change of each row. For when no augmentation fits.",
        networks.vat,
        takes_tokens=False,
    ),
    "balanced_match": Recipe(
        "FixMatch that keeps each class at its share of the rows. The first choice for images.",
        matching.balanced_match,
        scales_decay=True,
    ),
    "fixmatch": Recipe(
        "A weak view's confident class trains a strong view. The published rule.",
        matching.fixmatch,
        scales_decay=True,
    ),
    "flexmatch": Recipe(
        "FixMatch with lower thresholds for the classes that lag. For hard classes.",
        matching.flexmatch,
        scales_decay=True,
    ),
    "freematch": Recipe(
        "FixMatch with thresholds that follow the confidence. For no threshold to tune.",
        matching.freematch,
        scales_decay=True,
    ),
    "softmatch": Recipe(
        "FixMatch with weights in place of a threshold. For using every row a little.",
        matching.softmatch,
        scales_decay=True,
    ),
    "uda": Recipe(
        "FixMatch with soft targets and a lower threshold. Its forerunner.",
        matching.uda,
    ),
    "adamatch": Recipe(
        "FixMatch with a threshold relative to the labeled rows. For a pool of another domain.",
        matching.adamatch,
        scales_decay=True,
    ),
    "dash": Recipe(
        "FixMatch with a bound on the loss that tightens. For using many rows early.",
        matching.dash,
        scales_decay=True,
    ),
    "defixmatch": Recipe(
        "FixMatch less the same loss on the labeled rows. For labels drawn at random.",
        matching.defixmatch,
    ),
    "simmatch": Recipe(
        "FixMatch whose views must also resemble the same labeled rows.",
        matching.simmatch,
        scales_decay=True,
    ),
    "mixmatch": Recipe(
        "Trains on blends of rows and of their guessed labels. For mild augmentation.",
        matching.mixmatch,
        takes_tokens=False,
    ),
    "debiaspl": Recipe(
        "FixMatch that corrects for the classes it favors. For a long tail.",
        matching.debiaspl,
        scales_decay=True,
    ),
    "adsh": Recipe(
        "FixMatch that keeps the same share of each class. For a long tail.",
        matching.adsh,
    ),
    "crest": Recipe(
        "Rounds of FixMatch that label more of the rare classes. For a long tail.",
        matching.crest,
    ),
    "darp": Recipe(
        "FixMatch whose targets are moved to the labels' shares. For a long tail.",
        matching.darp,
        scales_decay=True,
    ),
}


def summaries() -> dict[str, str]:
    """A line for each built-in or registered method."""
    auto = "The default. Blends the best candidates for a table; balanced_match for images."
    return {"auto": auto} | {name: recipe.summary for name, recipe in RECIPES.items()}


def register(name: str, recipe: Recipe) -> None:
    """Adds a method, so that `Job(method=name)` and the estimators find it in this process.

    Args:
        name: One that no method has yet.
        recipe: How to build its learner.

    Example:
        >>> register("entropy", Recipe("Makes each prediction surer.", build))
    """
    if name in summaries():
        raise InputError(f"There is a method called {name} already. Choose another name.")
    RECIPES[name] = recipe


def find(method: str) -> Recipe:
    """The recipe of this name, or the one that `package.module:name` imports."""
    if ":" not in method:
        require_choice(method, summaries(), "`method`")
        return RECIPES[method]
    try:
        with contextlib.ExitStack() as stack:
            # An installed command, unlike `python -m`, does not look in the working directory.
            sys.path.insert(0, str(Path.cwd()))
            stack.callback(sys.path.remove, sys.path[0])
            importlib.invalidate_caches()
            found = pkgutil.resolve_name(method)
    except Exception as error:  # The user's module may raise anything.
        raise InputError(
            f"The method {method} cannot be imported ({type(error).__name__}: {error}). Write it "
            "as package.module:name, for a module in the working directory or the environment."
        ) from error
    if not isinstance(found, Recipe):
        raise InputError(f"{method} is no ssljax.recipes.Recipe. Wrap it in one, and name that.")
    return found
