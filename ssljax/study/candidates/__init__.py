"""The models that `auto` tries. They are fitted in NumPy, which is quicker than compiling them.

None keeps a row: each is saved as weights, trees, or kernels about synthetic landmarks.
"""

from numpy.typing import NDArray

from ssljax.data.kinds import Kind
from ssljax.data.tasks import Regression, Task
from ssljax.study.candidates import classes, values
from ssljax.study.candidates.member import Candidate, Fit, Member, Settings, is_labeled

__all__ = ["Candidate", "Fit", "Member", "Settings", "is_labeled", "semi_supervised", "supervised"]


def supervised(task: Task, kind: Kind, settings: Settings, seed: int) -> dict[str, Fit]:
    """The candidates that see the labeled rows alone, by name."""
    if isinstance(task, Regression):
        return values.supervised(settings, seed)
    return classes.supervised(settings, seed)


def semi_supervised(
    task: Task, kind: Kind, x: NDArray, shares: NDArray, settings: Settings, seed: int
) -> dict[str, Candidate]:
    """The candidates that also see unlabeled rows, by name.

    Args:
        task, kind: Of the problem.
        x: The scaled rows, labeled or not.
        shares: Of the classes among the unlabeled rows, `[C]`. They steer the training only: every
            candidate's probabilities are for rows whose classes have the labels' shares.
        settings: The user's.
        seed: For the landmarks.
    """
    if isinstance(task, Regression):
        return values.semi_supervised(x, settings, seed)
    return classes.semi_supervised(x, shares, settings, seed)
