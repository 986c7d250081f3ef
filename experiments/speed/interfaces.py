"""The command, the estimators, `ssljax.load` and `select` as timed work."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from huggingface_hub.constants import HF_HUB_CACHE

import ssljax
from speed import inputs, timing
from speed.timing import Case, Contenders, once, repeated
from ssljax import select
from ssljax.types import InputError

# A parent's own memory would be counted in what `getrusage` says of its child.
_WITH_STATUS = (
    "import sys; from ssljax import cli; code = cli.main();"
    "print(open('/proc/self/status').read()); sys.exit(code)"
)


def command(words: str, write: Callable[[Case], Path], case: Case) -> Contenders:
    """`ssljax WORDS` on the file that `write` makes, in a new workdir each time."""
    data = f"--data={write(case)}"
    yield "ssljax", lambda: _run(case, *words.split(), data, f"--workdir={_new_folder(case)}")


def predict(case: Case) -> Contenders:
    flags = f"--workdir={_trained(case)}", f"--data={case.folder / 'new.csv'}"
    inputs.table(case.size + 999).drop("label").tail(case.size).write_csv(case.folder / "new.csv")
    yield "ssljax", lambda: _run(case, "predict", *flags, f"--output={_new_folder(case)}/a.csv")


def read_wide(case: Case) -> Contenders:
    return _read(inputs.table(1000, case.size), case.folder / "table.csv")


def read_tall(case: Case) -> Contenders:
    return _read(inputs.table(case.size), case.folder / "table.csv")


def loaded(case: Case) -> Contenders:
    model = ssljax.load(_trained(case))
    records = inputs.table(case.size + 999).drop("label").tail(case.size).to_dicts()
    yield "ssljax", repeated(-(-100 // case.size), model.predict, records)


def loaded_sizes(method: str, case: Case) -> Contenders:
    """Calls with 1, 2, 3 and more records, after a first one."""
    model = ssljax.load(_trained(case, method))
    records = inputs.table(case.size + 999).drop("label").to_dicts()
    model.predict(records[:1])

    def work() -> int:
        before = timing.gigabytes("VmRSS")
        for count in range(1, case.size + 1):
            model.predict(records[:count])
        case.facts["memory grew by, in MB"] = 1000 * (timing.gigabytes("VmRSS") - before)
        return case.size

    yield "ssljax", work


def classifier(case: Case) -> Contenders:
    x, y, _ = inputs.vectors(case.size)
    yield "ssljax", once(lambda: ssljax.SemiSupervisedClassifier().fit(x, y).predict(x))


def regressor(case: Case) -> Contenders:
    x, y, _ = inputs.vectors(case.size)
    values = np.where(y < 0, np.nan, x[:, 0] * np.tanh(x[:, 1]))
    yield "ssljax", once(lambda: ssljax.SemiSupervisedRegressor().fit(x, values).predict(x))


def selector(rule: select.Selector, case: Case) -> Contenders:
    """One compiled update, for 20 classes."""
    x, _, truth = inputs.vectors(case.size)
    labels = np.where(np.arange(case.size) % 10, -1, truth).astype(np.int32)
    evidence = select.Evidence(jnp.asarray(labels), jnp.asarray(x), features=jnp.asarray(x))
    state, update = rule.init(jax.random.key(0), evidence), jax.jit(rule.update)
    yield "ssljax", once(lambda: jax.block_until_ready(update(state, evidence)))


def _read(table: Any, path: Path) -> Contenders:
    """`Job.load` also finds each column's kind, and encodes it. Polars only parses."""
    import polars as pl

    table.write_csv(path)
    yield "ssljax", once(ssljax.Job(data=str(path)).load)
    yield "Polars", once(pl.read_csv, path)


def _trained(case: Case, method: str = "auto") -> Path:
    """The workdir of a run on a table of 1,000 rows. Jobs share it, and it is not measured."""
    workdir = case.folder.parent / method
    if not workdir.exists():
        other = Case(1000, case.images, _new_folder(case))
        flags = f"--data={inputs.table_file(other)}", f"--method={method}", f"--workdir={workdir}"
        _run(other, "train", *flags)
    return workdir


def _new_folder(case: Case) -> Path:
    return Path(tempfile.mkdtemp(dir=case.folder))


def _run(case: Case, *words: str) -> int:
    """Runs the command with caches of the case's own, which are empty at first."""
    environment = {k: v for k, v in os.environ.items() if k != "JAX_COMPILATION_CACHE_DIR"}
    environment |= {"XDG_CACHE_HOME": str(case.folder / "cache"), "HF_HUB_CACHE": HF_HUB_CACHE}
    program = [sys.executable, "-c", _WITH_STATUS, *words]
    done = subprocess.run(program, env=environment, text=True, capture_output=True)
    if done.returncode:
        raise InputError(f"ssljax {' '.join(words)} failed:\n{done.stderr}")
    case.peak_gb = max(case.peak_gb, timing.gigabytes("VmHWM", done.stdout))
    return 1
