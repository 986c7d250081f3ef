"""Signs that a run went wrong, in sentences."""

import numpy as np
from numpy.typing import NDArray

from ssljax.data import groups
from ssljax.data.problem import Problem
from ssljax.data.tasks import Classification
from ssljax.run.history import History
from ssljax.study import folds
from ssljax.study.resemblance import Resemblance
from ssljax.study.trust import Basis

_FEWEST_EXPECTED = 3
_STARVED = 0.1  # Of the rows that a class would get, if it had its share of the labels.
_LISTED_CLASSES = 5
_MANY_LONE_LABELS = 0.05
_MANY_COPIES, _FEWEST_COPIES = 0.05, 3


def find(problem: Problem, history: History, outputs: NDArray, basis: Basis) -> list[str]:
    """`outputs` are the run's for every training row, and held-out ones where there are any."""
    lines = _unrepresentative(basis) + _copied_test_rows(problem)
    if history.selected_nothing and not problem.labeled.all():
        lines.append("No unlabeled row ever passed the threshold. Lower it, or train for longer.")
    if unreached := sum(record.get("unreached", 0) for record in history.records):
        lines.append(
            f"No label reaches {unreached:,} rows through the graph, so their predictions say "
            "nothing, and none is trusted. Label one of them, or raise graph_neighbors."
        )
    if isinstance(problem.task, Classification):
        predicted = problem.task.decide(outputs)
        rows = ~problem.chosen
        lines += _missed_classes(
            problem.task, problem.y[rows], predicted[rows], problem.labeled[rows]
        )
    return lines


def unseen_classes(problem: Problem) -> list[str]:
    """Held-out labels leave out the classes that have one label, and those that have none."""
    classes = len(np.unique(problem.y[folds.lone_labels(problem) & problem.sampled]))
    share = folds.lone_share(problem, problem.sampled)
    if classes < 2 or share < _MANY_LONE_LABELS:
        return []
    return [
        f"The held-out score is too high: it leaves out the {classes:,} classes that have only "
        f"one label. If the labels were drawn at random, about {share:.0%} of the rows are "
        "of classes that have no label yet, and the model gets those wrong. Label more rows."
    ]


def _unrepresentative(basis: Basis) -> list[str]:
    if basis["resemblance"] == Resemblance.UNLIKE:
        covered = f"only {basis['covered']:,}" if basis["covered"] else "none"
        return [
            f"The labeled rows are unlike the unlabeled ones, and are representative of {covered} "
            f"of those {basis['predictions']:,}. Held-out scores flatter the model. Label more "
            "rows, drawn at random."
        ]
    if basis["resemblance"] == Resemblance.CLUMPED:
        return [
            "The labeled rows are unlike a random sample: they lie closer to each other than to "
            "the unlabeled ones. Held-out scores flatter the model. If rows belong together, as a "
            "patient's visits do, name their `group_column`. Otherwise label rows at random."
        ]
    return []


def _copied_test_rows(problem: Problem) -> list[str]:
    """The user's own test or validation rows have passed through no split that keeps copies out."""
    if problem.x_test is None:
        return []
    share = groups.copied_share(problem.x_test, problem.x[problem.labeled], problem.units.scale)
    if share < max(_MANY_COPIES, _FEWEST_COPIES / len(problem.x_test)):
        return []
    return [
        f"About {share:.0%} of the test or validation rows are copies of labeled training rows, "
        "so their scores flatter the model. Remove the copies from one side."
    ]


def _missed_classes(
    task: Classification, y: NDArray, predicted: NDArray, labeled: NDArray
) -> list[str]:
    """A class may get few rows because it is rare. It is missed if its labels are missed too."""
    labels = np.bincount(y[labeled], minlength=task.num_outputs)
    right = np.bincount(y[labeled & (predicted == y)], minlength=task.num_outputs)
    given = np.bincount(predicted[~labeled], minlength=task.num_outputs)
    expected = given.sum() * labels / labels.sum()
    starved = (expected >= _FEWEST_EXPECTED) & (given <= _STARVED * expected)
    missed = np.flatnonzero(starved & ((given == 0) | (right < labels / 2)))
    if not len(missed):
        return []
    top = int(given.argmax())
    if len(missed) == task.num_outputs - 1 and labels[top] < 0.75 * labels.sum():
        return [
            f"The model has collapsed onto one class: it gives {given[top] / given.sum():.0%} of "
            f"the unlabeled rows the class {task.classes[top]!r}. Unless that is their class, try "
            "another method."
        ]
    names = ", ".join(repr(task.classes[c]) for c in missed[:_LISTED_CLASSES])
    if len(missed) > _LISTED_CLASSES:
        names += f" and {len(missed) - _LISTED_CLASSES:,} more"
    noun = "class" if len(missed) == 1 else "classes"
    how_often = "hardly ever" if given[missed].any() else "never"
    return [
        f"The model {how_often} predicts the {noun} {names}. It finds "
        f"{right[missed].sum():,} of the {labels[missed].sum():,} such labeled rows, and "
        f"{given[missed].sum():,} among the {given.sum():,} unlabeled ones. Label more such rows."
    ]
