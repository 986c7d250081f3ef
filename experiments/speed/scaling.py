"""Whole `ssljax train` commands on ten times the rows, each in its own process. Linux only."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

# Each method's flags, and what else shortens the run that only compiles it.
_JOBS = {
    "temporal_ensembling": (["--model=mlp"], []),
    "gmm_self_training": (["--augment=none", "--set=rounds=3"], ["--set=max_iter=1"]),
}
_STEPS = 1500
# A parent's own memory would be counted in what `getrusage` says of its child.
_REPORT_PEAK = (
    "import sys; from ssljax import cli; code = cli.main();"
    "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]); sys.exit(code)"
)


def ten_times_the_rows(x: NDArray, y: NDArray) -> None:
    """Prints the training time and the peak memory, with the steps in proportion to the rows."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for copies in (1, 10):
            np.savez(
                folder / f"{copies}.npz", x=np.tile(x, (copies, 1, 1, 1)), y=np.tile(y, copies)
            )
        for method, (options, shortcut) in _JOBS.items():
            times = []
            for copies in (1, 10):
                job = [f"--data={folder / str(copies)}.npz", f"--method={method}", *options]
                # A short run first fills the cache: compilation would flatter the ratio.
                _, cold_peak = _train([*job, "--steps=3", *shortcut], folder)
                seconds, peak = _train([*job, f"--steps={_STEPS * copies}"], folder)
                times.append(seconds)
                print(
                    f"  {method}, {len(x) * copies:,} rows ({x.nbytes * copies / 1e9:.2f} GB): "
                    f"{seconds:.1f} s, peak memory {max(peak, cold_peak):.2f} GB"
                )
            print(f"  {method}: {times[1] / times[0]:.2f}x the time")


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
