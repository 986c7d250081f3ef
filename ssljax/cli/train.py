"""`ssljax train`."""

import jax
from absl.flags import DEFINE_integer, DEFINE_string, FlagValues

from ssljax import training
from ssljax.cli import flags
from ssljax.types import InputError


def define(values: FlagValues) -> None:
    flags.define_job(values)
    first = "Several hosts: host:port of the first, or auto."
    DEFINE_string("coordinator", None, first, flag_values=values)
    count, index = "Several hosts: how many processes.", "Several hosts: this process's number."
    DEFINE_integer("num_processes", None, count, lower_bound=1, flag_values=values)
    DEFINE_integer("process_id", None, index, lower_bound=0, flag_values=values)


def run(values: FlagValues) -> None:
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
