"""Orbax checkpoints of a run's state, which open on any number of devices."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import orbax.checkpoint as ocp

from ssljax.learners import State
from ssljax.types import InputError


class Checkpoints:
    """Keeps the latest two checkpoints in `folder`. Each host writes its own rows.

    Files are written in the background while training goes on. Call `wait` before the end.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        options = ocp.CheckpointManagerOptions(
            preservation_policy=ocp.checkpoint_managers.LatestN(2),
            cleanup_tmp_directories=True,
        )
        self._manager = ocp.CheckpointManager(folder.resolve(), options=options)

    def save(self, step: int, state: State, progress: dict[str, Any]) -> None:
        """Copies the state to the host, and starts to write it once the one before is written."""
        items = ocp.args.Composite(
            state=ocp.args.StandardSave(_by_name(state)), progress=ocp.args.JsonSave(progress)
        )
        with self._writing():
            self._manager.save(step, args=items, force=True)

    def wait(self) -> None:
        """Returns when the last checkpoint is on the disk."""
        with self._writing():
            self._manager.wait_until_finished()

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except (OSError, ValueError) as error:  # TensorStore reports a full disk as the second.
            raise InputError(
                f"A checkpoint could not be written to {self._folder}. Free some space, and repeat "
                f"the job to resume. ({str(error).partition('[')[0].strip()})"
            ) from error

    def restore(self, like: State) -> tuple[State, dict[str, Any]] | None:
        """The latest readable state, laid out as `like` is, and the progress saved with it."""
        steps, target = sorted(self._manager.all_steps(), reverse=True), _by_name(like)
        # Not strict: the padding after the last row depends on the number of devices.
        items = ocp.args.Composite(
            state=ocp.args.StandardRestore(target, strict=False), progress=ocp.args.JsonRestore()
        )
        for position, step in enumerate(steps):
            try:
                restored = self._manager.restore(step, args=items)
            except Exception as error:  # Orbax and TensorStore raise many kinds, and bare ones.
                if step != steps[-1]:
                    continue
                raise InputError(
                    f"No checkpoint in {self._folder} can be read ({type(error).__name__}). "
                    "Restore them from a backup, or start again in a new `workdir`."
                ) from error
            for damaged in steps[:position]:  # Orbax would not save that step again.
                self._manager.delete(damaged)
            leaves = [restored["state"][name] for name in target]
            return jax.tree.unflatten(jax.tree.structure(like), leaves), restored["progress"]
        return None


def _by_name(state: State) -> dict[str, jax.Array]:
    leaves = jax.tree.leaves_with_path(state)
    return {jax.tree_util.keystr(path, simple=True, separator="-"): x for path, x in leaves}
