"""What a user asks for, and how that becomes a study."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import flax.linen as nn
import optax
from sklearn.base import BaseEstimator

from ssljax import hyperparameters, recipes
from ssljax.data import sources, split
from ssljax.data.dataset import Dataset, Layout
from ssljax.data.split import Split
from ssljax.run import fitting
from ssljax.run.fitting import Training
from ssljax.study import hosted, study
from ssljax.study.search import Search
from ssljax.types import UNLABELED, InputError

DEFAULT_MAX_ERROR = 0.05


@dataclasses.dataclass(frozen=True)
class Job:
    """The flags of `ssljax train`. `settings` holds those of `--set`.

    From Python, `model` may also be a Linen module, and `optimizer` replaces AdamW.
    """

    data: str = "digits"
    data_dir: str = sources.DEFAULT_DATA_DIR
    test_data: str | None = None
    label_column: str = Layout.label_column
    id_column: str | None = None
    category_columns: Sequence[str] = ()
    encoding: str | None = None
    labels: int | None = None
    unlabeled: int | None = None
    validation: int | None = None
    method: str = "auto"
    model: str | nn.Module | None = None
    optimizer: optax.GradientTransformation | None = None
    preset: str = "default"
    augment: str = "default"
    seed: int = 0
    steps: int | None = None
    settings: Mapping[str, hyperparameters.Value] = dataclasses.field(default_factory=dict)
    baseline: bool = True
    max_error: float | None = None
    strict_trust: bool = False
    workdir: str | None = None

    def load(self) -> Dataset:
        columns = self.label_column, self.id_column, tuple(self.category_columns)
        dataset = sources.load(
            self.data, self.data_dir, Layout(*columns, self.encoding, self.test_data)
        )
        return dataset if self.validation is None else split.hold_out(dataset, self.validation)

    def pose(self, dataset: Dataset) -> Split:
        """The problem that this job poses on `dataset`."""
        return split.split(dataset, self.seed, self.labels, self.unlabeled)

    def prepare(self, dataset: Dataset) -> Training:
        return self.training(self.pose(dataset))

    def training(self, problem: Split) -> Training:
        """The problem with this job's learner."""
        choices = self.model, self.preset, self.augment, self.steps, self.settings, self.optimizer
        learner = recipes.build(problem.data, self.method, *choices)
        return Training(problem, learner, learner.plan, self.seed)

    def search(self, problem: Split) -> Search | None:
        """What `auto` does with vectors, unless the job names a part of a network's training."""
        plain = (self.model, self.optimizer, self.preset) == (None, None, "default")
        if not (self.method == "auto" and problem.data.x.ndim == 2 and plain):
            return None
        recipes.choose_augment(self.augment, images=False, paper=False, linear=False)
        return hyperparameters.override(Search(), self.settings)

    def conduct(self, problem: Split, own: bool, folder: Path | None) -> study.Study:
        """Trains, silently if there is no `folder`. Call it in `devices.use`.

        The user's `own` rows get a trust threshold unasked. It can cost a second training.
        """
        search, no_baseline = self.search(problem), self._no_baseline(problem)

        def train(part: Split, place: Path | None, baseline: bool) -> study.Contest:
            if search:  # Its baseline comes with its own held-out labels, at little cost.
                return search(part, self.seed, place, no_baseline is None)
            if isinstance(self.model, BaseEstimator):
                method = "self_training" if self.method == "auto" else self.method
                rules = replace(self, method=method, model="knn").training(part).learner
                return hosted.contest(self.model, rules, part, self.seed, baseline)
            # A recipe follows the number of labels, and a trial must judge the final learner.
            training = replace(self.training(problem), problem=part)
            remark = "" if place == folder else ", some labels held out"
            title = recipes.resolve(self.method, part.data, self.model, self.preset) + remark
            run, alone = fitting.fit(training, place, title if place else None), None
            if baseline:
                matched, title = training.baseline(run.progress.step), f"labels alone{remark}"
                alone = fitting.fit(matched, place and place / "baseline", title if place else None)
            return study.Contest(run, alone)

        unasked = DEFAULT_MAX_ERROR if own or self.strict_trust else None
        max_error = unasked if self.max_error is None else self.max_error or None
        questions = study.Questions(no_baseline, max_error, self.strict_trust, self.seed)
        return study.conduct(problem, train, questions, folder)

    def __post_init__(self) -> None:
        hyperparameters.require_choice(self.method, recipes.summaries(), "--method")
        if self.max_error is not None and not 0 <= self.max_error < 1:
            raise InputError(f"--max_error is a share, such as 0.05, and not {self.max_error}.")
        if self.strict_trust and self.max_error == 0:
            raise InputError("--max_error=0 trusts nothing, so leave out --strict_trust.")

    def _no_baseline(self, problem: Split) -> str | None:
        if UNLABELED not in problem.labels:
            return "every row has a label"
        if self.method != "auto" and not recipes.RECIPES[self.method].uses_unlabeled:
            return "it learns from the labels alone"
        return None if self.baseline else "it has no baseline on the labels alone"
