"""Regression and a user's own method, which take the same path as everything else."""

import csv
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ssljax
from ssljax import cli
from ssljax.run import documents, loop
from ssljax.run.checkpoints import Checkpoints

PAGE = (Path(__file__).parents[1] / "docs" / "extending.md").read_text(encoding="utf-8")
OWN_MODEL = """
import jax.numpy as jnp
from ssljax.learners import Neighbors
from ssljax.recipes import Recipe
from ssljax.types import pytree

@pytree
class Means:
    name = "means"
    def init(self, key, data):
        target = data.given.target
        return {"means": target.T @ data.scaling(data.x) / target.sum(axis=0)[:, None]}
    def remember(self, variables, selection):
        return variables
    def predict(self, variables, x):
        return -jnp.sum((x[:, None] - variables["means"]) ** 2, axis=2)
    def row_cost(self, variables, row_size):
        return variables["means"].size

recipe = Recipe("The nearest mean.", lambda c: Neighbors(Means()), uses_unlabeled=False)
"""


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch, blobs):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli, "configure_process", lambda: None)
    x, y = blobs(90)
    np.savez("rows.npz", x=x, y=y, x_test=x, y_test=y)


def train(*flags, workdir="run"):
    assert cli.main(["train", f"--workdir={workdir}", *flags]) == 0
    return json.loads(Path(workdir, "result.json").read_text())


def read(name):
    with Path(name).open() as file:
        return list(csv.DictReader(file))


def refusal(capsys, *flags):
    assert cli.main(["train", *flags]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    return line


def write_houses(name, count, labeled, seed=0):
    rng = np.random.default_rng(seed)
    area, age = rng.uniform(40, 200, count), rng.uniform(0, 80, count)
    price = np.round(3000 * area - 900 * age + rng.normal(0, 20_000, count), -2)
    cells = [f"{p:.0f}" if row < labeled else "" for row, p in enumerate(price)]
    lines = [f"{a:.1f},{b:.1f},{c}" for a, b, c in zip(area, age, cells, strict=True)]
    Path(name).write_text("\n".join(["area,age,label", *lines]))
    return price


def test_prices_are_a_regression_with_a_saved_model_and_intervals(capsys):
    prices, new_prices = write_houses("a.csv", 600, 300), write_houses("b.csv", 1000, 1000, seed=1)
    result = train("--data=a.csv", "--test_data=b.csv", "--set=trees=10")
    assert "Regression: the 300 labels" in capsys.readouterr().out
    assert (result["task"], result["metric"], result["test_accuracy"]) == ("regression", "r2", None)
    assert min(result["test_metrics"]["r2"], result["baseline_metrics"]["r2"]) > 0.95
    assert "predicted against true" in Path("run/report.html").read_text()
    given = [float(r["predicted_value"]) for r in read("run/predictions.csv")[:300]]
    assert given == prices[:300].tolist()

    assert cli.main(["predict", "--workdir=run", "--data=b.csv", "--output=c.csv"]) == 0
    lower, value, upper = (
        np.array([float(row[name]) for row in read("c.csv")])
        for name in ("lower", "predicted_value", "upper")
    )
    np.testing.assert_allclose(ssljax.load("run").predict("b.csv"), value, rtol=1e-6)
    assert 0.9 < np.mean((lower <= new_prices) & (new_prices <= upper)) < 0.995


def test_a_method_that_does_not_fit_the_task_is_named(capsys):
    write_houses("a.csv", 60, 40)
    line = refusal(capsys, "--data=a.csv", "--method=poisson")
    assert "poisson cannot do regression" in line
    assert "--task=classification" in line


def test_the_method_of_the_docs_has_settings_a_baseline_and_exact_resumption(monkeypatch):
    Path("my_methods.py").write_text(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1])
    monkeypatch.delitem(sys.modules, "my_methods", raising=False)
    flags = ["--data=rows.npz", "--labels=9", "--method=my_methods:entropy", "--steps=50"]
    flags += ["--set=method.entropy_weight=0.5", "--max_error=0"]
    unbroken, save = train(*flags, workdir="unbroken"), Checkpoints.save
    assert unbroken["config"]["entropy_weight"] == 0.5
    assert min(unbroken["test_accuracy"], unbroken["baseline_accuracy"]) > 0.9

    def stop_halfway(self, step, *content):
        if step == 25:
            save(self, step, *content)
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(loop, "CHECKPOINT_SECONDS", 0)
        patch.setattr(Checkpoints, "save", stop_halfway)
        assert cli.main(["train", "--workdir=run", *flags]) == 130
    assert train(*flags)["resumed_from_step"] == 25
    assert read("run/predictions.csv") == read("unbroken/predictions.csv")


