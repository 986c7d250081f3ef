"""Tables and image folders through the commands."""

import csv
import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import ssljax
from ssljax import cli
from ssljax.data.sources import load_features
from ssljax.types import InputError

CLASSES = np.array(["=1+1", "<b>", "plain"])


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli, "configure_process", lambda: None)


def write(name, header, rows):
    with Path(name).open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def read(name):
    with Path(name).open() as file:
        return list(csv.DictReader(file))


def train(*flags):
    assert cli.main(["train", "--workdir=run", *flags]) == 0
    return json.loads(Path("run/result.json").read_text())


def test_a_table_gets_predictions_a_verdict_and_rows_to_label(blobs, capsys):
    x, y = blobs(300)
    labels = np.where(np.arange(300) < 90, CLASSES[y], "")
    write(
        "a.csv", ["Key", *"abcdef", "Kind"], zip(2**40 + np.arange(300), *x.T, labels, strict=True)
    )
    before = Path("a.csv").read_bytes()
    result = train("--data=a.csv", "--label_column=kind", "--id_column=key", "--set=trees=5")
    assert (result["method"], result["test_accuracy"], result["verdict_rows"]) == ("auto", None, 90)
    assert result["verdict_sentence"] in capsys.readouterr().out
    assert Path("a.csv").read_bytes() == before
    assert 'id="candidates"' in Path("run/report.html").read_text()

    rows = read("run/predictions.csv")
    assert [row["Key"] for row in rows] == [str(2**40 + i) for i in range(300)]
    assert [row["predicted_label"].lstrip("'") for row in rows] == CLASSES[y].tolist()
    assert rows[0]["predicted_label"] == "'=1+1"
    assert [row["trusted"] for row in rows[90:]].count("true") == result["trust"]["rows"] > 180
    chosen = read("run/label_next.csv")
    assert len(chosen) == 50
    assert all(int(row["Key"]) - 2**40 == int(row["row"]) >= 90 for row in chosen)
    assert read("run/suspect_labels.csv") == []

    write("b.csv", [*"FEDCBA", "key"], zip(*x.T[::-1], 2**40 + np.arange(300), strict=True))
    assert cli.main(["predict", "--workdir=run", "--data=b.csv", "--output=c.csv"]) == 0
    renamed = [{"Key" if k == "key" else k: v for k, v in row.items()} for row in read("c.csv")]
    assert renamed[90:] == rows[90:]


def fill(name, answer):
    lines = read(name)
    write(name, lines[0], [(line | {"label": answer(int(line["row"]))}).values() for line in lines])
    return Path(name).read_bytes()


def test_rounds_of_labeling_in_one_workdir_lose_nothing(blobs, capsys):
    x, y = blobs(300)
    labels = np.where(np.arange(300) < 60, CLASSES[y], "")
    labels[[4, 9]] = "plain"
    write("my data.csv", [*"abcdef", "kind"], zip(*x.T, labels, strict=True))
    before = Path("my data.csv").read_bytes()

    def follow_the_advice():
        command = shlex.split(capsys.readouterr().out.splitlines()[-1])
        assert cli.main(command[1:]) == 0
        return command, json.loads(Path("run/result.json").read_text())

    train("--data=my data.csv", "--label_column=kind", "--set=trees=5")
    suspects = {(line["row"], line["likely_label"]) for line in read("run/suspect_labels.csv")}
    assert suspects == {("4", "<b>"), ("9", "'=1+1")}
    assert [read("run/predictions.csv")[row]["trusted"] for row in (4, 9)] == ["false"] * 2
    fill("run/suspect_labels.csv", lambda row: "<b>" if row == 4 else "plain")
    filled = fill("run/label_next.csv", lambda row: CLASSES[y[row]])
    command, result = follow_the_advice()
    assert (result["config"]["labels"], result["verdict_rows"]) == (110, 70)
    assert read("run/suspect_labels_2.csv") == []
    assert read("run/predictions.csv")[4]["predicted_label"] == "<b>"
    assert ssljax.load("run/earlier/1").predict("my data.csv")[2] == "plain"

    fill("run/label_next_2.csv", lambda row: CLASSES[y[row]])
    assert cli.main([*command[1:], "--more_labels=run/label_next_2.csv"]) == 2
    assert cli.main(command[1:]) == 0
    assert not Path("run/earlier/2").exists()
    last = follow_the_advice()[1]
    assert (last["trust"]["resemblance"], last["warnings"]) == ("alike", [])
    rounds = last["labeling"]["rounds"]
    assert [(each["round"], each["labels"]) for each in rounds] == [(1, 60), (2, 110), (3, 160)]
    assert rounds[1]["score"] == pytest.approx(result["held_out_metrics"]["accuracy"], abs=1e-4)
    assert Path("run/label_next.csv").read_bytes() == filled
    assert Path("my data.csv").read_bytes() == before


def test_an_image_folder_trains_and_predicts(capsys):
    for number in range(24):
        pixels = np.zeros((8, 8), np.uint8)
        pixels[2 + number % 3, :] = 255
        folder = Path("pictures", ("lying", "upright")[number % 2] if number < 6 else "unlabeled")
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels.T if number % 2 else pixels).save(folder / f"{number:02}.png")
    train("--data=pictures", "--method=gan", "--model=mlp", "--steps=60")
    assert "53 more labels" in capsys.readouterr().out
    assert "data:image/png" in Path("run/report.html").read_text()
    assert cli.main(["predict", "--workdir=run", "--data=pictures/unlabeled"]) == 0
    rows = read("predictions.csv")
    assert [row["predicted_label"] for row in rows] == ["lying", "upright"] * 9
    assert (rows[0]["file"], rows[0]["trusted"]) == ("06.png", "false")


@pytest.mark.parametrize(
    ("far", "flags", "words"),
    [
        (100, ["--method=label_spreading"], "No label reaches 30 rows"),
        (100, ["--method=supervised", "--model=knn"], "collapsed onto one class"),
        (0, ["--method=fixmatch", "--steps=5", "--set=threshold=1"], "ever passed the threshold"),
    ],
)
def test_a_run_that_went_wrong_says_so(blobs, capsys, far, flags, words):
    x, y = blobs(60)
    x[30:] = x[30:] / 100 + far
    np.savez("a.npz", x=x, y=np.where(np.arange(60) < 30, y, -1))
    assert words in " ".join(train("--data=a.npz", "--nobaseline", *flags)["warnings"])
    assert words in capsys.readouterr().out


def test_raw_values_are_not_taken_for_a_table_s_features():
    weight, age = np.random.default_rng(0).normal(size=(2, 40)).round(2)
    write("a.csv", ["weight", "age", "label"], zip(weight, age, weight > 0, strict=True))
    train("--data=a.csv", "--method=supervised", "--model=knn", "--max_error=0")
    model = ssljax.load("run")
    with pytest.raises(InputError, match="which of the table's columns is which"):
        model.predict(np.column_stack([weight, age]))
    encoded = load_features("a.csv", model.reader).x
    assert model.predict(encoded[:9]).tolist() == model.predict("a.csv")[:9].tolist()
