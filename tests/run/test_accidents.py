"""A killed process and a full disk lose no more than the steps since the last checkpoint."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ssljax import cli

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="It has no SIGKILL or rlimit.")

FLAGS = ["train", "--data=a.npz", "--labels=9", "--model=logistic", "--steps=6", "--max_error=0"]
# Runs the command, and does `accident` just before a file or folder takes the name `moment`.
PROGRAM = """
import os, resource, signal, sys
from ssljax import cli
from ssljax.run import loop

accident, moment, *flags = sys.argv[1:]

def watch(event, arguments):
    if event == "os.rename" and str(arguments[1]).endswith(moment):
        if accident == "kill":
            os.kill(os.getpid(), signal.SIGKILL)
        resource.setrlimit(resource.RLIMIT_FSIZE, (700, 700))

loop.CHECKPOINT_SECONDS = 0
sys.addaudithook(watch)
sys.exit(cli.main(flags))
"""


@pytest.fixture(autouse=True)
def unbroken(tmp_path, monkeypatch, blobs):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli, "configure_process", lambda: None)
    x, y = blobs(90)
    np.savez("a.npz", x=x, y=y)
    assert cli.main([*FLAGS, "--workdir=unbroken"]) == 0


def suffer(accident, moment):
    command = [sys.executable, "-c", PROGRAM, accident, moment, *FLAGS, "--workdir=run"]
    return subprocess.run(command, capture_output=True, text=True)


def finish():
    """Repeats the command, compares with the unbroken run, and returns where it resumed."""
    assert cli.main([*FLAGS, "--workdir=run"]) == 0
    ours, theirs = (json.loads(Path(r, "result.json").read_text()) for r in ("run", "unbroken"))
    assert ours == theirs | {key: ours[key] for key in ("train_seconds", "resumed_from_step")}
    for name in ("metrics.jsonl", "baseline/metrics.jsonl", "predictions.csv", "model/model.json"):
        assert Path("run", name).read_bytes() == Path("unbroken", name).read_bytes()
    return ours["resumed_from_step"]


def test_kills_in_the_middle_of_writing_change_nothing():
    for moment in ("run/checkpoints/3", "run/result.json"):
        assert suffer("kill", moment).returncode == -signal.SIGKILL, moment
    assert finish() == 6


def test_a_full_disk_is_named_and_leaves_the_last_checkpoint():
    full = suffer("fill", "run/checkpoints/3")
    assert (full.returncode, "Free some space" in full.stderr) == (2, True), full.stderr
    assert finish() == 3
