"""The absl flags of the commands. The experiment binaries share those that describe a job."""

import dataclasses
from collections.abc import Sequence
from functools import partial

from absl import flags

from ssljax import models
from ssljax.data import sources
from ssljax.job import Job
from ssljax.types import InputError


def define_job(values: flags.FlagValues) -> None:
    text = partial(flags.DEFINE_string, flag_values=values)
    number = partial(flags.DEFINE_integer, flag_values=values)
    define_data(values, Job.data)
    text("test_data", None, "Labeled rows to test on, of the same kind as --data.")
    text("label_column", Job.label_column, "In a table. A blank label means unlabeled.")
    text("id_column", None, "In a table: copied, never learned from. Default: id, if it exists.")
    flags.DEFINE_list("category_columns", [], "In a table: codes that look like numbers.", values)
    _define_encoding(values)
    number("labels", None, "Keep this many, balanced by class. Default: all, or 50 for digits.")
    number("unlabeled", None, "Use at most this many unlabeled rows.", 0)
    number("validation", None, "For tuning: test on this many held-out training rows instead.")
    text("method", Job.method, "`ssljax methods` lists them.")
    text("model", None, f"One of {', '.join(models.MODELS)}. Each method has a default.")
    text("preset", Job.preset, "default (our best recipe) or paper (the paper's settings).")
    text("augment", Job.augment, "default (no flips), photo (flips and more) or none.")
    number("seed", Job.seed, "Picks the labeled rows, and drives training.", 0, 2**32 - 1)
    number("steps", None, "Training steps, over all rounds.")
    flags.DEFINE_multi_string("set", [], "name=value, for any hyperparameter.", values)


def read_job(values: flags.FlagValues) -> Job:
    settings = {}
    for item in values.set:
        name, equals, value = item.partition("=")
        if not equals:
            raise InputError(f"--set takes name=value, not {item!r}.")
        settings[name.strip()] = value
    names = [field.name for field in dataclasses.fields(Job) if field.name in values]
    return Job(**{name: getattr(values, name) for name in names}, settings=settings)


def parse_seeds(texts: Sequence[str]) -> tuple[int, ...]:
    """The value of a `--seeds` list."""
    seeds = tuple(int(text) for text in texts if text.isdecimal() and int(text) < 2**32)
    if len(set(seeds)) != len(texts):
        raise InputError("--seeds takes different whole numbers below 2³², as in --seeds=0,1,2.")
    return seeds


def define_train(values: flags.FlagValues) -> None:
    define_job(values)
    text = partial(flags.DEFINE_string, flag_values=values)
    number = partial(flags.DEFINE_integer, flag_values=values)
    flags.DEFINE_bool("baseline", Job.baseline, "Also train on the labels alone.", values)
    error = "The most error among trusted predictions, or 0 for none. Default: 0.05 for own data."
    flags.DEFINE_float("max_error", None, error, flag_values=values)
    flags.DEFINE_bool("strict_trust", False, "Set labels aside, to make that bound exact.", values)
    text("workdir", None, "The same command resumes here. Default: a new folder in runs/.")
    text("coordinator", None, "Several hosts: host:port of the first, or auto.")
    number("num_processes", None, "Several hosts: how many processes there are.", 1)
    number("process_id", None, "Several hosts: this process's number.", 0)


def define_predict(values: flags.FlagValues) -> None:
    flags.DEFINE_string("workdir", None, "The folder of a finished run.", values)
    define_data(values, None)
    _define_encoding(values)
    flags.DEFINE_string("output", "predictions.csv", "A new CSV file.", values)


def describe(values: flags.FlagValues) -> str:
    """A line for each flag, in the order of their definition."""
    lines = []
    for flag in (values[name] for name in values):
        name = f"[no]{flag.name}" if flag.boolean else flag.name
        default = f" Default: {flag.default}." if isinstance(flag.default, str) else ""
        lines.append(f"  --{name:<18}{flag.help.splitlines()[0].rstrip(';')}{default}")
    return "\n".join(lines)


def define_data(values: flags.FlagValues, default: str | None) -> None:
    flags.DEFINE_string("data", default, f"{sources.KINDS}.", values)
    flags.DEFINE_string("data_dir", Job.data_dir, "Where named data sets are kept.", values)


def _define_encoding(values: flags.FlagValues) -> None:
    flags.DEFINE_string("encoding", None, "Of a CSV file, if it is detected wrongly.", values)
