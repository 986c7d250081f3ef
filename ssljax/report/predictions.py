"""`predictions.csv`, and how a run writes any CSV file."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ssljax.data.dataset import Ids
from ssljax.data.spelling import inert
from ssljax.data.tasks import Classification
from ssljax.run import documents
from ssljax.run.predictor import Predictor
from ssljax.run.trust import any_of
from ssljax.types import UNLABELED

# The cells of some rows, by the names of their columns.
Block = dict[str, Sequence[object]]

MOST_PROBABILITIES = 20
_BLOCK_ROWS = 16_384


def table(
    predictor: Predictor,
    outputs: NDArray,
    doubts: Mapping[str, NDArray],
    ids: Ids | None = None,
    given: NDArray | None = None,
    suspects: Sequence[int] | NDArray = (),
) -> Iterator[Block]:
    """The prediction for each row, a block at a time.

    A label in `given` stands as it is, and `outputs` judge it. Those of the rows `suspects` are
    not trusted.
    """
    task = predictor.task
    given = np.full(len(outputs), task.unknown) if given is None else given
    for start in range(0, len(outputs), _BLOCK_ROWS):
        part = slice(start, start + _BLOCK_ROWS)
        rows, own = range(len(outputs))[part], outputs[part]
        known = task.strata(given[part]) != UNLABELED
        y = np.where(known, given[part], task.decide(own))
        last: Block = {}
        if isinstance(task, Classification):
            in_doubt = {sentence: found[part] for sentence, found in doubts.items()}
            sure = trusted(predictor, own, in_doubt, given[part]) & ~np.isin(rows, suspects)
            described, last = _classes(task, own, y, sure)
        else:
            described = _values(predictor, y, known)
        source = np.where(known, "given", "predicted").tolist()
        block: Block = {"row": rows, **described, "source": source}
        if ids:
            name = f"{ids[0]}_id" if ids[0] in block | last else ids[0]
            block[inert(name)] = list(map(inert, ids[1][part]))
        yield block | last


def trusted(
    predictor: Predictor, logits: NDArray, doubts: Mapping[str, NDArray], given: NDArray
) -> NDArray:
    """The column `trusted`, `bool[N]`.

    Args:
        predictor: The model.
        logits: Its outputs. Those for a given label should be held out.
        doubts: What `predictor.doubts` says of the rows.
        given: Each row's label, or -1. It is trusted if it is predicted, or the likeliest class.
    """
    task = predictor.task
    assert isinstance(task, Classification)
    agrees = (task.decide(logits) == given) | (task.probabilities(logits).argmax(axis=1) == given)
    predictions = predictor.trusts(logits) & ~any_of(doubts, len(logits))
    return np.where(given == UNLABELED, predictions, agrees)


def write(path: Path, blocks: Iterable[Block]) -> None:
    """Writes the blocks below one header, with only one of them in memory."""
    documents.write_text(path, (as_csv(block, not n) for n, block in enumerate(blocks)))


def as_csv(block: Block, with_header: bool = True) -> str:
    """The lines of a block. Whoever made it has passed users' text through `inert`."""
    text = io.StringIO()
    writer = csv.writer(text)
    if with_header:
        writer.writerow(block)
    writer.writerows(zip(*block.values(), strict=True))
    return text.getvalue()


def numbers(values: NDArray, exact: NDArray | bool) -> list[str]:
    """Without exponents. Nine digits are more than a prediction in float32 has."""
    return [
        np.format_float_positional(value, None if keep else 9, fractional=False, trim="-")
        for value, keep in zip(values, np.broadcast_to(exact, len(values)), strict=True)
    ]


def _classes(
    task: Classification, outputs: NDArray, y: NDArray, sure: NDArray
) -> tuple[Block, Block]:
    """The columns of the prediction, and those of the classes' probabilities."""
    names, probs = [inert(str(name)) for name in task.classes], task.probabilities(outputs)
    described: Block = {
        "predicted_label": [names[index] for index in y],
        "confidence": _shares(probs[np.arange(len(y)), y]),
        "trusted": np.where(sure, "true", "false").tolist(),
    }
    listed = task.classes if len(names) <= MOST_PROBABILITIES else ()
    return described, {f"probability_{c}": _shares(probs[:, i]) for i, c in enumerate(listed)}


def _values(predictor: Predictor, y: NDArray, known: NDArray) -> Block:
    """The interval is blank where there were too few labels to find one."""
    block: Block = {"predicted_value": numbers(y, known)}
    half_width = predictor.trust.half_width
    for name, sign in (("lower", -1), ("upper", 1)):
        if half_width is None:
            block[name] = [""] * len(y)
        else:
            block[name] = numbers(y + np.where(known, 0, sign * half_width), known)
    return block


def _shares(values: NDArray) -> list[str]:
    return [f"{value:.4f}" for value in values.tolist()]