def test_a_user_s_own_model_is_saved_and_its_module_is_imported_only_on_request():
    Path("own_model.py").write_text(OWN_MODEL)
    assert (
        train("--data=rows.npz", "--method=own_model:recipe", "--max_error=0")["model"] == "means"
    )
    predict = [sys.executable, "-m", "ssljax", "predict", "--workdir=run", "--data=rows.npz"]
    refused = subprocess.run(predict, capture_output=True, text=True)
    assert (refused.returncode, "own_model:Means" in refused.stderr) == (2, True)
    subprocess.run([*predict, "--method=own_model:recipe"], check=True)
    predicted = [int(row["predicted_label"]) for row in read("predictions.csv")]
    assert predicted == np.load("rows.npz")["y"].tolist()


@pytest.mark.parametrize(
    ("method", "message"),
    [
        ("absent:recipe", "No module named 'absent'"),
        ("broken:recipe", "ZeroDivisionError"),
        ("json:absent", "has no attribute 'absent'"),
        ("json:loads", "is no ssljax.recipes.Recipe"),
    ],
)
def test_a_method_that_cannot_be_imported_is_named(capsys, method, message):
    Path("broken.py").write_text("1 / 0")
    assert message in refusal(capsys, f"--method={method}")


@pytest.mark.parametrize("name", ["predictions.csv", "label_next.csv", "report.html"])
def test_a_finished_run_writes_a_deleted_file_again_and_changes_no_other(name):
    flags = ["--data=rows.npz", "--labels=9", "--method=supervised", "--model=knn"]
    train(*flags)
    before = {path: path.read_bytes() for path in Path("run").glob("[!.]*.*")}
    Path("run", name).unlink()
    train(*flags)
    assert {path: path.read_bytes() for path in Path("run").glob("[!.]*.*")} == before


def test_a_setting_that_a_later_release_adds_does_not_stop_a_run_from_resuming(capsys):
    flags = ["--data=rows.npz", "--labels=9", "--method=supervised", "--model=knn"]
    result, stored = train(*flags), documents.read(Path("run/run.json"))
    del stored["settings"]["model.by_distance"]
    documents.write(Path("run/run.json"), stored)
    assert train(*flags) == result
    line = refusal(capsys, "--workdir=run", *flags, "--set=neighbors=3")
    assert "model.neighbors was 5 and is now 3" in line


def test_arrays_and_images_need_no_library_for_tables_and_no_package_metadata():
    code = """
import sys
class Absent:
    def find_spec(name, *_):
        if name in sys.argv[1:]:
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Absent)
import importlib.metadata as metadata, numpy, PIL.Image, pathlib, ssljax
known = metadata.version
metadata.version = lambda name: known("absent" if name == "ssljax" else name)
for number in range(6):
    folder = pathlib.Path("pictures", "ab"[number % 2])
    folder.mkdir(parents=True, exist_ok=True)
    pixels = numpy.eye(4, k=number % 2, dtype="uint8") * 255
    PIL.Image.fromarray(pixels).save(folder / f"{number}.png")
for data in ("rows.npz", "pictures"):
    ssljax.train(ssljax.Job(data=data, method="supervised", model="knn", max_error=0))
ssljax.SemiSupervisedClassifier
"""
    absent = ["polars", "chardet", "clevercsv", "python_calamine", "tensorflow_datasets"]
    subprocess.run([sys.executable, "-c", code, *absent], check=True)
