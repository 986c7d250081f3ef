"""What the benchmark times."""

import dataclasses
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from speed import classical, inputs, interfaces, steps
from speed.timing import Case, Contenders
from ssljax import select

Sizes = tuple[int, ...]


@dataclasses.dataclass(frozen=True)
class Job:
    """A feature, through one interface.

    Attributes:
        table: The one of the docs' tables that shows it.
        title: It has a place for the size.
        sizes: A small input and a large one. `--quick` takes only the first.
        repeats: The turns after the first. A job with none times one whole run.
    """

    table: str
    title: str
    sizes: Sizes
    contenders: Callable[[Case], Contenders]
    repeats: int


def _job(table: str, title: str, sizes: Sizes, repeats: int, start: Callable, *given: Any) -> Job:
    return Job(table, title, sizes, partial(start, *given), repeats)


def _command(words: str, title: str, sizes: Sizes, write: Callable[[Case], Path]) -> Job:
    return _job("command", f"`{words}`, {title}", sizes, 0, interfaces.command, words, write)


def _step(method: str, model: str, start: Callable) -> Job:
    return _peers(f"{method} step, `{model}`", (60_000,), 9, start, model)


def _select(rule: select.Selector, sizes: Sizes) -> Job:
    title = f"`select.{type(rule).__name__}`, {{:,}} rows"
    return _python(title, sizes, 3, interfaces.selector, rule)


def _calls(model: str, method: str) -> Job:
    title = f"`load`, {model}, calls of 1 to {{:,}} records"
    return _python(title, (1000,), 0, interfaces.loaded_sizes, method)


_peers, _python = partial(_job, "peers"), partial(_job, "python")
_VECTORS, _FILES, _MNIST = (1000, 100_000), (30, 300), (6000, 60_000)
_IMAGES = "{:,} images", _MNIST, inputs.images_file
_MORE_IMAGES = "{:,} images", (60_000, 600_000), inputs.images_file
_VALUES = "a table of {:,} rows", _VECTORS, partial(inputs.table_file, regression=True)
_MLP = "--labels=600 --model=mlp --steps=600"

JOBS = {
    "mlp": _step("Π", "mlp", steps.pi),
    "paper_cnn": _step("Π", "paper_cnn", steps.pi),
    "wrn_28_2": _step("FixMatch", "wrn_28_2", steps.fixmatch),
    "mixture": _peers("EM iteration, {:,} × 40, 60 full covariances", _MNIST, 3, classical.em),
    "logistic": _peers("Logistic `self_training`, {:,} images", _MNIST, 1, classical.self_training),
    "spreading": _peers("`label_spreading`, {:,} vectors", (2000, 50_000), 1, classical.spreading),
    "clustering": _peers("`ConstrainedKMeans`, {:,} vectors", _VECTORS, 1, classical.clustering),
    "wide": _peers("Reading 1,000 rows of {:,} columns", (200, 2000), 3, interfaces.read_wide),
    "tall": _peers("Reading {:,} rows of 20 columns", (10**4, 10**6), 1, interfaces.read_tall),
    "table": _command("train", "a table of {:,} rows", (1000, 10_000), inputs.table_file),
    "classes": _command("train", "{:,} vectors, ten to a class", (500, 5000), inputs.classes_file),
    "regression": _command("train --task=regression", *_VALUES),
    "text": _command("train --labels=40", "{:,} texts of 30 words", (100, 1000), inputs.text_file),
    "photographs": _command("train --labels=10", "{:,} photographs", _FILES, inputs.photos_file),
    "sounds": _command("train --labels=10", "{:,} sounds of a second", _FILES, inputs.sounds_file),
    "graph": _command("train --labels=600 --method=label_spreading", *_MORE_IMAGES),
    "em": _command("train --labels=600 --method=em", *_IMAGES),
    "network": _command(f"train {_MLP} --method=fixmatch", *_IMAGES),
    "compare": _command(f"compare {_MLP} --methods=pi --seeds=0,1", *_IMAGES),
    "predict": _job("command", "`predict`, table rows: {:,}", (1, 10**5), 2, interfaces.predict),
    "classifier": _python("The classifier, {:,} vectors", _VECTORS, 0, interfaces.classifier),
    "regressor": _python("The regressor, {:,} vectors", _VECTORS, 0, interfaces.regressor),
    "load": _python("`load`, a blend, records in a call: {:,}", (1, 10_000), 3, interfaces.loaded),
    "calls": _calls("a blend", "auto"),
    "network_calls": _calls("an `mlp`", "supervised"),
    "confidence": _select(select.Confidence(), (1000, 500_000)),
    "adaptive": _select(select.SelfAdaptive(), (1000, 500_000)),
    "gmm": _select(select.GMM(), (1000, 50_000)),
    "ensemble": _python(
        "Temporal ensembling's step, {:,} images", (60_000, 600_000), 5, steps.ensemble
    ),
}
