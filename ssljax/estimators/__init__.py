"""The scikit-learn interface."""

from ssljax.estimators.classifier import SemiSupervisedClassifier
from ssljax.estimators.clustering import ConstrainedKMeans
from ssljax.estimators.regressor import SemiSupervisedRegressor
from ssljax.estimators.splitter import LabeledKFold

__all__ = [
    "ConstrainedKMeans",
    "LabeledKFold",
    "SemiSupervisedClassifier",
    "SemiSupervisedRegressor",
]
