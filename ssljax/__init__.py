"""Semi-supervised learning in JAX.

Import the part that you need, such as `ssljax.select` or `ssljax.SemiSupervisedClassifier`.
Importing changes no global setting.
"""

import pkgutil
from typing import Any

__version__ = "0.2.0"

# Each is imported on first use, so that `ssljax.select` needs JAX alone.
_PUBLIC = {
    "ConstrainedKMeans": "ssljax.estimators:ConstrainedKMeans",
    "Job": "ssljax.job:Job",
    "LabeledKFold": "ssljax.estimators:LabeledKFold",
    "SemiSupervisedClassifier": "ssljax.estimators:SemiSupervisedClassifier",
    "SemiSupervisedRegressor": "ssljax.estimators:SemiSupervisedRegressor",
    "load": "ssljax.run.predictor:Predictor.load",
    "train": "ssljax.training:train",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'ssljax' has no attribute {name!r}")
    return pkgutil.resolve_name(_PUBLIC[name])
