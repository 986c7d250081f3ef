"""A trained model with all that it needs to predict, and its folder of JSON and arrays."""

import dataclasses
import functools
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, unquote

import flax.linen as nn
import numpy as np
from flax import traverse_util
from flax.errors import FlaxError
from numpy.typing import NDArray

from ssljax import models
from ssljax.data import files, sources
from ssljax.data.dataset import FeatureReader, Features
from ssljax.data.kinds import Kind
from ssljax.data.labels import Label
from ssljax.data.problem import Problem
from ssljax.data.tasks import Classification, Task
from ssljax.data.units import Units
from ssljax.encoders.pretrained import cache
from ssljax.models.functions import as_module
from ssljax.run import descriptions, documents, inference, migration
from ssljax.run.history import History
from ssljax.run.trust import Trust, any_of
from ssljax.types import InputError, PyTree

# What a description raises that was changed, or does not fit its arrays.
_MISMATCHES = (LookupError, TypeError, ValueError, AttributeError)


@dataclasses.dataclass(frozen=True)
class Predictor:
    """A trained model. `ssljax.load` opens a saved one.

    Its methods take rows of the kind that it was trained on: a DataFrame, a list of dictionaries,
    strings or images, or the path of a file or folder. An array counts as encoded already.

    Attributes:
        reader: How a user's rows become the array that the model takes.
        history: How it was trained. That is not saved.

    Example:
        >>> model = ssljax.load("runs/survey")
        >>> model.predict([{"age": 61, "smoker": "no"}])
    """

    model: models.Model
    variables: PyTree
    task: Task
    units: Units
    row_shape: tuple[int, ...]
    trust: Trust = Trust()
    reader: FeatureReader | None = None
    history: History = History()

    @classmethod
    def of(
        cls,
        model: models.Model,
        variables: PyTree,
        problem: Problem,
        history: History | None = None,
    ) -> Self:
        """The predictor of a model that was trained on `problem`."""
        row_shape, history = problem.x.shape[1:], history or History()
        return cls(model, variables, problem.task, problem.units, row_shape, history=history)

    @property
    def classes(self) -> list[Label]:
        """The label of each column of `probabilities`."""
        return list(self._classification.classes)

    @property
    def _classification(self) -> Classification:
        if not isinstance(self.task, Classification):
            raise InputError("This model predicts numbers, and has no classes. Use predict.")
        return self.task

    @property
    def own_module(self) -> nn.Module | None:
        """The user's module, if the model has one."""
        model = self.model.model if isinstance(self.model, models.Views) else self.model
        return model.architecture if isinstance(model, models.OwnNetwork) else None

    def predict(self, x: Any) -> NDArray:
        """Predicts a label for each row.

        Args:
            x: Rows of the kind that the model was trained on.

        Returns:
            The class that suits the metric, as you wrote it, or under regression the value, `[N]`.

        Example:
            >>> model.predict([{"age": 61, "smoker": "no"}])
        """
        return self.task.as_written(self.task.decide(self.outputs(x)))

    def probabilities(self, x: Any) -> NDArray:
        """Gives the calibrated probability of each class, whatever the metric.

        Args:
            x: Rows of the kind that the model was trained on.

        Returns:
            `[N, C]`, with the columns in the order of `classes`.

        Example:
            >>> model.probabilities("new.csv")
        """
        return self._classification.probabilities(self.outputs(x))

    def outputs(self, x: Any) -> NDArray:
        """Gives the model's raw outputs.

        Args:
            x: Rows of the kind that the model was trained on.

        Returns:
            The logits, or under regression the standardized values, `[N, C]`.

        Example:
            >>> model.outputs("new.csv")
        """
        rows = self.features(x).x
        if not len(rows):
            return np.zeros((0, self.task.num_outputs), np.float32)
        self.units.require_alike(rows, "x", self.row_shape)
        models.require_fit(self.model, rows, self.units.kind)
        return self._forward(rows)

    def trusted(self, x: Any) -> NDArray:
        """Marks the rows that are like the labeled ones, and whose prediction is sure enough.

        Args:
            x: Rows of the kind that the model was trained on.

        Returns:
            `bool[N]`.

        Example:
            >>> model.predict(rows)[model.trusted(rows)]
        """
        features = self.features(x)
        return self.trusts(self.outputs(features)) & ~any_of(self.doubts(features), len(features.x))

    def trusts(self, logits: NDArray) -> NDArray:
        """Marks the predictions that are sure enough. `trusted` checks the rows themselves too.

        Args:
            logits: What `outputs` gave.

        Returns:
            `bool[N]`.

        Example:
            >>> model.trusts(model.outputs(rows))
        """
        if isinstance(self.task, Classification):
            logits = self.task.scores(logits)
        return self.trust.is_sure(logits)

    def doubts(self, x: Any) -> dict[str, NDArray]:
        """For each way in which rows are unlike the labeled ones, a sentence and its `bool[N]`."""
        features = self.features(x)
        if not len(features.x):
            return {}
        self.units.require_alike(features.x, "x", self.row_shape)
        columns = getattr(self.reader and self.reader.encoder, "feature_columns", ())
        return {**features.unusual, **self.trust.doubts(features.x, self.units, columns)}

    def features(self, x: Any) -> Features:
        """Reads and encodes rows as the training rows were."""
        if isinstance(x, Features):
            return x
        if self.reader is not None and isinstance(x, str | Path):
            if isinstance(x, str) and not sources.exists(x):
                raise InputError(
                    f"{x[:80]!r} is no file or folder. If it is a text to label, put it in a list."
                )
            return sources.load_features(x, self.reader)
        if (isinstance(x, list | tuple) and not x) or getattr(x, "shape", ())[:1] == (0,):
            return Features(np.zeros((0, *self.row_shape), np.float32))
        with cache.read_only():
            if self.reader is None or sources.is_array(x):
                return sources.array_features(x, self.reader)
            return self.reader.read(x)

    def test_metrics(self, problem: Problem) -> dict[str, float]:
        """The task's metrics on the problem's test rows. It is empty if there are none."""
        if problem.x_test is None or problem.y_test is None:
            return {}
        return self.task.metrics(self.outputs(problem.x_test), problem.y_test)

    def save(self, folder: Path) -> None:
        """Writes the folder whole or not at all. It must not exist yet."""
        partial = folder.with_name(f".{folder.name}.partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir(parents=True)
        scaling = {name: a for name, a in vars(self.units).items() if isinstance(a, np.ndarray)}
        tree = {"variables": self.variables, "scaling": scaling, "trust": dict(self.trust.arrays)}
        named = {
            "/".join(quote(key, safe="") for key in path): array
            for path, array in traverse_util.flatten_dict(tree).items()
        }
        np.savez(partial / "arrays.npz", **named)
        content = {
            "model": self.model,
            "task": self.task,
            "kind": self.units.kind,
            "row_shape": self.row_shape,
            "trust": dataclasses.replace(self.trust, arrays={}),
            "reader": self.reader,
        }
        documents.write(partial / "model.json", descriptions.describe(content))
        partial.rename(folder)

    @classmethod
    def load(cls, folder: str | Path, module: Any = None) -> Self:
        """Opens a saved model. It runs no code from the files.

        Args:
            folder: The workdir of a finished run, or its `model` folder.
            module: Your own Linen module or pair `(init, apply)`, if it was trained with one.

        Returns:
            The model, ready to predict.

        Example:
            >>> ssljax.load("runs/survey").predict("new.csv")
        """
        folder = Path(folder).expanduser()
        if (folder / "model" / "model.json").is_file():
            folder /= "model"
        if not (folder / "model.json").is_file():
            raise InputError(f"{folder} holds no model. Give the workdir of a finished run.")
        try:
            loaded = cls._restore(folder, as_module(module))
            # This finds arrays that do not fit the description, and leaves nothing to compile.
            outputs = loaded._forward(np.zeros((1, *loaded.row_shape), np.float32))
            if outputs.shape != (1, loaded.task.num_outputs):
                raise ValueError(f"{loaded.task.num_outputs} outputs, and not {outputs.shape[1:]}")
        except InputError:
            raise
        except (*files.DAMAGED, FlaxError, *_MISMATCHES) as error:
            cause = "damaged" if module is None else "damaged, or was trained with another module"
            raise InputError(
                f"The model in {folder} is {cause} ({error!r}). Copy it again, or train again."
            ) from error
        return loaded

    @classmethod
    def _restore(cls, folder: Path, module: nn.Module | None) -> Self:
        content = documents.read(folder / "model.json", upgrade=migration.model)
        with files.open_npz(folder / "arrays.npz") as archive:
            paths = {tuple(map(unquote, name.split("/"))): a for name, a in archive.items()}
        tree = traverse_util.unflatten_dict(paths)
        trust = descriptions.restore(content["trust"], Trust)
        return cls(
            model=descriptions.restore(content["model"], module=module),
            variables=tree["variables"],
            task=descriptions.restore(content["task"], Task),
            units=Units(Kind(content["kind"]), **tree["scaling"]),
            row_shape=tuple(content["row_shape"]),
            trust=dataclasses.replace(trust, arrays=tree.get("trust", {})),
            reader=descriptions.restore(content["reader"], FeatureReader),
        )

    @functools.cached_property
    def _forward(self) -> Callable[[NDArray], NDArray]:
        return inference.forward(self.model, self.variables, self.units, self.row_shape)

    def __getstate__(self) -> dict[str, Any]:
        """A copy or a pickle leaves out what is on the devices."""
        return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
