"""The classifiers."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from ssljax.data.kinds import Kind
from ssljax.models import architectures, photo_cnn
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
    "for_kind",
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
        Network("wrn_28_2", architectures.BenchmarkResNet),
        Network("wrn_28_8", architectures.WiderBenchmarkResNet),
        Network("photo_cnn", photo_cnn.PhotoCNN),
        Network("small_photo_cnn", photo_cnn.SmallPhotoCNN),
        Network("logistic", architectures.Logistic),
        Network("fourier", architectures.Fourier),
        NearestNeighbors(),
        NaiveBayes(),
        Gaussians(),
    )
}


def for_kind(model: Model, kind: Kind) -> Model:
    """The model as it takes rows of this kind."""
    return replace(model, grid=kind.is_grid) if isinstance(model, Network | NaiveBayes) else model


def require_fit(model: Model, x: NDArray, kind: Kind) -> None:
    """Refuses rows, in the user's units, that the model cannot take."""
    if isinstance(model, Views):
        for index in model.indices(x.shape[1]):
            require_fit(model.model, x[:, index], kind)
    elif kind == Kind.TOKENS and not (isinstance(model, Network) and model.takes_tokens):
        raise InputError("Tokens need your own module as `model`, which embeds them.")
    elif isinstance(model, Network) and (side := model.smallest_side):
        if not kind.is_grid or min(x.shape[1:3]) < side:
            raise InputError(
                f"`model='{model.name}'` needs images of at least {side}×{side} pixels, and these "
                f"rows have shape {x.shape[1:]}. Reshape them to [N, H, W], or use `model='mlp'`."
            )
    elif isinstance(model, NearestNeighbors | Gaussians):
        if model.embedding.edges and not kind.is_grid:
            raise InputError("The setting edges needs images, and these rows are vectors.")
    elif isinstance(model, NaiveBayes) and not kind.is_grid and x.min() < 0:
        row, column = np.unravel_index(x.argmin(), x.shape)
        raise InputError(
            f"naive_bayes needs counts, and x[{row}, {column}] is negative: {x.min():g}. Use "
            "`model='gaussians'` for measurements."
        )
