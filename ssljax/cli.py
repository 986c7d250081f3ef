"""The `ssljax` command."""

import logging
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import jax
from absl import flags

from ssljax import job, models, recipes
from ssljax.data import sources
from ssljax.hyperparameters import require_choice
from ssljax.run import predictions
from ssljax.run.predictor import Predictor
from ssljax.types import InputError

_USAGE = """\
Semi-supervised learning in JAX.

  ssljax train     Train on a few labels and many unlabeled rows. Needs no flags.
  ssljax predict   Label new rows with a trained model.
  ssljax methods   List the methods, and when to pick each.

`ssljax train --help` and `ssljax predict --help` list the flags."""


def define_job_flags(values: flags.FlagValues) -> None:
    """Defines the flags that describe a `job.Job`."""
    default, to = job.Job(), {"flag_values": values}
    _define_data_flags(values, default.data)
    flags.DEFINE_integer(
        "labels",
        None,
        "Keep this many class-balanced labels and hide the rest. Default: 50 for digits, else all.",
        **to,
    )
    flags.DEFINE_integer("unlabeled", None, "Use at most this many unlabeled rows.", 0, **to)
    flags.DEFINE_integer(
        "validation", None, "For tuning: test on this many held-out training rows instead.", **to
    )
    flags.DEFINE_string("method", default.method, "`ssljax methods` lists them.", **to)
    flags.DEFINE_string("model", None, f"One of {', '.join(models.MODELS)}.", **to)
    flags.DEFINE_string("preset", default.preset, "default, or paper for the paper's.", **to)
    flags.DEFINE_string("augment", default.augment, "default (no flips), photo or none.", **to)
    flags.DEFINE_integer(
        "seed", 0, "Picks the labeled rows, and drives training.", 0, 2**32 - 1, **to
    )
    flags.DEFINE_integer("steps", None, "Training steps, over all rounds.", **to)
    flags.DEFINE_multi_string("set", [], "name=value, for any hyperparameter.", **to)
    flags.DEFINE_bool("baseline", True, "Also train on the labels alone, to compare.", **to)
    flags.DEFINE_string(
        "workdir", None, "The same command resumes here. Default: a new folder in runs/.", **to
    )


def job_from_flags(values: flags.FlagValues) -> job.Job:
    settings = {}
    for item in values["set"].value:
        name, equals, value = item.partition("=")
        if not equals:
            raise InputError(f"--set takes name=value, not {item!r}.")
        settings[name.strip()] = value
    given = {name: values[name].value for name in vars(job.Job()) if name != "settings"}
    return job.Job(**given, settings=settings)


def configure_process() -> None:
    """Quiets the libraries, and keeps compiled programs between runs."""
    logging.getLogger("absl").setLevel(logging.ERROR)
    if jax.config.jax_compilation_cache_dir is None:  # type: ignore[attr-defined]
        cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
        jax.config.update("jax_compilation_cache_dir", str(cache / "ssljax"))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command, and returns the exit code: 2 for bad input."""
    command, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if command in ("--help", "-h", "help"):
        print(_USAGE)
        return 0
    try:
        require_choice(command, _COMMANDS, "command")
        define, run = _COMMANDS[command]
        values = flags.FlagValues()
        define(values)
        if "--help" in arguments or "-h" in arguments:
            print(f"ssljax {command}\n" + "\n".join(_help_line(values[n]) for n in values))
            return 0
        _parse(command, values, arguments)
        configure_process()
        run(values)
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Stopped. To resume, repeat the command with this run's --workdir.", file=sys.stderr)
        return 130
    return 0


def _parse(command: str, values: flags.FlagValues, arguments: list[str]) -> None:
    try:
        stray = values([command, *arguments])[1:]
    except flags.Error as error:
        raise InputError(f"{str(error).rstrip('.')}. See `ssljax {command} --help`.") from error
    if stray:
        raise InputError(f"{stray[0]!r} is not a flag. Write flags as --name=value.")


def _help_line(flag: flags.Flag) -> str:
    name = f"[no]{flag.name}" if flag.boolean else flag.name
    default = f" Default: {flag.default}." if isinstance(flag.default, str) else ""
    return f"  --{name:<15}{flag.help.splitlines()[0].rstrip(';')}{default}"


def _define_data_flags(values: flags.FlagValues, default: str | None) -> None:
    kinds = "digits, mnist, fashion_mnist, tfds:NAME, an .npz file or a folder of IDX files."
    flags.DEFINE_string("data", default, kinds, flag_values=values)
    place = "Where named data sets are kept."
    flags.DEFINE_string("data_dir", sources.DEFAULT_DATA_DIR, place, flag_values=values)


def _define_train(values: flags.FlagValues) -> None:
    to = {"flag_values": values}
    define_job_flags(values)
    flags.DEFINE_string(
        "coordinator", None, "On several hosts: the first one's host:port, or auto on a pod.", **to
    )
    flags.DEFINE_integer("num_processes", None, "On several hosts: how many processes.", 1, **to)
    flags.DEFINE_integer("process_id", None, "On several hosts: this one's number.", 0, **to)


def _train(values: flags.FlagValues) -> None:
    request = job_from_flags(values)
    _join_hosts(values.coordinator, values.num_processes, values.process_id)
    job.train(request)


def _join_hosts(coordinator: str | None, count: int | None, index: int | None) -> None:
    if coordinator is None and count is None and index is None:
        return
    if coordinator == "auto":
        try:
            jax.distributed.initialize()
        except ValueError as error:
            raise InputError(
                "--coordinator=auto found no cluster. Give its host:port, --num_processes and "
                "--process_id."
            ) from error
        return
    port = (coordinator or "").rpartition(":")[2]
    if not port.isdigit() or count is None or index is None or index >= count:
        raise InputError(
            "Several hosts need --coordinator=host:port, --num_processes, and a --process_id "
            "from 0 to one less than that."
        )
    # Listen on the given address alone, and do not probe for cloud clusters.
    jax.distributed.initialize(
        coordinator,
        count,
        index,
        cluster_detection_method="deactivate",
        coordinator_bind_address=coordinator,
    )


def _define_predict(values: flags.FlagValues) -> None:
    flags.DEFINE_string("workdir", None, "The folder of a finished run.", flag_values=values)
    _define_data_flags(values, None)
    flags.DEFINE_string("output", "predictions.csv", "A new CSV file.", flag_values=values)


def _predict(values: flags.FlagValues) -> None:
    if not (values.workdir and values.data):
        raise InputError("predict needs --workdir, a finished run, and --data, the rows to label.")
    output = Path(values.output).expanduser()
    if output.exists():
        raise InputError(f"{output} exists. Remove it, or choose another --output.")
    predictor = Predictor.load(Path(values.workdir).expanduser() / "model")
    probs = predictor.probabilities(sources.load(values.data, values.data_dir).x)
    output.parent.mkdir(parents=True, exist_ok=True)
    predictions.write(output, probs, predictor.classes)
    print(f"Wrote {len(probs):,} predictions to {output}")


def _methods(values: flags.FlagValues) -> None:
    lines = {name: f"The default. The same as {to}." for name, to in recipes.ALIASES.items()}
    lines |= {name: recipe.summary for name, recipe in recipes.RECIPES.items()}
    for name, line in lines.items():
        print(f"{name:<26}{line}")


_Action = Callable[[flags.FlagValues], None]
_COMMANDS: dict[str, tuple[_Action, _Action]] = {
    "train": (_define_train, _train),
    "predict": (_define_predict, _predict),
    "methods": (lambda values: None, _methods),
}
