"""The classifiers."""

from ssljax.models import architectures
from ssljax.models.knn import NearestNeighbors
from ssljax.models.model import Model, predict_all
from ssljax.models.network import Network
from ssljax.types import InputError

__all__ = ["MODELS", "Model", "NearestNeighbors", "Network", "predict_all", "require_fit"]

MODELS: dict[str, Model] = {
    model.name: model
    for model in (
        Network("mlp", architectures.MLP, dropout=0.5),
        Network("paper_cnn", architectures.PaperCNN, dropout=0.5),
        Network("cnn", architectures.CNN),
        Network("logistic", architectures.Logistic),
        NearestNeighbors(),
    )
}


def require_fit(name: str, row_shape: tuple[int, ...]) -> None:
    """Refuses a convolutional network for rows that are not images."""
    if name.endswith("cnn") and (len(row_shape) != 3 or min(row_shape[:2]) < 4):
        raise InputError(
            f"--model={name} needs images of at least 4×4 pixels, and these rows have shape "
            f"{row_shape}. Reshape them to [N, H, W], or use --model=mlp."
        )
