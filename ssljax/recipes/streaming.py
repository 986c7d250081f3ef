"""Which methods cannot take a file that is larger than memory."""

import numpy as np
from numpy.typing import NDArray

from ssljax.data import mapped
from ssljax.data.dataset import Dataset
from ssljax.data.tasks import Regression
from ssljax.recipes import rounds, table
from ssljax.recipes.building import Choices
from ssljax.types import UNLABELED, InputError

_MOST_NEIGHBORS = 200_000


def require_streamable(
    dataset: Dataset[NDArray], choices: Choices, labels: int | None, unlabeled: int | None
) -> None:
    """Refuses those methods before the split spends its passes over the file.

    `labels` and `unlabeled` are those of the split.
    """
    x, y = dataset.x, np.asarray(dataset.y)
    if not isinstance(x, mapped.Mapped):
        return
    recipe = None if choices.method == "auto" else table.find(choices.method)
    if recipe and recipe.build is rounds.co_training:
        fault, most = "splits all the rows by columns", mapped.LARGEST_COPY // x[0].nbytes
    elif (choices.model or (recipe and recipe.model)) == "knn":
        fault, most = "compares the rows with each other", _MOST_NEIGHBORS
    else:
        return
    if labels is None:
        labels = int(np.sum(~np.isnan(y) if dataset.task == Regression.name else y != UNLABELED))
    if len(x) > most and (unlabeled is None or labels + unlabeled > most):
        fix = f"Give `unlabeled={most - labels}` to use a sample, or choose"
        raise InputError(
            f"This method {fault}, and takes at most {most:,} rows of a large file. "
            f"{fix if labels < most else 'Choose'} a `method` that streams, such as auto, pi or em."
        )
