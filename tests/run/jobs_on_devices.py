"""Runs jobs for `test_devices.py`, in a process whose XLA_FLAGS set the number of devices."""

import contextlib
import json
import sys
from unittest import mock

import numpy as np

from ssljax import cli
from ssljax.data import mapped
from ssljax.numerics.streamed import Streamed
from ssljax.run import loop
from ssljax.run.checkpoints import Checkpoints

save, on_host, rows_read = Checkpoints.save, Streamed._on_host, set()


def stop_at(last_step):
    def save_and_stop(self, step, *content):
        if step == last_step:
            save(self, step, *content)
            raise KeyboardInterrupt

    return save_and_stop


def note_rows(self, index):
    rows_read.update(row for row in np.ravel(index).tolist() if row < len(self))
    return on_host(self, index)


def run(jobs):
    """The 16 kB of `x.npy` count as large."""
    for flags, last_step in jobs:
        with contextlib.ExitStack() as stack:
            for patch in (
                mock.patch.object(loop, "CHECKPOINT_SECONDS", 0 if last_step else 1000),
                mock.patch.object(Checkpoints, "save", stop_at(last_step) if last_step else save),
                mock.patch.object(Streamed, "_on_host", note_rows),
                mock.patch.multiple(mapped, LARGEST_COPY=12_000, CHUNK_VALUES=2000),
            ):
                stack.enter_context(patch)
            assert cli.main(["train", *flags]) == (130 if last_step else 0)
    if rows_read:
        print(f"Streamed rows {min(rows_read)} to {max(rows_read)}")


if __name__ == "__main__":
    run(json.loads(sys.argv[1]))
