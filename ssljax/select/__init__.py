"""Which pseudo-labels to trust, as pure functions that work under `jit` and `vmap`.

Example:
    >>> selector = chain(GMM(num_clusters=60, purity=0.87, threshold=0.99), Agree())
    >>> evidence = Evidence(labels=y, logits=logits, features=z)  # y is -1 where unlabeled
    >>> state = selector.init(key, evidence)
    >>> selection, state = jax.jit(selector.update)(state, evidence)
"""

from ssljax.select.gmm import GMM
from ssljax.select.masks import confidence_mask, dominated_clusters, percentile_mask, top_k_mask
from ssljax.select.scores import Agree, Confidence, Percentile, TopK
from ssljax.select.selector import Evidence, Selector, chain, narrow, proposal
from ssljax.types import Selection

__all__ = [
    "GMM",
    "Agree",
    "Confidence",
    "Evidence",
    "Percentile",
    "Selection",
    "Selector",
    "TopK",
    "chain",
    "confidence_mask",
    "dominated_clusters",
    "narrow",
    "percentile_mask",
    "proposal",
    "top_k_mask",
]
