"""Orbax checkpoints of a run's state, which open on any number of devices."""

from pathlib import Path
from typing import Any

import jax
import orbax.checkpoint as ocp

from ssljax.learners import State
from ssljax.types import InputError


class Checkpoints:
    """Keeps the latest checkpoint in `folder`. Each host writes its own rows."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        options = ocp.CheckpointManagerOptions(
            max_to_keep=1, enable_async_checkpointing=False, cleanup_tmp_directories=True
        )
        self._manager = ocp.CheckpointManager(folder.resolve(), options=options)

    def save(self, step: int, state: State, progress: dict[str, Any]) -> None:
        items = ocp.args.Composite(
            state=ocp.args.StandardSave(_by_name(state)), progress=ocp.args.JsonSave(progress)
        )
        self._manager.save(step, args=items, force=True)

    def restore(self, like: State) -> tuple[State, dict[str, Any]] | None:
        """The latest state, laid out as `like` is, and the progress saved with it."""
        step = self._manager.latest_step()
        if step is None:
            return None
        target = _by_name(like)
        # Not strict: the padding after the last row depends on the number of devices.
        items = ocp.args.Composite(
            state=ocp.args.StandardRestore(target, strict=False), progress=ocp.args.JsonRestore()
        )
        try:
            restored = self._manager.restore(step, args=items)
        except Exception as error:  # Orbax and TensorStore raise many kinds, and bare ones.
            raise InputError(
                f"The checkpoint in {self._folder} cannot be read ({type(error).__name__}). "
                "Restore it from a backup, or start again in a new --workdir."
            ) from error
        leaves = [restored["state"][name] for name in target]
        return jax.tree.unflatten(jax.tree.structure(like), leaves), restored["progress"]


def _by_name(state: State) -> dict[str, jax.Array]:
    leaves = jax.tree.leaves_with_path(state)
    return {jax.tree_util.keystr(path, simple=True, separator="-"): x for path, x in leaves}
