"""Writes the fixture of a new format version: `python tests/formats/write.py`.

A released fixture is never written again. Every later release must open it.
"""

import contextlib
import json
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest import mock

import jax
import numpy as np
from PIL import Image

from ssljax import cli, models
from ssljax.data.dataset import FeatureReader
from ssljax.job import Job
from ssljax.run import documents, loop
from ssljax.run.checkpoints import Checkpoints
from ssljax.run.predictor import Predictor
from ssljax.run.trust import Trust

SHORT = ["--data=rows.npz", "--labels=8", "--model=logistic", "--steps=6", "--nobaseline"]
UNFINISHED = {
    "ensemble": [*SHORT, "--method=temporal_ensembling"],
    "match": [*SHORT, "--method=balanced_match"],
    "mixture": [*SHORT, "--method=gmm_self_training", "--set=rounds=2", "--set=num_clusters=2"],
}
FINISHED = {
    "table.csv": ["--set=trees=2", "--set=folds=2", "--encoder=none"],
    "sizes.csv": ["--set=trees=2", "--set=folds=2"],
    "pictures": ["--method=co_training", "--model=logistic", "--steps=8", "--nobaseline"],
}


def write_data(x, y):
    np.savez("rows.npz", x=x, y=y)
    words = ("red fox", "old red hen", "blue jay", "old blue tit", "red kite", "blue whale")
    lines = [
        f"{i},{x[i, 0, 0]},2024-01-{i % 28 + 1:02},{'NS'[y[i]]},{words[i % 6]} {i},"
        + ("ab"[y[i]] if i < 16 else "")
        for i in range(len(y))
    ]
    Path("table.csv").write_text("\n".join(["id,size,day,town,note,label", *lines]))
    sizes = [f"{x[i, 0, 0]},{x[i, 1, 1]},{x[i, 0, 0] / 7 if i < 30 else ''}" for i in range(len(y))]
    Path("sizes.csv").write_text("\n".join(["width,height,label", *sizes]))
    for i in range(12):
        folder = Path("pictures", "ab"[y[i]] if i < 6 else "unlabeled")
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(x[i]).save(folder / f"{i}.png")


def write_models(x):
    """Networks get a short repeating pattern of weights, so that the archive stays small."""
    job = Job(data="rows.npz")
    dataset = job.load()
    problem, reader = job.split(dataset), FeatureReader(dataset.reader, dataset.encoder)
    for name, plain in models.MODELS.items():
        if name == "wrn_28_8":  # It is wrn_28_2 but for its width, and would fill the archive.
            continue
        model = models.for_kind(plain, problem.kind)
        variables = jax.tree.map(np.array, model.init(jax.random.key(0), problem.data))
        if isinstance(model, models.Network):
            variables = jax.tree.map(pattern, variables)
        predictor = replace(
            Predictor.of(model, variables, problem), trust=Trust(threshold=0.5), reader=reader
        )
        predictor.save(Path("models", name))
        np.save(Path("models", name, "expected.npy"), predictor.outputs(x[:4]))


def pattern(array):
    if array.ndim < 2:
        return np.resize(np.linspace(0.5, 1.5, 7, dtype="f"), array.shape)
    cycle = np.random.default_rng(0).normal(size=37) * (array.size / array.shape[-1]) ** -0.5
    return np.resize((cycle - cycle.mean()).astype("f"), array.shape)


def write_runs():
    save = Checkpoints.save

    def stop_halfway(self, step, *content):
        if step == 4:
            save(self, step, *content)
            raise KeyboardInterrupt

    for name, flags in UNFINISHED.items():
        assert cli.main(["train", *flags, "--workdir=whole"]) == 0
        shutil.move("whole/predictions.csv", f"{name}.csv")
        shutil.rmtree("whole")
        with (
            mock.patch.object(Checkpoints, "save", stop_halfway),
            mock.patch.object(loop, "CHECKPOINT_SECONDS", 0),
        ):
            assert cli.main(["train", *flags, f"--workdir={name}"]) == 130
    for data, flags in FINISHED.items():
        assert cli.main(["train", f"--data={data}", *flags, f"--workdir={data}.run"]) == 0
        Path(f"{data}.run/report.html").write_text("")  # It would make the archive large.
        predict = ["predict", f"--workdir={data}.run", f"--data={data}", f"--output={data}.out"]
        assert cli.main(predict) == 0
    Path("flags.json").write_text(json.dumps({"unfinished": UNFINISHED, "finished": FINISHED}))


if __name__ == "__main__":
    target = Path(__file__).resolve().with_name(f"version_{documents.FORMAT_VERSION}")
    assert not target.with_suffix(".zip").exists()
    classes = np.arange(40) % 2
    images = np.random.default_rng(0).integers(0, 100, (40, 4, 4)).astype(np.uint8)
    images[classes == 1, :, :2] += 120
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        write_data(images, classes)
        write_models(images)
        write_runs()
        for path in Path().rglob("commit_success.txt"):
            path.write_text("")  # Orbax notes the scratch folder's name there.
        shutil.make_archive(str(target), "zip")
