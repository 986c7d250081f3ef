"""A trained model with all that it needs to predict, and its folder of JSON and arrays."""

import dataclasses
import math
import shutil
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, unquote

import flax.linen as nn
import jax
import numpy as np
from flax import traverse_util
from flax.errors import FlaxError
from numpy.typing import ArrayLike, NDArray
from scipy.special import softmax

from ssljax import models
from ssljax.data import files
from ssljax.data.dataset import check_alike, checked_features
from ssljax.data.labels import Label
from ssljax.data.split import Split
from ssljax.models import description
from ssljax.run import devices, documents, programs
from ssljax.types import InputError, PyTree, Scaling


@dataclasses.dataclass(frozen=True)
class Predictor:
    """Takes rows in the units of the training data.

    Attributes:
        classes: The label of each column of `probabilities`.
        trust_threshold: The logit margin above which a prediction is trusted.
        reader: How a table or an image becomes a row, as in `Dataset`.
    """

    model: models.Model
    variables: PyTree
    scaling: Scaling
    row_shape: tuple[int, ...]
    classes: list[Label]
    trust_threshold: float = math.inf
    reader: dict[str, Any] | None = None

    @classmethod
    def of(cls, model: models.Model, variables: PyTree, problem: Split) -> Self:
        """The predictor of a model that was trained on `problem`."""
        data = problem.data
        return cls(model, variables, data.scaling, data.x.shape[1:], problem.classes)

    def test_classes(self, problem: Split) -> NDArray | None:
        """The class index that it gives each of the problem's test rows, if there are any."""
        return None if problem.x_test is None else self.probabilities(problem.x_test).argmax(axis=1)

    def accuracy(self, problem: Split) -> float:
        """On the problem's test rows."""
        return float(np.mean(self.test_classes(problem) == problem.y_test))

    def probabilities(self, x: ArrayLike) -> NDArray:
        """`[N, C]`."""
        return softmax(self.outputs(x), axis=1)

    def outputs(self, x: ArrayLike) -> NDArray:
        """The logits, or for regression the standardized values, `[N, C]`."""
        rows = checked_features(np.asarray(x), "x")
        check_alike(rows, "x", self.row_shape, self.scaling)
        models.require_fit(self.model, rows)
        with devices.use():
            fitted = devices.place((self.model, self.variables, self.scaling))
            return np.array(programs.outputs(*fitted, devices.place(rows, len(rows))))

    def predict(self, x: ArrayLike) -> NDArray:
        """The most likely label of each row, `[N]`."""
        return np.array(self.classes)[self.probabilities(x).argmax(axis=1)]

    def trusts(self, logits: NDArray) -> NDArray:
        """Which of these `outputs` are sure enough, `bool[N]`."""
        second, first = np.sort(logits, axis=1)[:, -2:].T
        return first - second > self.trust_threshold

    def save(self, folder: Path) -> None:
        """Writes the folder whole or not at all. It must not exist yet."""
        partial = folder.with_name(f".{folder.name}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        scaling = {name: array for name, array in vars(self.scaling).items() if array is not None}
        arrays = traverse_util.flatten_dict({"variables": self.variables, "scaling": scaling})
        named = {"/".join(quote(key, safe="") for key in path): a for path, a in arrays.items()}
        np.savez(partial / "arrays.npz", **named)
        content = {
            "model": description.describe(self.model),
            "row_shape": self.row_shape,
            "classes": self.classes,
            "trust_threshold": None if self.trust_threshold == math.inf else self.trust_threshold,
            "reader": self.reader,
        }
        documents.write(partial / "model.json", content)
        partial.rename(folder)

    @classmethod
    def load(cls, folder: str | Path, module: nn.Module | None = None) -> Self:
        """Opens the `model` folder of a finished run. Pass your own `module` if it had one."""
        folder = Path(folder)
        if not (folder / "model.json").is_file():
            raise InputError(f"{folder} holds no model. Give the workdir of a finished run.")
        content = documents.read(folder / "model.json")
        try:
            with files.open_npz(folder / "arrays.npz") as archive:
                paths = {tuple(map(unquote, name.split("/"))): a for name, a in archive.items()}
            arrays = traverse_util.unflatten_dict(paths)
            threshold = content["trust_threshold"]
            loaded = cls(
                description.restore(content["model"], module),
                arrays["variables"],
                Scaling(**arrays["scaling"]),
                tuple(content["row_shape"]),
                content["classes"],
                math.inf if threshold is None else float(threshold),
                content["reader"],
            )
            # Tracing finds arrays that are missing, or do not fit the description.
            row = jax.ShapeDtypeStruct((1, *loaded.row_shape), np.float32)
            logits = jax.eval_shape(loaded.model.predict, loaded.variables, row)
            if logits.shape != (1, len(loaded.classes)):
                raise ValueError(f"{len(loaded.classes)} classes for outputs of {logits.shape}")
        except InputError:
            raise
        except (*files.DAMAGED, FlaxError, LookupError, TypeError, ValueError) as error:
            other = ", or was trained with another module" * (module is not None)
            raise InputError(
                f"The model in {folder} is damaged{other} ({error!r}). Copy it again, or train "
                "again."
            ) from error
        return loaded
