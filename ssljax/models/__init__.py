"""The classifiers."""

import numpy as np
from numpy.typing import NDArray

from ssljax.models import architectures
from ssljax.models.gaussians import Gaussians
from ssljax.models.generative import Generative
from ssljax.models.knn import NearestNeighbors, NeighborMean
from ssljax.models.model import Model, predict_all
from ssljax.models.naive_bayes import NaiveBayes
from ssljax.models.network import Network
from ssljax.models.own import OwnNetwork
from ssljax.models.views import Views
from ssljax.types import InputError

__all__ = [
    "MODELS",
    "Gaussians",
    "Generative",
    "Model",
    "NaiveBayes",
    "NearestNeighbors",
    "NeighborMean",
    "Network",
    "OwnNetwork",
    "Views",
    "predict_all",
    "require_fit",
]

MODELS: dict[str, Model] = {
    model.name: model
    for model in (
        Network("mlp", architectures.MLP, dropout=0.5),
        Network("paper_cnn", architectures.PaperCNN, dropout=0.5),
        Network("cnn", architectures.CNN),
        Network("wide_resnet", architectures.WideResNet),
        Network("logistic", architectures.Logistic),
        Network("fourier", architectures.Fourier),
        NearestNeighbors(),
        NaiveBayes(),
        Gaussians(),
    )
}


def require_fit(model: Model, x: NDArray) -> None:
    """Refuses stored rows that the model cannot take."""
    if isinstance(model, Views):
        for index in model.indices(x.shape[1]):
            require_fit(model.model, x[:, index])
    elif model.name.endswith(("cnn", "resnet")) and (x.ndim != 4 or min(x.shape[1:3]) < 4):
        raise InputError(
            f"--model={model.name} needs images of at least 4×4 pixels, and these rows have shape "
            f"{x.shape[1:]}. Reshape them to [N, H, W], or use --model=mlp."
        )
    elif isinstance(model, NaiveBayes) and x.ndim == 2 and x.min() < 0:
        row, column = np.unravel_index(x.argmin(), x.shape)
        raise InputError(
            f"naive_bayes needs counts, and x[{row}, {column}] is negative: {x.min():g}. Use "
            "--model=gaussians for measurements."
        )
