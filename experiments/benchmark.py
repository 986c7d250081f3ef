"""Times each feature on a small and a large input, with its peak memory, and beside its peer.

    pip install ".[peers]"
    python experiments/benchmark.py --data=mnist

`speed/jobs.py` lists the jobs. Each runs in a process of its own, and is stored when it ends.
It needs Linux, and an idle machine. To time the CPU beside a GPU, set JAX_PLATFORMS=cpu.
"""

import importlib.util
import multiprocessing
import os
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from importlib import metadata
from pathlib import Path
from typing import Any

import jax
from absl import flags

from harness import command
from manual import performance
from speed import timing
from speed.jobs import JOBS
from ssljax.hyperparameters import require_choice
from ssljax.run import documents
from ssljax.types import InputError

flags.DEFINE_string("data", "mnist", "28×28 gray images with a test set, as for `ssljax train`.")
flags.DEFINE_list("only", list(JOBS), "The jobs to run.")
flags.DEFINE_bool("quick", False, "Only the small inputs, with one turn after the first.")
flags.DEFINE_integer("repeats", None, "Turns after the first. Each job has a default.", 0)
flags.DEFINE_string("workdir", "runs/benchmark", "For the results. Those of other jobs are kept.")

_NEED_TORCH = {"mlp", "paper_cnn", "wrn_28_2"}


def measure(name: str, size: int, images: str, repeats: int, scratch: str) -> dict[str, Any]:
    """One job on one input."""
    jax.config.update("jax_enable_compilation_cache", False)  # A first turn has to compile.
    job = JOBS[name]
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        case = timing.Case(size, images, Path(folder))
        about = {"table": job.table, "title": job.title.format(size)}
        return about | timing.race(job.contenders(case), case, repeats)


def _results(name: str, values: flags.FlagValues, scratch: str) -> Iterator[dict[str, Any]]:
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["ssljax.estimators"])
    job = JOBS[name]
    repeats = min(job.repeats, 1) if values.quick else job.repeats
    repeats = repeats if values.repeats is None else values.repeats
    for size in job.sizes[:1] if values.quick else job.sizes:
        with ProcessPoolExecutor(1, processes) as process:
            result = process.submit(measure, name, size, values.data, repeats, scratch).result()
        if result["seconds"]:
            print(" | ".join(filter(None, performance.cells(result).values())), flush=True)
            yield result


def _machine() -> dict[str, Any]:
    cpu = Path("/proc/cpuinfo").read_text().partition("model name")[2].partition("\n")[0]
    versions = {d.name: d.version for d in metadata.distributions()}
    return {
        "cpu": cpu.strip(": \t"),
        "cores": len(os.sched_getaffinity(0)),
        "device": jax.devices()[0].device_kind,
        "versions": {name: versions.get(name) for name in ("jax", "torch", "scikit-learn")},
    }


def main(values: flags.FlagValues) -> None:
    for name in values.only:
        require_choice(name, JOBS, "job")
    if _NEED_TORCH & set(values.only) and not importlib.util.find_spec("torch"):
        raise InputError('The training steps need PyTorch: pip install ".[peers]"')
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # It leaves PyTorch room on a GPU.
    path, machine = command.folder(values) / "benchmark.json", _machine()
    stored = documents.read(path)["results"] if path.exists() else {}
    results = {name: stored.get(name, []) for name in JOBS}
    with tempfile.TemporaryDirectory() as scratch:
        for name in values.only:
            results[name] = list(_results(name, values, scratch))
            documents.write(path, {"machine": machine, "results": results})
    command.show(values, "benchmark", "\n\n".join(filter(None, performance.of(results).values())))


if __name__ == "__main__":
    command.start(main)
