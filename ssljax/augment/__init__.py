"""Random transformations of one example, decided by its key. Methods `vmap` them.

Images are `[H, W, channels]` with values from 0 to 1. Vectors are standardized.
"""

from ssljax.augment.augment import Augment, Identity
from ssljax.augment.handwriting import Handwriting
from ssljax.augment.noisy import FeatureNoise, ShiftAndNoise
from ssljax.augment.photo import Photo
from ssljax.augment.rand_augment import FlipAndShift, RandAugment
from ssljax.augment.tokens import TokenDropout

__all__ = [
    "Augment",
    "FeatureNoise",
    "FlipAndShift",
    "Handwriting",
    "Identity",
    "Photo",
    "RandAugment",
    "ShiftAndNoise",
    "TokenDropout",
]
