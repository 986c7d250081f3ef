"""Runs jobs for `test_devices.py`, in a process whose XLA_FLAGS set the number of devices."""

import json
import sys

from ssljax import cli
from ssljax.run import loop
from ssljax.run.checkpoints import Checkpoints

save = Checkpoints.save


def stop_at(last_step):
    def save_and_stop(self, step, *content):
        if step == last_step:
            save(self, step, *content)
            raise KeyboardInterrupt

    return save_and_stop


for flags, last_step in json.loads(sys.argv[1]):
    loop.CHECKPOINT_SECONDS = 0 if last_step else 1000
    Checkpoints.save = stop_at(last_step) if last_step else save
    assert cli.main(["train", *flags]) == (130 if last_step else 0)
