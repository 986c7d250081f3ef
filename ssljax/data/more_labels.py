"""Adds the labels of filled-in files to a data set. No file is ever written to."""

import collections
import dataclasses
import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ssljax.data import labels, spelling
from ssljax.data.added import Added
from ssljax.data.answers import Answer
from ssljax.data.answers import read as read_answers
from ssljax.data.checks import Why
from ssljax.data.dataset import Dataset
from ssljax.data.labels import Label
from ssljax.types import UNLABELED, InputError

_LISTED = 8


def add(dataset: Dataset, paths: Sequence[str], encoding: str | None = None) -> Dataset:
    """The data set with the labels of these files.

    Args:
        dataset: As it was read, with its `original` rows.
        paths: Filled-in copies of `label_next.csv` or `suspect_labels.csv`.
        encoding: Of those that are not Unicode, where it cannot be detected.
    """
    if not dataset.own:
        raise InputError("`more_labels` is for your own data, not a named set. Leave it out.")
    by_file = {path: read_answers(Path(path).expanduser(), dataset, encoding) for path in paths}
    answers = [answer for found in by_file.values() for answer in found]
    if not answers:
        raise InputError(
            f"There is no label in {' or '.join(by_file)}. Fill in the column 'label' and save "
            "the file, or give the file that label_next.html has saved."
        )
    notes = [f"Answers in {path}: {len(found):,}" for path, found in by_file.items()]
    meanings = _values(answers) if dataset.task == "regression" else _classes(answers, dataset)
    labeled = {answer: label for answer, label in meanings.items() if label is not None}
    if skipped := len(meanings) - len(labeled):
        notes.append(f"  Rows that stay unlabeled, for an answer such as '?': {skipped:,}")
    settled = _settled(labeled, dataset)
    if corrected := sum(_own(dataset, row) not in (None, new) for row, new in settled.items()):
        notes.append(f"  Labels of `data` that they correct: {corrected:,}")

    merged = _with_labels(dataset, settled)
    before = set(map(str, dataset.names or ()))
    if new := [name for name in merged.names or () if str(name) not in before]:
        notes.append(f"  New classes: {', '.join(map(repr, new))}")
    added = _added({path: len(found) for path, found in by_file.items()}, meanings, dataset)
    if added.forgotten:
        notes.append(
            f"  The labels of round {' and '.join(map(str, added.forgotten))} seem to be missing. "
            "`more_labels` takes the files of all rounds."
        )
    return dataclasses.replace(merged, added=added, notes=[*dataset.notes, *notes])


def _values(answers: list[Answer]) -> dict[Answer, Label | None]:
    return {a: None if a.value is None or math.isnan(a.value) else a.value for a in answers}


def _classes(answers: list[Answer], dataset: Dataset) -> dict[Answer, Label | None]:
    """The class that each answer means. Of two new names that are alike, the rarer is a mistake."""
    classes = list(dataset.names or ())
    counts = collections.Counter(answer.typed for answer in answers)
    meant: dict[str, Label | None] = {}
    for typed in sorted(counts, key=lambda text: (not _declared(text), -counts[text], text)):
        found, declared = spelling.matches(typed, classes), _declared(typed)
        if len(found) == 1 or (not found and spelling.is_no_answer(typed)):
            meant[typed] = found[0] if found else None
            continue
        if not declared and (nearest := spelling.mistaken_for(typed, found or classes)) is not None:
            place = next(answer.place for answer in answers if answer.typed == typed)
            raise InputError(
                f"{place}: the label {typed!r} is not a class. Did you mean "
                f"{' or '.join(map(repr, found or [nearest]))}? Correct it, or if the class is "
                f"new, write it once as '{spelling.NEW} {typed}'."
            )
        name = declared or spelling.without_apostrophe(typed)
        if name not in map(str, classes):
            whole = name.isdecimal() and all(type(each) is int for each in classes)
            classes.append(int(name) if whole else name)
        meant[typed] = spelling.matches(name, classes)[0]
    return {answer: meant[answer.typed] for answer in answers}


def _declared(typed: str) -> str:
    """The name after `new:`, or else ""."""
    return typed[len(spelling.NEW) :].strip() if typed.lower().startswith(spelling.NEW) else ""


