"""Pretrained encoders in whole runs, and what `auto` picks."""

import contextlib
import csv
import json
import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
from PIL import Image

import ssljax
import tiny_encoders
from ssljax import cli, encoders
from ssljax.data.kinds import Kind
from ssljax.encoders.pretrained import cache, files, table
from ssljax.job import Job
from ssljax.training import train
from ssljax.types import InputError
from tiny_encoders import LABELED, ROWS, some, write_folder, write_table

TEXTS, TOPICS = tiny_encoders.sentences(ROWS)
PHOTOGRAPHS, COLORS = tiny_encoders.photographs(ROWS)
QUICK = {"method": "label_spreading", "baseline": False}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli, "configure_process", lambda: None)


def encoder_of(**job):
    return encoders.identity(Job(**job).load().encoder)["encoder"]


def test_a_table_s_text_is_embedded_beside_its_other_columns(tiny_hub):
    ages = np.arange(ROWS) % 7 + 0.5
    job = Job(write_table("t.csv", [*TEXTS[:-1], ""], age=ages))
    dataset = job.load()
    assert dataset.x.shape == (ROWS, tiny_encoders.WIDTH + 1)
    assert dataset.x[:, -1].tolist() == ages.tolist()
    assert "  Empty, and embedded as a text of no words: 1" in dataset.notes
    problem = job.split(dataset)
    variances = problem.units(problem.x).var(axis=0)
    assert (problem.kind, problem.views) == (Kind.EMBEDDINGS, (slice(0, tiny_encoders.WIDTH),))
    assert (variances[:-1].sum(), variances[-1]) == pytest.approx((16, 1), rel=1e-3)


def test_a_cell_of_a_csv_file_may_hold_a_whole_document(tiny_hub):
    dataset = Job(write_table("t.csv", ["the soup, " * 20_000, *TEXTS[1:]])).load()
    assert len(dataset.x) == ROWS and "  Cut to the first 16 tokens: 1" in dataset.notes


def test_a_run_on_text_records_its_encoder_resumes_and_predicts_raw_text(tiny_hub, monkeypatch):
    job = Job(write_table("t.csv"), workdir="run", **QUICK)
    result = train(job)
    assert (result["encoder"], result["encoder_revision"]) == (table.ENGLISH, "0" * 40)
    saved = json.loads(Path("run/model/model.json").read_text())["reader"]["encoder"]["embedder"]
    assert saved["checkpoint"]["revision"] == "0" * 40
    monkeypatch.setattr(cache, "folder", lambda: Path("another cache"))
    assert train(job) == result

    model, (new, topics) = ssljax.load("run"), tiny_encoders.sentences(20, seed=1)
    assert np.mean(model.predict(new) == topics) >= 0.8
    assert model.features([{"text": ""}, {"text": new[0]}]).unusual == {
        "The column 'text' is blank, which it never was in training": pytest.approx([True, False])
    }
    with pytest.raises(InputError, match="belongs to a different run"):
        train(Job("t.csv", workdir="run", encoder="none", **QUICK))


def test_a_loaded_model_keeps_the_embeddings_of_a_file_and_none_of_rows_in_memory(tiny_hub):
    def stored():
        (path,) = cache.folder().glob("*.sqlite")
        with contextlib.closing(sqlite3.connect(path)) as database:
            return database.execute("SELECT COUNT(*) FROM rows").fetchone()[0]

    train(Job(write_table("t.csv"), workdir="run", **QUICK))
    model, before, texts = ssljax.load("run"), stored(), [f"{text} soup" for text in TEXTS]
    in_memory = model.probabilities(texts)
    assert stored() == before
    np.testing.assert_array_equal(model.probabilities(write_table("new.csv", texts)), in_memory)
    assert stored() > before


def test_a_folder_of_photographs_trains_and_predicts_any_form_of_image(models):
    data = write_folder("photos", PHOTOGRAPHS, COLORS, ".png")
    result = train(Job(data, encoder=str(models / "vit"), workdir="run", **QUICK))
    assert result["encoder"] == str(models / "vit")
    job = Job(data, encoder=str(models / "vit"))
    problem = job.split(job.load())
    lengths = [np.linalg.norm(problem.x[0, view]) for view in problem.views]
    assert lengths == pytest.approx([2**-0.5] * 2)
    model, (new, colors) = ssljax.load("run"), tiny_encoders.photographs(4, seed=1)
    ragged = [new[0], new[1, :20], new[2], new[3]]
    for form in (new, ragged, list(map(Image.fromarray, new))):
        assert model.predict(form).tolist() == colors
    assert model.predict(["photos/red/00.png", Path("photos/green/01.png")]).tolist() == colors[:2]
    assert model.predict("photos/green/01.png").tolist() == ["green"]


def test_a_folder_of_sounds_trains_and_predicts_from_the_command_line(tiny_hub, capsys):
    tones, pitches = tiny_encoders.tones(ROWS)
    write_folder("sounds", tones, pitches, ".wav")
    Image.new("RGB", (9, 9)).save("sounds/cover.png")
    assert cli.main(["train", "--data=sounds", "--workdir=run", "--method=label_spreading"]) == 0
    assert "Skipped 1 files that are not sounds" in capsys.readouterr().out
    soundfile.write("sounds/unlabeled/silence.wav", np.zeros(1600), 8000)
    assert cli.main(["predict", "--workdir=run", "--data=sounds/unlabeled", "--output=o.csv"]) == 0
    *rows, silence = csv.DictReader(Path("o.csv").read_text(encoding="utf-8-sig").splitlines())
    assert [row["predicted_label"] for row in rows] == pitches[LABELED:]
    assert silence["trusted"].lower() == "false"
    unusual = ssljax.load("run").features(["sounds/unlabeled/silence.wav"]).unusual
    assert list(unusual) == ["The clip is silent"]


