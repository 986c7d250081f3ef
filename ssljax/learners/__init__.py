"""Learners: what one round does, a file each."""

from ssljax.learners.cluster_label import ClusterLabel
from ssljax.learners.co_training import CoTraining, Pair
from ssljax.learners.em import EM
from ssljax.learners.gradient import Gradient
from ssljax.learners.head_start import HeadStart
from ssljax.learners.learner import Learner, Plan, State
from ssljax.learners.neighbors import Neighbors
from ssljax.learners.propagation import LabelSpreading, Laplacian, Poisson
from ssljax.learners.self_training import SelfTraining

__all__ = [
    "EM",
    "ClusterLabel",
    "CoTraining",
    "Gradient",
    "HeadStart",
    "LabelSpreading",
    "Laplacian",
    "Learner",
    "Neighbors",
    "Pair",
    "Plan",
    "Poisson",
    "SelfTraining",
    "State",
]
