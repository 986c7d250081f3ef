"""The `ssljax` command. It imports JAX only when there is work, so that `--help` is quick."""

import contextlib
import contextvars
import gc
import logging
import os
import shutil
import sys
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

from ssljax import __version__

_CACHE_BYTES = 2**29
_USAGE = """\
Semi-supervised learning in JAX.

  ssljax train     Train on a few labels and many unlabeled rows. Needs no flags.
  ssljax predict   Label new rows with a trained model.
  ssljax compare   Compare methods over several seeds, in a table and a picture.
  ssljax methods   List the methods, and when to pick each.

`ssljax COMMAND --help` lists the flags."""


def configure_process() -> None:
    """Quiets the libraries, and keeps compiled programs between runs."""
    import jax

    gc.set_threshold(100_000)  # Importing and tracing make many objects, and few in cycles.
    logging.getLogger("absl").setLevel(logging.ERROR)
    # JAX's cache would also turn on XLA's own for a GPU, in which a failed write ends the run.
    jax.config.update("jax_persistent_cache_enable_xla_caches", "none")
    if jax.config.values["jax_compilation_cache_dir"] is None:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "ssljax"
        # JAX's own limit stops all writing once a kill has cut one entry in two.
        with contextlib.suppress(OSError):
            if sum(path.stat().st_size for path in cache.iterdir()) > _CACHE_BYTES:
                shutil.rmtree(cache)
        # A cache that is damaged, full or read-only only costs the time to compile.
        warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
        jax.config.update("jax_compilation_cache_dir", str(cache))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


def main(argv: Sequence[str] | None = None) -> int:
    """Runs a command, and returns the exit code: 2 for bad input."""
    command, *arguments = (sys.argv[1:] if argv is None else argv) or ["--help"]
    if command in ("--help", "-h", "help", "--version"):
        print(__version__ if command == "--version" else _USAGE)
        return 0
    from ssljax.cli import commands

    return exit_code(lambda: commands.run(command, arguments))


def exit_code(work: Callable[[], None]) -> int:
    """Runs a program's `work`. What the user can put right ends in one message."""
    from ssljax.cli.flags import as_flags
    from ssljax.run import display
    from ssljax.types import InputError

    context = contextvars.copy_context()
    context.run(display.spelling.set, as_flags)
    try:
        configure_process()
        context.run(work)
    except (InputError, OSError) as error:
        print(f"Error: {as_flags(str(error))}", file=sys.stderr)
        return 2
    except MemoryError:
        print("Error: The data does not fit in memory. Use a part of it.", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("Stopped. To resume, repeat the command with this run's --workdir.", file=sys.stderr)
        return 130
    return 0
