import csv
import json
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ssljax import cli, recipes
from ssljax.run import loop
from ssljax.run.checkpoints import Checkpoints
from ssljax.run.metrics import MetricsLog

CLASSES = np.array([3, 7, 20])
QUICK = ["--data=own.npz", "--model=logistic", "--steps=60", "--set", "learning_rate=0.05"]


@pytest.fixture(autouse=True)
def own_data(tmp_path, monkeypatch, blobs):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli, "configure_process", lambda: None)
    (x, y), (x_test, y_test) = blobs(90), blobs(60, seed=1)
    np.savez("own.npz", x=x, y=CLASSES[y], x_test=x_test, y_test=CLASSES[y_test])
    np.savez("new.npz", x=x_test, y=[None])


def train(*flags, workdir="run"):
    assert cli.main(["train", f"--workdir={workdir}", *flags]) == 0
    return json.loads(Path(workdir, "result.json").read_text())


def records(workdir="run"):
    return [json.loads(line) for line in Path(workdir, "metrics.jsonl").read_text().splitlines()]


def table(path):
    with Path(path).open() as file:
        return list(csv.DictReader(file))


def files(folder):
    return {p: p.read_bytes() for p in Path(folder).rglob("[!.]*") if p.is_file()}


def refusal(capsys, *arguments):
    capsys.readouterr()
    assert cli.main(arguments) == 2
    (line,) = capsys.readouterr().err.splitlines()
    return line


def test_a_short_run_on_the_digits_learns_with_batch_normalization():
    assert cli.main(["train", "--steps=200"]) == 0
    (path,) = Path("runs").glob("*/result.json")
    result = json.loads(path.read_text())
    assert (result["method"], result["model"], result["config"]["labels"]) == (
        "balanced_match",
        "cnn",
        50,
    )
    assert result["test_accuracy"] > result["baseline_accuracy"] > 0.8
    assert result["test_accuracy"] > 0.85
    assert records(path.parent / "baseline")[-1]["step"] == result["steps"] == 200


def test_predict_gives_the_reported_accuracy_and_the_user_s_classes(capsys):
    result = train(*QUICK, "--labels=9")
    assert cli.main(["predict", "--workdir=run", "--data=new.npz", "--output=new.csv"]) == 0
    predicted = np.array([int(row["predicted_label"]) for row in table("new.csv")])
    assert np.mean(predicted == np.load("own.npz")["y_test"]) == result["test_accuracy"] > 0.9
    sources = [row["source"] for row in table("run/predictions.csv")]
    assert (sources.count("given"), sources.count("predicted")) == (9, 81)
    assert "exists" in refusal(
        capsys, "predict", "--workdir=run", "--data=new.npz", "--output=new.csv"
    )
    assert "same shape" in refusal(capsys, "predict", "--workdir=run", "--data=digits")


def test_rounds_log_what_was_added_and_how_much_of_it_was_right(capsys):
    result = train("--data=own.npz", "--labels=15", "--method=self_training", "--model=knn")
    first = records()[0]
    assert first["added"] == first["checked"] == first["correct"] == 75
    assert (result["stop_reason"], result["pseudo_labels"]) == ("nothing_left", 75)
    assert "Round 1: added 75 rows, 75 right" in capsys.readouterr().out


def test_a_run_that_selects_nothing_says_so(capsys):
    result = train(*QUICK, "--labels=9", "--method=self_training", "--set=threshold=1")
    assert (result["stop_reason"], result["pseudo_labels"]) == ("nothing_new", 0)
    assert result["test_accuracy"] == result["baseline_accuracy"]
    assert result["verdict"] == "inconclusive"
    assert "purely supervised" in capsys.readouterr().out


def test_a_validation_figure_is_not_called_a_test_figure(capsys):
    assert train(*QUICK, "--method=supervised", "--validation=30")["config"]["validation"] == 30
    assert "Validation accuracy" in capsys.readouterr().out


