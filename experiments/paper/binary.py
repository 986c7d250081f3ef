"""The `main` that the paper's binaries share."""

from collections.abc import Callable
from pathlib import Path

from absl import flags

from harness import command, studies
from paper.lab import FULL, QUICK, SHORT, Lab
from ssljax.types import InputError


def run(work: Callable[[Lab], object]) -> None:
    flags.DEFINE_bool("full", False, "Train for the paper's 300 epochs. It takes a CPU days.")

    def main(values: flags.FlagValues) -> None:
        if values.quick and values.full:
            raise InputError("--quick and --full exclude each other. Give one.")
        seeds, dataset = command.seeds(values), studies.images(values)
        budget = QUICK if values.quick else FULL if values.full else SHORT
        work(Lab(Path(values.data).name, dataset, command.folder(values), seeds, budget))

    command.run(main, "paper", "mnist")
