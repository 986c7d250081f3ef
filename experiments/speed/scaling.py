"""Whole `ssljax train` commands on ten times the rows, each in its own process. Linux only."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from speed import timing

# Each method's flags, and what else shortens the run that only compiles it.
_JOBS = {
    "temporal_ensembling": (["--model=mlp"], []),
    "gmm_self_training": (
        ["--augment=none", "--set=rounds=3", "--set=max_iter=4"],
        ["--set=max_iter=0"],
    ),
}
_SIZES = (1, 10)
_STEPS = 600
# A parent's own memory would be counted in what `getrusage` says of its child.
_REPORT_PEAK = (
    "import sys; from ssljax import cli; code = cli.main();"
    "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]); sys.exit(code)"
)


def ten_times_the_rows(x: NDArray, y: NDArray) -> None:
    """Prints the training time and the peak memory, with the steps in proportion to the rows."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for copies in _SIZES:
            np.savez(
                folder / f"{copies}.npz", x=np.tile(x, (copies, 1, 1, 1)), y=np.tile(y, copies)
            )
        for method, (options, shortcut) in _JOBS.items():
            jobs = {c: [f"--data={folder}/{c}.npz", f"--method={method}", *options] for c in _SIZES}
            # A short run first fills the cache: compilation would flatter the ratio.
            peaks = {c: [_train([*jobs[c], "--steps=3", *shortcut], folder)[1]] for c in _SIZES}
            times: dict[int, list[float]] = {copies: [] for copies in _SIZES}
            # The small job runs before and after the large one, since the machine's speed drifts.
            for copies in (1, 10, 1):
                seconds, peak = _train([*jobs[copies], f"--steps={_STEPS * copies}"], folder)
                times[copies].append(seconds)
                peaks[copies].append(peak)
            for copies in _SIZES:
                print(
                    f"  {method}, {len(x) * copies:,} rows ({x.nbytes * copies / 1e9:.2f} GB): "
                    f"{timing.duration(times[copies])}, peak memory {max(peaks[copies]):.2f} GB"
                )
            print(f"  {method}: {timing.ratio(2 * times[10], times[1])} the time")


def _train(job: list[str], folder: Path) -> tuple[float, float]:
    """`train_seconds` and the peak gigabytes."""
    workdir = Path(tempfile.mkdtemp(dir=folder))
    environment = {k: v for k, v in os.environ.items() if not k.startswith("MALLOC_")}
    output = subprocess.check_output(
        [sys.executable, "-c", _REPORT_PEAK, "train", "--labels=600", f"--workdir={workdir}", *job],
        env=environment | {"XDG_CACHE_HOME": str(folder / "cache")},
    )
    seconds = json.loads((workdir / "result.json").read_text())["train_seconds"]
    return seconds, int(output.split()[-1]) * 1024 / 1e9
