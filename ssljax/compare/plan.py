"""What a comparison is to train. All of it is checked before the first training."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from ssljax import hyperparameters
from ssljax.data.dataset import Dataset
from ssljax.data.problem import Problem
from ssljax.data.tasks import Regression
from ssljax.hyperparameters import Value
from ssljax.job import Job
from ssljax.run.trainer import LearnerTrainer, Trainer
from ssljax.study import decision, folds
from ssljax.types import InputError

# What must be the same throughout a workdir, by a name for the user.
Facts = dict[str, Any]

# The fields of a job that only some methods can take.
_PARTS = ("model", "preset", "augment", "optimizer", "initial_weights")
_CHOICES = (*_PARTS, "validate_every", "on_record", "tensorboard")
# Those that every run in a workdir shares. The others show in the checksum of the data.
_SHARED = (*_PARTS, "steps", "finetune", "metric", "group_column", "unlabeled")
_SHARED += ("imbalance", "open_set")
_HIDDEN_FOLDS = 3


@dataclasses.dataclass(frozen=True)
class Entry:
    """A method with a number of labels: one row of the table.

    Attributes:
        job: With those choices and settings that the method takes.
        problems: The split of each seed.
        facts: What this row has in common with every other one in its workdir.
        left_out: The job's choices and settings that the method does not take.
        error: Why the method cannot be built, if it cannot.
    """

    job: Job
    problems: Mapping[int, Problem]
    facts: Facts
    left_out: tuple[str, ...] = ()
    error: Exception | None = None

    @property
    def problem(self) -> Problem:
        """That of the first seed."""
        return next(iter(self.problems.values()))

    @property
    def labels(self) -> int:
        return int(self.problem.labeled.sum())

    @property
    def metric(self) -> str:
        """The one that the table shows."""
        benchmark = self.job.metric == "auto" and (self.job.imbalance or self.job.open_set)
        return "balanced_accuracy" if benchmark else self.problem.task.metric

    @functools.cached_property
    def trainers(self) -> dict[int, Trainer]:
        return {s: replace(self.job, seed=s).trainer(p) for s, p in self.problems.items()}

    @property
    def trainer(self) -> Trainer | None:
        """That of the first seed, if the method can be built."""
        return None if self.error else next(iter(self.trainers.values()))

    @property
    def steps(self) -> int | None:
        """Its budget of gradient steps, if it takes such steps."""
        trainer = self.trainer
        if not isinstance(trainer, LearnerTrainer) or not _has(trainer, "round_steps"):
            return None
        return self.job.steps or trainer.plan.rounds * trainer.plan.round_steps


def entries(
    job: Job,
    methods: Sequence[str],
    seeds: Sequence[int],
    labels: Sequence[int | None],
    dataset: Dataset | None,
) -> list[Entry]:
    """An entry for each number of labels and each method. None has the job's `steps` yet."""
    for name, values in (("methods", methods), ("seeds", seeds), ("labels", labels)):
        if isinstance(values, str) or not 0 < len(set(values)) == len(values):
            raise InputError(f"`{name}` takes a list of different values, not {values!r}.")
    if job.strict_trust or job.max_error not in ("auto", None, 0):
        raise InputError("A comparison trusts no rows. Leave out `max_error` and `strict_trust`.")
    jobs = [replace(job, method=method) for method in methods]
    read = job.read() if dataset is None else dataset

    # A network learns from pixels, where the other methods get a pretrained encoder's features.
    encoders = {each.names_a_network(): each for each in jobs}
    datasets = {key: each.encode(read) for key, each in encoders.items()}
    first = replace(job, labels=labels[0], seed=0)
    decided = replace(job, metric=_metric(first, next(iter(datasets.values()))))
    facts = {key: _shared_facts(job, encoded) for key, encoded in datasets.items()}
    found = []
    for count in labels:
        problems = {
            key: {int(s): _problem(replace(decided, labels=count, seed=s), encoded) for s in seeds}
            for key, encoded in datasets.items()
        }
        for each in jobs:
            key = each.names_a_network()
            found.append(_adapted(Entry(replace(each, labels=count), problems[key], facts[key])))
    _require_takers(job, found)
    facts_of(with_equal_steps(found, job.steps, stored={}))  # It builds each with those steps.
    return found


def with_equal_steps(entries: Sequence[Entry], steps: int | None, stored: Facts) -> list[Entry]:
    """Gives `steps` to each method that takes steps.

    The default is the workdir's number, so that a method which is added gets the same budget, or
    else the longest of the methods' own.
    """

    def equalized(entry: Entry) -> Entry:
        if entry.steps is None:
            return replace(entry, left_out=(*entry.left_out, "`steps`")) if steps else entry
        if steps is None and "round_steps" in map(hyperparameters.short_name, entry.job.settings):
            return entry
        name = f"the steps with {entry.labels:,} labels"
        longest = max(other.steps or 0 for other in entries if other.labels == entry.labels)
        budget = stored.get(name, longest) if steps is None else steps
        return replace(
            entry, job=replace(entry.job, steps=budget), facts=entry.facts | {name: budget}
        )

    return list(map(equalized, entries))


