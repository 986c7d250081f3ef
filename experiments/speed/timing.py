"""Times contenders in turn, so that a busy moment of the machine costs all of them alike."""

import dataclasses
import resource
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

# Does some work, and returns how many units of it (steps, iterations or whole fits).
Work = Callable[[], int]
# Names and their work, ssljax's first. A peer is set up only after ssljax's memory is measured.
Contenders = Iterator[tuple[str, Work]]

_SETTLE_SECONDS = 0.1


@dataclasses.dataclass
class Case:
    """What a job is given, and what it has to tell beside its times.

    Attributes:
        size: Of the input, in the job's own unit.
        images: The flag `data`.
        folder: An empty one, for its files. All the jobs share its parent.
        facts: Figures by name, such as accuracies.
        peak_gb: For a job that works in another process, that one's peak memory.
    """

    size: int
    images: str
    folder: Path
    facts: dict[str, float] = dataclasses.field(default_factory=dict)
    peak_gb: float = 0


def race(contenders: Contenders, case: Case, repeats: int) -> dict[str, Any]:
    """Each contender's seconds a unit: on a first turn, which compiles, and on `repeats` more."""
    works: dict[str, Work] = {}
    seconds: dict[str, list[float]] = {}
    cpu_seconds: dict[str, list[float]] = {}

    def take_turn(name: str) -> None:
        time.sleep(_SETTLE_SECONDS)  # The last contender's idle threads spin for a while.
        start, cpu_start = time.perf_counter(), _cpu_time()
        units = works[name]()
        seconds.setdefault(name, []).append(_rounded((time.perf_counter() - start) / units))
        cpu_seconds.setdefault(name, []).append(_rounded((_cpu_time() - cpu_start) / units))

    for name, works[name] in contenders:
        take_turn(name)
        case.peak_gb = case.peak_gb or gigabytes("VmHWM")
    for name in repeats * list(works):
        take_turn(name)
    facts = {name: _rounded(value) for name, value in case.facts.items()}
    times = {"seconds": seconds, "cpu_seconds": cpu_seconds}
    return times | {"peak_gb": _rounded(case.peak_gb), "facts": facts}


def once(function: Callable[..., object], *arguments: Any) -> Work:
    return repeated(1, function, *arguments)


def repeated(count: int, function: Callable[..., object], *arguments: Any) -> Work:
    def work() -> int:
        for _ in range(count):
            function(*arguments)
        return count

    return work


def gigabytes(field: str, status: str | None = None) -> float:
    """A figure in Linux's status of a process, by default this one. `VmHWM` is its peak memory."""
    status = status or Path("/proc/self/status").read_text()
    return int(status.rpartition(f"{field}:")[2].split()[0]) * 1024 / 1e9


def ratio(numerators: list, denominators: list) -> str:
    """The median of the ratios of each repeat, and their range."""
    ratios = [a / b for a, b in zip(numerators, denominators, strict=True)]
    spread = f" ({min(ratios):.3g} to {max(ratios):.3g})" if ratios[1:] else ""
    return f"{statistics.median(ratios):.3g}×{spread}"


def duration(seconds: list) -> str:
    median = statistics.median(seconds)
    return f"{median * 1e3:.3g} ms" if median < 0.9995 else f"{median:.3g} s"


def _cpu_time() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def _rounded(value: float) -> float:
    return float(f"{value:.5g}")