def _own(dataset: Dataset, row: int) -> Label | None:
    """The label that the row has in the user's own data."""
    assert dataset.y is not None
    label = dataset.y[row].item()
    if dataset.names is None:
        return None if math.isnan(label) else label
    return None if label == UNLABELED else dataset.names[label]


def _settled(labeled: Mapping[Answer, Label], dataset: Dataset) -> dict[int, Label]:
    """One label for each row. Only the review of a suspect label may overrule another."""
    by_row, settled, conflicts = collections.defaultdict(list), {}, []
    for answer, label in labeled.items():
        # The round in which the label was reviewed, or 0 if this is no review.
        review = answer.check.made_in.round if answer.check and answer.why == Why.SUSPECT else 0
        by_row[answer.row].append((review, label, answer.place))
    for row, claims in sorted(by_row.items()):
        if (own := _own(dataset, row)) is not None:
            claims.insert(0, (0, own, "`data`"))
        latest = max(review for review, _, _ in claims)
        places = {label: place for review, label, place in claims if review == latest}
        settled[row] = next(iter(places))
        if len(places) > 1:
            sides = " and ".join(f"{label!r} in {place}" for label, place in places.items())
            conflicts.append(f"\n  Row {row} is {sides}")
    if conflicts:
        rest = f"\n  and {len(conflicts) - _LISTED:,} more" if len(conflicts) > _LISTED else ""
        raise InputError(
            "Some labels conflict. Correct or empty one of each:"
            f"{''.join(conflicts[:_LISTED])}{rest}"
        )
    return settled


def _with_labels(dataset: Dataset, settled: Mapping[int, Label]) -> Dataset:
    """New classes come last. One whose every label was corrected is a class no more."""
    y, rows = np.array(dataset.y), list(settled)
    if dataset.names is None:
        y[rows] = list(settled.values())
        return dataclasses.replace(dataset, y=y)
    names = [*dataset.names, *sorted(set(settled.values()) - set(dataset.names), key=str)]
    y[rows] = [names.index(label) for label in settled.values()]
    kept = np.unique(y[y != UNLABELED])
    renumbered = np.full(len(names) + 1, UNLABELED, np.int32)  # The last entry keeps -1 as it is.
    renumbered[kept] = np.arange(len(kept))
    y_test = dataset.y_test
    if y_test is not None:
        if lost := np.setdiff1d(y_test, [UNLABELED, *kept]).tolist():
            raise InputError(
                f"`more_labels` corrects every label of the class {names[lost[0]]!r}, which the "
                "test rows still have. Correct it there too."
            )
        y_test = renumbered[y_test]
    names = [names[index] for index in kept]
    if any(isinstance(name, str) for name in names):
        names = [str(name) for name in names]
    labels.require_enough(names, "With `more_labels`, the data", "Check the corrections.")
    return dataclasses.replace(dataset, y=renumbered[y], y_test=y_test, names=names)


def _added(
    files: Mapping[str, int], meanings: Mapping[Answer, Label | None], dataset: Dataset
) -> Added:
    labeled = [answer for answer, label in meanings.items() if label is not None]
    new = {answer.row for answer in labeled if answer.why != Why.SUSPECT}
    drawn = {answer.row for answer in labeled if answer.why == Why.RANDOM}
    reviewed = {a.row for a, label in meanings.items() if label is None or a.why == Why.SUSPECT}
    made_in = {answer.check.made_in for answer in meanings if answer.check}
    rounds = {each.round: each for each in sorted(made_in, key=lambda r: (r.round, r.labels))}

    # Labels that were copied into the user's own data are not missing.
    forgotten: tuple[int, ...] = ()
    if rounds:
        last, y = rounds[max(rounds)], np.asarray(dataset.y)
        own = ~np.isnan(y) if dataset.names is None else y != UNLABELED
        earlier = {a.row for a in labeled if not a.check or a.check.made_in.round < last.round}
        if own.sum() + sum(not own[row] for row in earlier) < last.labels:
            forgotten = tuple(number for number in range(1, last.round) if number not in rounds)
    rows, chosen, asked = (np.array(sorted(each), int) for each in (new, new - drawn, reviewed))
    return Added(files, rows, chosen, asked, tuple(rounds.values()), forgotten)
