"""Gaussian mixtures, fitted by EM in blocks of rows. Everything works under `jit` and `vmap`.

Example:
    >>> model = fit(key, x, num_components=60, covariance="full")
    >>> log_prob(model, x), posterior(model, x)
"""

from ssljax.mixture.density import COVARIANCES, Mixture, assign, log_prob, posterior
from ssljax.mixture.em import fit, refit

__all__ = ["COVARIANCES", "Mixture", "assign", "fit", "log_prob", "posterior", "refit"]
