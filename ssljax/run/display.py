"""What a run shows in the terminal."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from rich import progress
from rich.console import Console

from ssljax.run import devices

_STOP_REASONS = {
    "rounds_used_up": "the rounds were used up",
    "nothing_new": "the last round added nothing",
    "nothing_left": "no unlabeled row was left",
}
_VERDICTS = {
    "helped": "The unlabeled data helped",
    "hurt": "The unlabeled data hurt",
    "inconclusive": "This run cannot tell whether the unlabeled data helped",
}


def say(text: str) -> None:
    if devices.is_leader():
        print(text, flush=True)


@contextlib.contextmanager
def progress_bar(title: str | None, total: int, selects: bool) -> Iterator[Callable[[dict], None]]:
    """Yields a function that shows a record: on a bar, or in a log as a line for each tenth.

    Without a title, it shows nothing.
    """
    if title is None:
        yield lambda record: None
        return
    console = Console(quiet=not devices.is_leader())
    bar = progress.Progress(
        progress.TextColumn("{task.description}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TextColumn("{task.fields[loss]}"),
        progress.TimeRemainingColumn(compact=True),
        progress.TextColumn("left"),
        console=console,
        transient=True,
        refresh_per_second=2,
        disable=not console.is_terminal,
    )
    task = bar.add_task(title, total=total, loss="compiling")

    def show(record: dict[str, Any]) -> None:
        step, status = record["step"], bar.tasks[0]
        if "round" in record:
            if selects and step < total:
                say(_round_line(record))
            return
        new_tenth = 10 * step // total > 10 * status.completed // total
        bar.update(task, completed=step, loss=f"loss {record['loss']:.3f}")
        if new_tenth and not (console.is_terminal or selects):
            left = f", {status.time_remaining:.0f} s left" if status.time_remaining else ""
            say(f"{title}: step {step:,} of {total:,}, {status.fields['loss']}{left}")

    with bar:
        yield show


def summary(result: dict[str, Any]) -> str:
    """The lines that close a run."""
    scores = ((result["method"], "test_accuracy"), ("labels alone", "baseline_accuracy"))
    lines = [
        f"{held_out(result)} accuracy {result[key]:7.2%}  {title}"
        for title, key in scores
        if result[key] is not None
    ]
    return "\n".join(lines + findings(result))


def findings(result: dict[str, Any]) -> list[str]:
    """The verdict, and how self-training ended, as sentences."""
    if result["test_accuracy"] is None:
        lines = ["There is no test set, so no accuracy or verdict. Add x_test and y_test."]
    elif verdict := _VERDICTS.get(result["verdict"]):
        lines = [
            f"{verdict}: {result['rows_gained']:,} rows gained, {result['rows_lost']:,} lost "
            f"(p = {result['p_value']:.2g})."
        ]
    else:
        lines = ["This run has no baseline on the labels alone, so no verdict."]
    if result["pseudo_labels"] == 0:
        lines.append("No unlabeled row was ever selected: this run was purely supervised.")
    if reason := _STOP_REASONS.get(result["stop_reason"]):
        lines.append(f"Self-training stopped because {reason}.")
    return lines


def held_out(result: dict[str, Any]) -> str:
    """What to call the rows that the accuracies are of."""
    return "Validation" if result["config"]["validation"] else "Test"


def _round_line(record: dict[str, Any]) -> str:
    line = f"Round {record['round']}: added {record['added']:,} rows"
    if record["checked"]:
        known = "" if record["checked"] == record["added"] else f" of {record['checked']:,} known"
        line += (
            f", {record['correct']:,}{known} right ({record['correct'] / record['checked']:.1%})"
        )
    return f"{line}; {record['remaining']:,} unlabeled"
