"""Methods: the loss of one batch, a file each."""

from ssljax.methods.method import Forward, Method
from ssljax.methods.pi import Pi
from ssljax.methods.supervised import Supervised
from ssljax.methods.temporal_ensembling import TemporalEnsembling

__all__ = ["Forward", "Method", "Pi", "Supervised", "TemporalEnsembling"]
