"""A trained model with all that it needs to predict, and its folder of JSON and arrays."""

import dataclasses
import shutil
import zipfile
from pathlib import Path
from typing import Self

import numpy as np
from flax import traverse_util
from numpy.typing import ArrayLike, NDArray

from ssljax import hyperparameters, models
from ssljax.data.dataset import check_alike, checked_features
from ssljax.data.labels import Label
from ssljax.data.split import Split
from ssljax.learners import Learner
from ssljax.run import devices, documents, programs
from ssljax.types import InputError, PyTree, Scaling


@dataclasses.dataclass(frozen=True)
class Predictor:
    """Takes rows in the units of the training data.

    Attributes:
        classes: The label of each column of `probabilities`.
    """

    model: models.Model
    variables: PyTree
    scaling: Scaling
    row_shape: tuple[int, ...]
    classes: list[Label]

    @classmethod
    def of(cls, learner: Learner, variables: PyTree, problem: Split) -> Self:
        """The predictor that `learner` has trained on `problem`."""
        data = problem.data
        return cls(learner.model, variables, data.scaling, data.x.shape[1:], problem.classes)

    def test_classes(self, problem: Split) -> NDArray | None:
        """The class index that it gives each of the problem's test rows, if there are any."""
        return None if problem.x_test is None else self.probabilities(problem.x_test).argmax(axis=1)

    def accuracy(self, problem: Split) -> float:
        """On the problem's test rows."""
        return float(np.mean(self.test_classes(problem) == problem.y_test))

    def probabilities(self, x: ArrayLike) -> NDArray:
        """`[N, C]`."""
        rows = checked_features(np.asarray(x), "x")
        check_alike(rows, "x", self.row_shape, self.scaling)
        with devices.use():
            fitted = devices.place((self.model, self.variables, self.scaling))
            return np.array(programs.probabilities(*fitted, devices.place(rows, len(rows))))

    def predict(self, x: ArrayLike) -> NDArray:
        """The most likely label of each row, `[N]`."""
        return np.array(self.classes)[self.probabilities(x).argmax(axis=1)]

    def save(self, folder: Path) -> None:
        """Writes the folder whole or not at all. It must not exist yet."""
        partial = folder.with_name(f".{folder.name}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        arrays = {"variables": self.variables, "scaling": dataclasses.asdict(self.scaling)}
        np.savez(partial / "arrays.npz", **traverse_util.flatten_dict(arrays, sep="/"))
        description = {
            "model": self.model.name,
            "settings": hyperparameters.values(self.model),
            "row_shape": self.row_shape,
            "classes": self.classes,
        }
        documents.write(partial / "model.json", description)
        partial.rename(folder)

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Opens the `model` folder of a finished run."""
        folder = Path(folder)
        if not (folder / "model.json").is_file():
            raise InputError(f"{folder} holds no model. Give the workdir of a finished run.")
        description = documents.read(folder / "model.json")
        try:
            with (folder / "arrays.npz").open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
                arrays = traverse_util.unflatten_dict(dict(archive), sep="/")
            model = models.MODELS[description["model"]]
            return cls(
                hyperparameters.override(model, description["settings"]),
                arrays["variables"],
                Scaling(**arrays["scaling"]),
                tuple(description["row_shape"]),
                description["classes"],
            )
        except (OSError, KeyError, ValueError, zipfile.BadZipFile) as error:
            raise InputError(
                f"The model in {folder} is damaged ({error!r}). Copy it again, or train again."
            ) from error