def facts_of(entries: Sequence[Entry]) -> Facts:
    """Those of all the entries whose method can be built."""
    return {name: v for entry in entries if entry.trainer for name, v in entry.facts.items()}


def notes(entries: Sequence[Entry]) -> list[str]:
    """A sentence for each choice or setting that some method goes without."""
    methods: dict[str, dict[str, None]] = {}
    for entry in entries:
        for name in entry.left_out if entry.error is None else ():
            methods.setdefault(name, {})[entry.job.method] = None
    return [f"{name} does not apply to {', '.join(some)}." for name, some in methods.items()]


def _metric(job: Job, dataset: Dataset[NDArray]) -> str:
    """Settles `auto` once, so that all the runs decide by one rule.

    On a benchmark's long tail that is the likeliest class, as in the literature: a rule that
    favors rare classes would do the work of the methods under test.
    """
    problem = job.split(dataset)
    if job.metric != "auto" or isinstance(problem.task, Regression):
        return job.metric
    if job.imbalance:
        return "accuracy"
    return decision.metric_for(job.metric, decision.class_shares(problem))


def _problem(job: Job, dataset: Dataset[NDArray]) -> Problem:
    """The job's split. With nothing to test on, a third of its labels are hidden for that."""
    problem = job.split(dataset)
    if problem.x_test is not None or problem.hidden.any():
        return problem
    parts = folds.stratified_folds(problem.strata, problem.groups, _HIDDEN_FOLDS, job.seed)
    if not parts:
        raise InputError("There are too few labels to test on some. Give `test_data`, or more.")
    return problem.without_labels(parts[0])


def _shared_facts(job: Job, dataset: Dataset[NDArray]) -> Facts:
    def plain(value: object) -> object:
        return value if isinstance(value, Value | None) else type(value).__name__

    whole = Job().split(replace(dataset, default_labels=None))
    checksum = {f"the checksum of the data, as {whole.kind.value},": whole.checksum()}
    return {f"`{name}`": plain(getattr(job, name)) for name in _SHARED} | checksum


def _adapted(entry: Entry) -> Entry:
    """Leaves the choices and settings out of the entry's job that its method does not take."""
    given, defaults, left_out = entry.job, Job(), []
    job = replace(given, steps=None, settings={}, **{n: getattr(defaults, n) for n in _CHOICES})
    try:
        for name in (n for n in _CHOICES if getattr(given, n) != getattr(defaults, n)):
            chosen = replace(job, **{name: getattr(given, name)})
            try:
                chosen.trainer(entry.problem)
                job = chosen
            except InputError:
                left_out.append(f"`{name}`")
        trainer = job.trainer(entry.problem)
    except Exception as error:  # A user's recipe may raise anything.
        return replace(entry, error=error)

    general = {name: value for name, value in given.settings.items() if ":" not in name}
    parts = [(*name.rpartition(":"), value) for name, value in given.settings.items()]
    own = {name: value for method, _, name, value in parts if method == job.method}
    # One setting can give another its effect, so all are applied before any is judged.
    trainer = hyperparameters.override_where_present(trainer, general | own)
    left_out += [f"The setting {name}" for name in general if not _has(trainer, name)]
    replaced = set(map(hyperparameters.short_name, own))
    settings = own | {
        name: value
        for name, value in general.items()
        if _has(trainer, name) and hyperparameters.short_name(name) not in replaced
    }
    listed = ", ".join(sorted(f"{name}={value}" for name, value in settings.items())) or "none"
    facts = entry.facts | {f"the settings of {job.method}": listed}
    return Entry(replace(job, settings=settings), entry.problems, facts, tuple(left_out))


def _has(trainer: Trainer, setting: str) -> bool:
    return any(
        setting in (full, hyperparameters.short_name(full))
        for full in hyperparameters.full_values(trainer)
    )


def _require_takers(job: Job, entries: Sequence[Entry]) -> None:
    """Refuses what no method takes. A choice gets the reason that `train` gives for the first."""
    built = [entry for entry in entries if entry.trainer]
    if not built:
        assert entries[0].error is not None
        raise entries[0].error
    first, methods = built[0], dict.fromkeys(entry.job.method for entry in entries)
    for name in _CHOICES:
        if all(f"`{name}`" in entry.left_out for entry in built):
            replace(first.job, **{name: getattr(job, name)}).trainer(first.problem)
    for name in job.settings:
        if ":" in name:
            hyperparameters.require_choice(
                name.rpartition(":")[0], methods, "method of this comparison"
            )
        elif all(f"The setting {name}" in entry.left_out for entry in built):
            known = [full for entry in built for full in hyperparameters.full_values(entry.trainer)]
            choices = known if "." in name else map(hyperparameters.short_name, known)
            hyperparameters.require_choice(name, dict.fromkeys(choices), "setting of these methods")
