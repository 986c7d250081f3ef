"""What a release stored opens in this one. What is newer or damaged gets a message."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from ssljax import cli, models
from ssljax.run import documents, workdir
from ssljax.run.predictor import Predictor
from ssljax.types import InputError

ARCHIVES = sorted(Path(__file__).parent.glob("version_*.zip"))


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.stem)
def flags(request, tmp_path, monkeypatch):
    shutil.unpack_archive(request.param, tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli, "configure_process", lambda: None)
    return json.loads(Path("flags.json").read_text())


def assert_same_predictions(ours, stored):
    """A given label's confidence and trust come from the run's judgment, and not its model."""
    ours, stored = pl.read_csv(ours), pl.read_csv(stored)
    assert ours.to_series(1).to_list() == pytest.approx(stored.to_series(1).to_list(), abs=2e-3)
    predicted = pl.col("source") == "predicted"
    assert_frame_equal(
        ours.select(stored.columns).filter(predicted), stored.filter(predicted), abs_tol=2e-3
    )


def with_stored_settings(flags, folder):
    """Defaults may change, so a stored run can be given its own settings in place of the user's."""
    settings = workdir.stored_config(Path(folder))["settings"]
    return [flag for flag in flags if not flag.startswith("--set=")] + [
        f"--set={name}={value}" for name, value in settings.items() if "round_steps" not in name
    ]


def test_every_version_has_a_fixture():
    versions = range(1, documents.FORMAT_VERSION + 1)
    assert {path.stem for path in ARCHIVES} == {f"version_{n}" for n in versions}


def test_every_kind_of_model_predicts_what_it_did(flags):
    x = np.load("rows.npz")["x"][:4]
    for folder in Path("models").iterdir():
        assert folder.name in models.MODELS
        model, expected = Predictor.load(folder), np.load(folder / "expected.npy")
        np.testing.assert_allclose(model.outputs(x), expected, 1e-3, 1e-4, err_msg=folder.name)
        assert (model.classes, model.trust.threshold) == ([0, 1], 0.5)


def test_a_finished_run_repeats_its_result_and_its_predictions(flags, capsys):
    for data, more in flags["finished"].items():
        where = [f"--data={data}", f"--workdir={data}.run"]
        assert cli.main(["train", *where, *with_stored_settings(more, f"{data}.run")]) == 0
        assert "already finished" in capsys.readouterr().out
        assert cli.main(["predict", *where, f"--output={data}.new"]) == 0
        assert_same_predictions(f"{data}.new", f"{data}.out")


@pytest.mark.parametrize("with_settings", [False, True])
def test_an_unfinished_run_resumes(flags, with_settings):
    for name, more in flags["unfinished"].items():
        given = with_stored_settings(more, name) if with_settings else more
        assert cli.main(["train", *given, f"--workdir={name}"]) == 0
        assert documents.read(Path(name, "result.json"))["resumed_from_step"] == 4
        assert_same_predictions(f"{name}/predictions.csv", f"{name}.csv")


@pytest.mark.parametrize("name", ["run.json", "result.json", "model/model.json"])
def test_a_newer_or_cut_document_is_named(flags, capsys, name):
    path, where = Path("table.csv.run", name), ["--data=table.csv", "--workdir=table.csv.run"]
    train = ["train", *where, *flags["finished"]["table.csv"]]
    newer = json.dumps(json.loads(path.read_text()) | {"format_version": 99})
    for content, advice in ((newer, "Upgrade ssljax"), (newer[:40], "is damaged")):
        path.write_text(content)
        assert cli.main(["predict", *where] if "model" in name else train) == 2
        assert advice in capsys.readouterr().err


def test_a_model_with_an_array_missing_is_called_damaged(flags):
    arrays = dict(np.load("models/mlp/arrays.npz"))
    del arrays["variables/params/logits/kernel"]
    np.savez("models/mlp/arrays.npz", **arrays)
    with pytest.raises(InputError, match="is damaged"):
        Predictor.load("models/mlp")


def test_loading_a_model_or_an_archive_runs_no_code(flags, capsys):
    class Toucher:
        def __reduce__(self):
            return Path.touch, (Path("ran"),)

    for path in ("models/mlp/arrays.npz", "rows.npz"):
        np.savez(path, x=np.array([Toucher()]))
    with pytest.raises(InputError, match="is damaged"):
        Predictor.load("models/mlp")
    assert cli.main(["train", "--data=rows.npz"]) == 2
    assert not Path("ran").exists()
    np.load("rows.npz", allow_pickle=True)["x"]
    assert Path("ran").exists()


@pytest.fixture(scope="module")
def model_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    shutil.unpack_archive(ARCHIVES[-1], folder)
    return folder / "models" / "logistic"


@settings(max_examples=60)
@given(st.sampled_from(["model.json", "arrays.npz"]), st.integers(0, 9999), st.integers(0, 127))
def test_a_model_with_a_changed_byte_opens_or_is_refused(model_folder, name, position, byte):
    whole = (model_folder / name).read_bytes()
    content = bytearray(whole)
    content[position % len(content)] = byte
    (model_folder / name).write_bytes(content)
    try:
        assert len(Predictor.load(model_folder).classes) == 2
    except InputError:
        pass
    finally:
        (model_folder / name).write_bytes(whole)


def test_a_stored_fixmatch_run_stays_what_it_was_and_refuses_another_job(
    tmp_path, monkeypatch, capsys
):
    shutil.unpack_archive(ARCHIVES[0], tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli, "configure_process", lambda: None)
    command = ["train", "--workdir=fixmatch"]
    command += json.loads(Path("flags.json").read_text())["unfinished"]["fixmatch"]
    assert cli.main([*command, "--set=threshold=0.95"]) == 2
    assert "threshold was 0.7 and is now 0.95" in capsys.readouterr().err
    assert [cli.main(command), cli.main(command)] == [0, 0]
    result = documents.read(Path("fixmatch/result.json"))
    assert result["method"] == "balanced_match"
    assert {"threshold": 0.7, "information": 1, "alignment": 1}.items() <= result["config"].items()
