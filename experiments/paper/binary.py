"""The flags and the `main` that the binaries share."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from absl import app, flags

from paper.lab import FULL, QUICK, SHORT, Lab
from ssljax import cli
from ssljax.data import sources
from ssljax.data.dataset import Dataset
from ssljax.flags import define_data, parse_seeds
from ssljax.run import devices
from ssljax.types import InputError

_QUICK_ROWS = 1000


def run(work: Callable[[Lab], object]) -> None:
    """Parses the command line, and calls `work`. Bad input ends with exit code 2."""
    define_data(flags.FLAGS, "mnist")
    flags.DEFINE_string("workdir", "runs/paper", "For the results. Finished cells are skipped.")
    flags.DEFINE_list("seeds", None, "Default: 0,1,2, or 0 with --quick.")
    flags.DEFINE_bool("quick", False, "Try the command out, on a few rows, steps and cells.")
    flags.DEFINE_bool("full", False, "Train for the paper's 300 epochs. It takes a CPU days.")
    flags.mark_bool_flags_as_mutual_exclusive(["quick", "full"])

    def main(argv: Sequence[str]) -> int:
        try:
            if len(argv) > 1:
                raise InputError(f"{argv[1]!r} is not a flag. Write flags as --name=value.")
            cli.configure_process()
            lab = _lab(flags.FLAGS)
            with devices.use():
                work(lab)
        except (InputError, OSError) as error:
            print(f"Error: {error}", file=sys.stderr)
            return 2
        except KeyboardInterrupt:
            print("Stopped. The same command continues from here.", file=sys.stderr)
            return 130
        print(f"\nThe results are in {lab.folder}")
        return 0

    # The flags belong to this module, and `--help` shows those of the binary.
    for flag in flags.FLAGS.get_key_flags_for_module(__name__):
        flags.FLAGS.register_key_flag_for_module(sys.argv[0], flag)
    for name in ("data", "data_dir"):
        flags.FLAGS.register_key_flag_for_module(sys.argv[0], flags.FLAGS[name])
    app.run(main)


def _lab(values: flags.FlagValues) -> Lab:
    seeds = parse_seeds(values.seeds or (["0"] if values.quick else ["0", "1", "2"]))
    dataset = sources.load(values.data, values.data_dir)
    if dataset.x_test is None or dataset.x.ndim != 4:
        raise InputError(f"The paper needs images with a test set, and {values.data} is not that.")
    folder = Path(values.workdir).expanduser()
    folder.mkdir(parents=True, exist_ok=True)
    budget = QUICK if values.quick else FULL if values.full else SHORT
    dataset = _sample(dataset) if values.quick else dataset
    return Lab(Path(values.data).name, dataset, folder, seeds, budget)


def _sample(dataset: Dataset) -> Dataset:
    def some(rows: np.ndarray | None) -> np.ndarray:
        rows = np.asarray(rows)
        return rows[np.random.default_rng(0).permutation(len(rows))[:_QUICK_ROWS]]

    names = ("x", "y", "x_test", "y_test")
    return replace(dataset, **{name: some(getattr(dataset, name)) for name in names})  # type: ignore[arg-type]
