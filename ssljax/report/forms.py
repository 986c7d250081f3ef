"""What a person fills in: `label_next.csv`, the same as a page, and `suspect_labels.csv`.

The rows to label come without the model's prediction. People tend to agree with a suggestion, and
their labels would then flatter the model.
"""

import zlib
from collections.abc import Sequence
from pathlib import Path

from numpy.typing import NDArray

from ssljax.data import originals, spelling
from ssljax.data.added import Round
from ssljax.data.checks import CHECK, LABEL, ROW, Check, Why
from ssljax.data.dataset import Dataset
from ssljax.data.problem import Problem
from ssljax.data.spelling import inert
from ssljax.data.tasks import Classification, Task
from ssljax.report import predictions, templates
from ssljax.report import rows as showing
from ssljax.report.predictions import Block
from ssljax.run import documents
from ssljax.study.label_next import Suggestions
from ssljax.study.suspects import Suspects

_LONGEST_CELL = 32_000  # Excel spills a longer one into the rows below.
_SIDE = 448
_SECONDS = 15


def of_suggestions(
    suggestions: Suggestions, problem: Problem, dataset: Dataset, made_in: Round
) -> Block:
    """The content of `label_next.csv`."""
    rows = problem.source_rows[suggestions.rows]
    first: Block = {"why": [why.value for why in suggestions.whys], ROW: rows.tolist()}
    return _form(first, dataset, rows, [Check(made_in, why) for why in suggestions.whys])


def of_suspects(suspects: Suspects, problem: Problem, dataset: Dataset, made_in: Round) -> Block:
    """The content of `suspect_labels.csv`."""
    rows = problem.source_rows[suspects.rows]
    first: Block = {
        "doubt": [f"{doubt:.4f}" for doubt in suspects.doubt],
        ROW: rows.tolist(),
        "given_label": _written(problem.task, problem.y[suspects.rows], exact=True),
        "likely_label": _written(problem.task, suspects.likely, exact=False),
    }
    return _form(first, dataset, rows, [Check(made_in, Why.SUSPECT)] * len(rows))


def write(path: Path, form: Block) -> None:
    """Writes a CSV file that Excel reads rightly, which takes a byte order mark beyond ASCII."""
    text = predictions.as_csv(form)
    documents.write_text(path, text if text.isascii() else f"\ufeff{text}")


def write_page(path: Path, form: Block, dataset: Dataset, task: Task, number: int) -> None:
    """Writes the page on which the `form` of round `number` is filled in."""
    names = map(str, task.classes if isinstance(task, Classification) else ())
    checks = str(form[CHECK]).encode()
    data = {
        "header": list(form),
        "lines": [list(map(str, line)) for line in zip(*form.values(), strict=True)],
        "classes": [{"name": name, "cell": inert(name)} for name in names] or None,
        "newMark": spelling.NEW,
        "file": f"labels_round_{number}.csv",
        "storage": f"ssljax {zlib.crc32(checks):08x}",
    }
    rows = [int(str(row)) for row in form[ROW]]
    shown = showing.show(dataset, rows, _SIDE, _SECONDS)
    page = templates.render("label_next.html", data=data, rows=shown, round=number)
    documents.write_text(path, page)


def _form(first: Block, dataset: Dataset, rows: NDArray, checks: Sequence[Check]) -> Block:
    """The `first` columns, the empty labels, the rows' own cells, and the checks."""
    form: Block = {**first, LABEL: [""] * len(rows)}
    cells = [originals.cells(dataset, row) for row in rows.tolist()]
    own = list(originals.cells(dataset, 0))
    reserved = {_folded(name) for name in (*form, CHECK)}
    for name in own:
        title = name
        while _folded(title) in reserved or (title != name and title in own):
            title += " (data)"
        form[inert(title)] = [inert(each[name][:_LONGEST_CELL]) for each in cells]
    contents = (originals.content(dataset, row) for row in rows.tolist())
    return form | {CHECK: list(map(Check.text, checks, contents))}


def _folded(name: str) -> str:
    return name.strip("_ ").casefold()


def _written(task: Task, y: NDArray, exact: bool) -> list[str]:
    if isinstance(task, Classification):
        return [inert(str(task.classes[index])) for index in y]
    return predictions.numbers(y, exact)
