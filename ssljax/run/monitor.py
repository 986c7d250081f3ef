"""How a user watches a training. Nothing here changes its result."""

import contextlib
import dataclasses
import shutil
from collections.abc import Callable, Iterator, Sequence
from numbers import Integral
from pathlib import Path

from ssljax.run import devices
from ssljax.run.history import Record
from ssljax.types import InputError

Listener = Callable[[Record], object]


@dataclasses.dataclass(frozen=True)
class Monitor:
    """The fields of a `Job` that watch its run and its baseline.

    Attributes:
        workdir: It takes the TensorBoard files of a training that keeps no other files.
        baseline: Whether the training is the baseline.
    """

    validate_every: int | None = None
    on_record: Listener | None = None
    tensorboard: bool = False
    workdir: str | None = None
    baseline: bool = False

    def require_valid(self, validation: object) -> None:
        """Refuses what cannot work, given the job's `validation`."""
        if not (self.on_record is None or callable(self.on_record)):
            raise InputError(f"`on_record` takes a function, and not {self.on_record!r:.80}.")
        if not isinstance(self.tensorboard, bool):
            raise InputError("`tensorboard` is True or False. Its files go to the `workdir`.")
        is_pair = isinstance(validation, tuple) and len(validation) == 2
        if not (validation is None or is_pair or isinstance(validation, Integral)):
            raise InputError("`validation` takes a number of rows, or a tuple (rows, labels).")
        if self.validate_every is None:
            return
        if not isinstance(self.validate_every, Integral) or self.validate_every < 1:
            raise InputError(
                f"`validate_every` is a number of steps from 1 up, and not {self.validate_every}."
            )
        if validation is None:
            raise InputError(
                "`validate_every` never looks at test rows. Give it some rows with `validation`."
            )

    def require_unused(self, trainer: str) -> None:
        """Refuses to watch a `trainer` that takes no steps."""
        for name in ("validate_every", "on_record", "tensorboard"):
            if getattr(self, name):
                raise InputError(
                    f"`{name}` has no effect on {trainer}, which takes no steps. Leave it out, or "
                    "name a `method` and a `model`."
                )

    @contextlib.contextmanager
    def watching(self, folder: Path | None, earlier: Sequence[Record]) -> Iterator[list[Listener]]:
        """Yields the functions that are to get each new record, in the first process only.

        Args:
            folder: That of the training's log and checkpoints, if it has one.
            earlier: The records up to the step at which the training resumes.
        """
        with contextlib.ExitStack() as stack:
            listeners: list[Listener] = []
            if self.tensorboard and devices.is_leader():
                listeners.append(stack.enter_context(self._curves(folder, earlier)))
            if (callback := self.on_record) and devices.is_leader():
                listeners.append(lambda record: callback(record | {"baseline": self.baseline}))
            yield listeners

    @contextlib.contextmanager
    def _curves(self, folder: Path | None, earlier: Sequence[Record]) -> Iterator[Listener]:
        from tensorboardX import SummaryWriter

        if folder is None:
            place = Path(self.workdir or "", "baseline" if self.baseline else "run").expanduser()
        else:
            # The files are made again from the log, so the points past the checkpoint are gone.
            place = folder / "tensorboard"
            shutil.rmtree(place, ignore_errors=True)

        def write(record: Record) -> None:
            for name, value in record.items():
                if name != "step" and value is not None:
                    writer.add_scalar(name, value, record["step"])

        with SummaryWriter(str(place.resolve()), flush_secs=5) as writer:
            for record in earlier:
                write(record)
            yield write