def test_the_estimators_take_lists_of_texts_images_and_paths(tiny_hub):
    write_folder("photos", PHOTOGRAPHS, COLORS, ".png")
    paths = sorted(map(str, Path("photos").rglob("*.png")), key=lambda path: path[-6:])
    for rows, labels in (
        (pd.Series(TEXTS), TOPICS),
        (list(map(Image.fromarray, PHOTOGRAPHS)), COLORS),
        (paths, COLORS),
        (PHOTOGRAPHS / 255, COLORS),
    ):
        classifier = ssljax.SemiSupervisedClassifier(**QUICK).fit(rows, some(labels))
        assert classifier.score(rows[LABELED:], labels[LABELED:]) >= 0.8
    assert classifier.predict(paths[:2]).tolist() == COLORS[:2]
    with pytest.raises(InputError, match="same scale"):
        classifier.predict(PHOTOGRAPHS.astype(float))


def test_the_regressor_takes_a_list_of_texts(tiny_hub):
    y = np.where(np.array(TOPICS) == "food", 1.5, 9.5)
    regressor = ssljax.SemiSupervisedRegressor("laplacian")
    regressor.fit(TEXTS, np.where(np.arange(ROWS) < LABELED, y, np.nan))
    assert np.corrcoef(regressor.predict(TEXTS), y)[0, 1] > 0.7


def test_auto_embeds_photographs_and_free_text_and_nothing_else(tiny_hub):
    gray = PHOTOGRAPHS[..., 2]
    large = np.kron(gray, np.ones((3, 3), np.uint8))
    drawings = np.where(large > 120, 0, 255).astype(np.uint8)
    dinov2, y = files.DEFAULTS["image"], np.arange(ROWS) % 2
    cases = (PHOTOGRAPHS, dinov2), (large, dinov2), (gray, "none"), (drawings, "none")
    for number, (x, expected) in enumerate([*cases, (PHOTOGRAPHS[:, :8, :8], "none")]):
        np.savez("x.npz", x=x, y=y)
        assert encoder_of(data="x.npz") == expected
        assert encoder_of(data=write_folder(str(number), x, COLORS, ".png")) == expected
    assert encoder_of(data="2", kind="photographs") == dinov2
    assert encoder_of(data="2", encoder=dinov2) == dinov2
    assert encoder_of(data="0", kind="signals") == "none"
    assert encoder_of(data=write_table("t.csv", np.arange(ROWS) / 3)) == "none"
    german = [text.replace("the", "die").replace("of", "von").replace("and", "u") for text in TEXTS]
    assert encoder_of(data=write_table("t.csv", german)) == table.MULTILINGUAL


@pytest.mark.parametrize(
    "choice",
    [{"method": "pi"}, {"model": "cnn"}, {"augment": "photo"}, {"steps": 5}, {"encoder": "none"}],
)
def test_naming_a_part_of_a_network_trains_from_scratch_and_offline(choice):
    dataset = Job(write_folder("photos", PHOTOGRAPHS, COLORS, ".png"), **choice).load()
    assert dataset.x.shape == (ROWS, 26, 32, 3)


def test_a_deep_method_trains_on_embeddings_where_the_encoder_is_named(models):
    job = Job(write_table("t.csv"), method="pi", encoder=str(models / "bert"))
    assert job.prepare(job.load()).problem.kind == Kind.EMBEDDINGS


def test_without_a_network_or_a_cached_model_there_is_one_message(capsys):
    assert cli.main(["train", f"--data={write_table('t.csv')}"]) == 2
    out, err = capsys.readouterr()
    assert out == "" and len(err.splitlines()) == 1
    assert table.ENGLISH in err and "--encoder=path/to/folder" in err and "--encoder=none" in err
    assert not Path("runs").exists()


def test_an_encoder_that_does_not_fit_the_data_is_refused(models):
    sounds = write_folder("sounds", *tiny_encoders.tones(ROWS), ".wav")
    np.savez("x.npz", x=np.eye(4), y=[0, 1, 0, 1])
    for data, encoder, message in (
        (write_table("t.csv"), str(models / "vit"), "is for image data, and this is text data"),
        ("t.csv", "./typo", "is not a folder"),
        ("x.npz", str(models / "vit"), "holds no images"),
        (sounds, "none", "Sounds need a pretrained network"),
    ):
        with pytest.raises(InputError, match=message):
            Job(data, encoder=encoder).load()
    with pytest.raises(InputError, match="has no column of free text"):
        Job(write_table("t.csv", np.arange(ROWS) / 3), encoder=str(models / "bert")).load()


def test_a_damaged_photograph_is_named_after_the_others_are_embedded(tiny_hub):
    data = write_folder("photos", PHOTOGRAPHS, COLORS, ".png")
    Path("photos/green/01.png").write_text("no image")
    with pytest.raises(InputError, match=r"01.png cannot be read.*\nThe others' embeddings are"):
        train(Job(data, workdir="run"))
    assert not Path("run").exists()