def test_an_interrupted_run_resumes_to_the_same_files(monkeypatch):
    flags = [*QUICK, "--labels=9", "--method=percentile_self_training", "--set=rounds=3"]
    unbroken = train(*flags, workdir="unbroken")
    save = Checkpoints.save

    def save_once(self, step, *content):
        if step == 30:
            save(self, step, *content)
        if step == 45:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(loop, "CHECKPOINT_SECONDS", 0)
        patch.setattr(Checkpoints, "save", save_once)
        assert cli.main(["train", "--workdir=run", *flags]) == 130
    resumed = train(*flags)
    assert resumed == unbroken | {
        "resumed_from_step": 30,
        "train_seconds": resumed["train_seconds"],
    }
    assert resumed["stop_reason"] == "rounds_used_up"
    assert records() == records("unbroken")
    assert table("run/predictions.csv") == table("unbroken/predictions.csv")


def test_ctrl_c_saves_and_a_damaged_checkpoint_falls_back_on_the_one_before(monkeypatch, capsys):
    flags = [*QUICK, "--labels=9", "--nobaseline"]
    train(*flags, workdir="unbroken")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
    append = MetricsLog.append

    def press(self, record):
        if record["step"] in (20, 40):
            signal.raise_signal(signal.SIGINT)
        append(self, record)

    with monkeypatch.context() as patch:
        patch.setattr(MetricsLog, "append", press)
        patch.setattr(loop, "CHECKPOINT_SECONDS", 1000)
        assert [cli.main(["train", "--workdir=run", *flags]) for _ in range(2)] == [130, 130]
    assert "To resume" in capsys.readouterr().err
    for path in Path("run/checkpoints/40").rglob("*"):
        if path.is_file():
            path.write_bytes(path.read_bytes()[:5])
    assert train(*flags)["resumed_from_step"] == 20
    assert records() == records("unbroken")


def test_help_imports_no_jax():
    code = (
        "import sys; from ssljax import cli; cli.main(['--help']); assert 'jax' not in sys.modules"
    )
    assert "ssljax train" in subprocess.check_output([sys.executable, "-c", code], text=True)


def test_no_earlier_result_is_overwritten(capsys):
    train(*QUICK, "--labels=9")
    before = files("run")
    train(*QUICK, "--labels=9")
    again = ["train", *QUICK, "--labels=9", "--workdir=run"]
    assert "seed was 0 and is now 1" in refusal(capsys, *again, "--seed=1")
    arrays = dict(np.load("own.npz"))
    np.savez("own.npz", **arrays | {"x": arrays["x"] + 1})
    assert "data_checksum" in refusal(capsys, *again)
    assert files("run") == before
    assert "other than a run" in refusal(capsys, "train", *QUICK, "--workdir=.")


def test_a_diverged_run_names_the_fix_and_leaves_its_folder_usable(capsys):
    flags = [*QUICK, "--labels=9", "--workdir=run"]
    assert "Lower the learning rate" in refusal(capsys, "train", *flags, "--set=learning_rate=1e9")
    assert train(*flags)["test_accuracy"] > 0.9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["trian"], "Did you mean 'train'"),
        (["train", "--lables=5"], "lables"),
        (["train", "--steps=many"], "many"),
        (["train", "mnist"], "not a flag"),
        (["train", "--method=temporal"], "temporal_ensembling"),
        (["train", "--set=w_max"], "name=value"),
        (["train", "--data=absent.npz"], "does not exist"),
        (["train", "--labels=5000"], "1,348 labeled rows"),
        (["train", "--process_id=1"], "--coordinator"),
        (["predict"], "--workdir"),
        (["predict", "--workdir=.", "--data=new.npz"], "no model"),
    ],
)
def test_bad_input_ends_with_one_message_and_leaves_nothing(capsys, arguments, message):
    assert message in refusal(capsys, *arguments)
    assert not Path("runs").exists()


def test_methods_and_flags_are_listed(capsys):
    assert cli.main(["methods"]) == 0
    names = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    assert names == ["auto", *recipes.RECIPES]
    assert cli.main(["train", "--help"]) == 0
    assert "--[no]baseline" in capsys.readouterr().out
