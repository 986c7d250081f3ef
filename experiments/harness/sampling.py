"""Trains on labels that were not balanced by class, and so may leave a class out."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from harness import hiding
from ssljax.data.added import Added
from ssljax.job import Job
from ssljax.study.judge import Findings


def study(
    job: Job, quarters: hiding.Quarters, labeled: Sequence[int], chosen: Sequence[int] = ()
) -> Findings:
    """Fits and judges without a test set. The model's classes are the data set's indices.

    Args:
        job: Its baseline is left out, and its metric is accuracy.
        quarters: The fully labeled rows.
        labeled: The positions among the training rows that keep their label.
        chosen: Those among them that were picked for being hard.
    """
    dataset, y = quarters.dataset, np.full(len(quarters.train), -1)
    labels = np.asarray(dataset.y)[quarters.train[list(labeled)]]
    classes, y[list(labeled)] = np.unique(labels, return_inverse=True)
    rows = replace(dataset, x=dataset.x[quarters.train], y=y, names=classes.tolist(), ids=None)
    job = replace(job, baseline=False, metric="accuracy")
    problem = job.split(replace(rows, added=Added(chosen=np.array(chosen, int))))
    return hiding.study(job, problem)[0]
