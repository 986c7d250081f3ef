"""The models that `auto` tries. They are fitted in NumPy, which is quicker than compiling them.

None keeps a row: each is saved as weights, trees, or kernels about synthetic landmarks.
"""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ssljax.data.kinds import Kind
from ssljax.data.problem import Problem
from ssljax.data.tasks import Regression
from ssljax.study.candidates import classes, embeddings, values
from ssljax.study.candidates.member import Candidate, Fit, Member, Settings, is_labeled

__all__ = [
    "PRIOR_WEIGHTS",
    "Candidate",
    "Fit",
    "Member",
    "Settings",
    "embedded_columns",
    "is_labeled",
    "semi_supervised",
    "supervised",
]

PRIOR_WEIGHTS = classes.PRIOR_WEIGHTS | embeddings.PRIOR_WEIGHTS

_T = TypeVar("_T")


def supervised(problem: Problem, settings: Settings, seed: int) -> dict[str, Fit]:
    """The candidates for this kind of problem that see the labeled rows alone, by name."""
    if isinstance(problem.task, Regression):
        return values.supervised(settings, seed)
    return _classifiers(
        problem,
        on_embeddings=lambda columns: embeddings.supervised(columns, seed),
        on_all_columns=lambda: classes.supervised(
            problem.x.shape[1], problem.task.num_outputs, settings, seed
        ),
    )


def semi_supervised(
    problem: Problem, rows: NDArray, shares: NDArray, settings: Settings, seed: int
) -> dict[str, Candidate]:
    """The candidates that also see unlabeled rows, by name.

    Args:
        problem: Its labels are not read: a candidate is given those that it may see.
        rows: The indices of the rows to learn from, labeled or not.
        shares: Of the classes among the unlabeled rows, `[C]`. They steer the training only: every
            candidate's probabilities are for rows whose classes have the labels' shares.
        settings: The user's.
        seed: For the landmarks.
    """
    x = problem.scaled(rows)
    if isinstance(problem.task, Regression):
        return values.semi_supervised(x, settings, seed)
    return _classifiers(
        problem,
        on_embeddings=lambda columns: embeddings.semi_supervised(
            x, columns, shares, settings, seed
        ),
        on_all_columns=lambda: classes.semi_supervised(x, shares, settings, seed),
    )


def embedded_columns(problem: Problem) -> NDArray:
    """Which columns of a problem of the kind `EMBEDDINGS` a network gave, `bool[D]`."""
    embedded = np.zeros(problem.x.shape[1], bool)
    for view in problem.views or [slice(None)]:
        embedded[view] = True
    return embedded


def _classifiers(
    problem: Problem,
    on_embeddings: Callable[[NDArray], dict[str, _T]],
    on_all_columns: Callable[[], dict[str, _T]],
) -> dict[str, _T]:
    """A table with embedded text beside other columns gets the candidates of both kinds."""
    if problem.kind != Kind.EMBEDDINGS:
        return on_all_columns()
    embedded = embedded_columns(problem)
    if embedded.all():
        return on_embeddings(embedded)
    others = {f"{name}, with the other columns": each for name, each in on_all_columns().items()}
    return on_embeddings(embedded) | others
