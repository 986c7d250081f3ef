"""Signs that a run went wrong, in sentences."""

import numpy as np
from numpy.typing import NDArray

from ssljax.data.problem import Problem
from ssljax.data.tasks import Classification
from ssljax.run.history import History

_COLLAPSE = 0.95


def find(problem: Problem, history: History, outputs: NDArray) -> list[str]:
    """`outputs` are the run's, for every training row."""
    lines, unlabeled = [], outputs[~problem.labeled]
    if history.selected_nothing and len(unlabeled):
        lines.append("No unlabeled row ever passed the threshold. Lower it, or train for longer.")
    if unreached := sum(record.get("unreached", 0) for record in history.records):
        lines.append(
            f"No label reaches {unreached:,} rows through the graph, so their predictions say "
            "nothing, and none is trusted. Label one of them, or raise graph_neighbors."
        )
    if isinstance(problem.task, Classification):
        counts = np.bincount(unlabeled.argmax(axis=1), minlength=1)
        share, top = counts.max() / max(len(unlabeled), 1), int(counts.argmax())
        expected = np.mean(problem.y[problem.labeled] == top)
        if len(unlabeled) >= 20 and share >= _COLLAPSE and expected < 0.75:
            lines.append(
                f"The model has collapsed onto one class: it gives {share:.0%} of the unlabeled "
                f"rows the class {problem.task.classes[top]!r}. Unless that is their class, try "
                "another method."
            )
    return lines
