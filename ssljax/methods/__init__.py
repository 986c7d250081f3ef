"""Methods: the loss of one batch, a file each."""

from ssljax.methods.autoencoder import Autoencoder
from ssljax.methods.balanced_match import BalancedMatch
from ssljax.methods.debias_pl import DebiasPL
from ssljax.methods.defixmatch import DeFixMatch
from ssljax.methods.gan import GAN
from ssljax.methods.logit_adjusted import LogitAdjusted
from ssljax.methods.match import Match
from ssljax.methods.mean_teacher import MeanTeacher
from ssljax.methods.method import Forward, Method, augmented
from ssljax.methods.mixmatch import MixMatch
from ssljax.methods.pi import Pi
from ssljax.methods.pi_regression import PiRegression
from ssljax.methods.pseudo_label import PseudoLabel
from ssljax.methods.ramped import RampedPseudoLabel, RampedVAT
from ssljax.methods.ramped_views import RampedMeanTeacher, RampedPi
from ssljax.methods.regularized_match import RegularizedMatch
from ssljax.methods.s3vm import S3VM
from ssljax.methods.simmatch import SimMatch
from ssljax.methods.supervised import Supervised
from ssljax.methods.temporal_ensembling import TemporalEnsembling
from ssljax.methods.vat import VAT

__all__ = [
    "GAN",
    "S3VM",
    "VAT",
    "Autoencoder",
    "BalancedMatch",
    "DeFixMatch",
    "DebiasPL",
    "Forward",
    "LogitAdjusted",
    "Match",
    "MeanTeacher",
    "Method",
    "MixMatch",
    "Pi",
    "PiRegression",
    "PseudoLabel",
    "RampedMeanTeacher",
    "RampedPi",
    "RampedPseudoLabel",
    "RampedVAT",
    "RegularizedMatch",
    "SimMatch",
    "Supervised",
    "TemporalEnsembling",
    "augmented",
]
