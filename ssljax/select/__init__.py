"""Which pseudo-labels to trust, as pure functions that work under `jit` and `vmap`.

Example:
    >>> selector = chain(GMM(num_clusters=60, purity=0.87, threshold=0.99), Agree())
    >>> evidence = Evidence(labels=y, logits=logits, features=z)  # y is -1 where unlabeled
    >>> state = selector.init(key, evidence)
    >>> selection, state = jax.jit(selector.update)(state, evidence)
"""

from ssljax.select.adaptive import (
    Aligned,
    AlignedSoftWeight,
    Curriculum,
    RelativeConfidence,
    SelfAdaptive,
    SoftWeight,
)
from ssljax.select.evidence import Evidence
from ssljax.select.familiar import Coverage, Familiar
from ssljax.select.gmm import GMM
from ssljax.select.masks import confidence_mask, dominated_clusters, percentile_mask, top_k_mask
from ssljax.select.per_label import PerLabel
from ssljax.select.scores import Agree, Confidence, Percentile, TopK, Weighted
from ssljax.select.selector import Selector, chain, narrow, proposal
from ssljax.select.soft import FallingLoss, Sharpened
from ssljax.select.trusted import Trusted, labels_needed, trust_threshold
from ssljax.select.unequal import EqualShare, Rebalanced, Refined
from ssljax.types import Selection

__all__ = [
    "GMM",
    "Agree",
    "Aligned",
    "AlignedSoftWeight",
    "Confidence",
    "Coverage",
    "Curriculum",
    "EqualShare",
    "Evidence",
    "FallingLoss",
    "Familiar",
    "PerLabel",
    "Percentile",
    "Rebalanced",
    "Refined",
    "RelativeConfidence",
    "Selection",
    "Selector",
    "SelfAdaptive",
    "Sharpened",
    "SoftWeight",
    "TopK",
    "Trusted",
    "Weighted",
    "chain",
    "confidence_mask",
    "dominated_clusters",
    "labels_needed",
    "narrow",
    "percentile_mask",
    "proposal",
    "top_k_mask",
    "trust_threshold",
]
