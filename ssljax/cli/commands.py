"""`train`, `predict` and `methods`."""

from collections.abc import Callable
from pathlib import Path

import jax
from absl.flags import DEFINE_integer, DEFINE_string, FlagValues
from absl.flags import Error as FlagError

from ssljax import recipes, training
from ssljax.cli import flags
from ssljax.data import sources
from ssljax.hyperparameters import require_choice
from ssljax.report import assurances, predictions
from ssljax.run import display
from ssljax.run.predictor import Predictor
from ssljax.types import InputError


def run(command: str, arguments: list[str]) -> None:
    require_choice(command, _COMMANDS, "command")
    define, action = _COMMANDS[command]
    values = FlagValues()
    define(values)
    if "--help" in arguments or "-h" in arguments:
        print(f"ssljax {command}\n{flags.describe(values)}")
    else:
        _parse(command, values, arguments)
        action(values)


def _parse(command: str, values: FlagValues, arguments: list[str]) -> None:
    try:
        stray = values([command, *arguments])[1:]
    except FlagError as error:
        raise InputError(f"{str(error).rstrip('.')}. See `ssljax {command} --help`.") from error
    if stray:
        raise InputError(f"{stray[0]!r} is not a flag. Write flags as --name=value.")


def _define_train(values: FlagValues) -> None:
    flags.define_job(values)
    first = "Several hosts: host:port of the first, or auto."
    DEFINE_string("coordinator", None, first, flag_values=values)
    count, index = "Several hosts: how many processes.", "Several hosts: this process's number."
    DEFINE_integer("num_processes", None, count, lower_bound=1, flag_values=values)
    DEFINE_integer("process_id", None, index, lower_bound=0, flag_values=values)


def _define_predict(values: FlagValues) -> None:
    DEFINE_string("workdir", None, "The folder of a finished run.", flag_values=values)
    flags.define(values, ["data", "data_dir", "encoding", "date_order"], data=None)
    own = "Your package.module:name, if that defines a model of its own."
    DEFINE_string("method", None, own, flag_values=values)
    DEFINE_string("output", "predictions.csv", "A new CSV file.", flag_values=values)


def _train(values: FlagValues) -> None:
    job = flags.read_job(values)
    _join_hosts(values.coordinator, values.num_processes, values.process_id)
    training.train(job)


def _join_hosts(coordinator: str | None, count: int | None, index: int | None) -> None:
    if coordinator is None and count is None and index is None:
        return
    # JAX would catch SIGTERM for a preemption protocol that the loop does not follow.
    jax.config.update("jax_enable_preemption_service", False)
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


def _predict(values: FlagValues) -> None:
    if not (values.workdir and values.data):
        raise InputError("predict needs --workdir, a finished run, and --data, the rows to label.")
    output = Path(values.output).expanduser()
    if output.exists():
        raise InputError(f"{output} exists. Remove it, or choose another --output.")
    if values.method not in (None, "auto"):
        recipes.find(values.method)  # Importing it defines any model of its own.
    predictor = Predictor.load(values.workdir)
    assert predictor.reader is not None, "A saved model has one."
    rows = sources.load_features(
        values.data,
        predictor.reader,
        data_dir=values.data_dir,
        encoding=values.encoding,
        date_order=values.date_order,
    )
    outputs, doubts = predictor.outputs(rows), predictor.doubts(rows)
    for line in [*rows.notes, *assurances.doubts(doubts, predictor.task)]:
        display.show(line)
    output.parent.mkdir(parents=True, exist_ok=True)
    predictions.write(output, predictions.table(predictor, outputs, doubts, rows.ids))
    print(f"Wrote {len(rows.x):,} predictions to {output}")


def _methods(values: FlagValues) -> None:
    for name, line in recipes.summaries().items():
        print(f"{name:<26}{line}")


_Action = Callable[[FlagValues], None]
_COMMANDS: dict[str, tuple[_Action, _Action]] = {
    "train": (_define_train, _train),
    "predict": (_define_predict, _predict),
    "methods": (lambda values: None, _methods),
}
