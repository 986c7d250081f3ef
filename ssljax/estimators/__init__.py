"""The scikit-learn interface."""

from ssljax.estimators.classifier import SemiSupervisedClassifier
from ssljax.estimators.clustering import ConstrainedKMeans
from ssljax.estimators.regressor import SemiSupervisedRegressor

__all__ = ["ConstrainedKMeans", "SemiSupervisedClassifier", "SemiSupervisedRegressor"]
