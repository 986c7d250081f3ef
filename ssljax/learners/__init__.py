"""Learners: what one round does, a file each."""

from ssljax.learners.gradient import Gradient
from ssljax.learners.learner import Learner, Plan, State
from ssljax.learners.neighbors import Neighbors
from ssljax.learners.self_training import SelfTraining

__all__ = ["Gradient", "Learner", "Neighbors", "Plan", "SelfTraining", "State"]
