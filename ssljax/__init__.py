"""Semi-supervised learning in JAX.

Import the part that you need, such as `ssljax.select` or `ssljax.SemiSupervisedClassifier`.
Importing changes no global setting.
"""

import importlib
from typing import Any

__version__ = "0.1.0"
__all__ = ["ConstrainedKMeans", "SemiSupervisedClassifier", "SemiSupervisedRegressor"]


def __getattr__(name: str) -> Any:
    """Loads the estimators on first use, so that `ssljax.select` needs JAX alone."""
    if name not in __all__:
        raise AttributeError(f"module 'ssljax' has no attribute {name!r}")
    return getattr(importlib.import_module("ssljax.estimators"), name)
