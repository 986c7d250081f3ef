import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

EXPERIMENTS = Path(__file__).parents[2] / "experiments"
NAMES = ("table1", "table2", "figure2", "figure3", "figure4", "figure5")


def run(name, *flags, cwd):
    command = [sys.executable, EXPERIMENTS / f"{name}.py", *flags]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


def test_reproduce_writes_everything_and_each_binary_then_finds_its_cells_done(tmp_path):
    flags = ["--data=digits", "--quick", "--workdir=out"]
    first = run("reproduce", *flags, cwd=tmp_path)
    assert first.returncode == 0, first.stderr
    folder = tmp_path / "out"
    pictures = {"figure2", "figure3", "clusters", "figure4", "figure5"}
    assert {path.stem for path in folder.glob("*.png")} == pictures
    assert {path.stem for path in folder.glob("*.md")} == {*NAMES, "claims"}
    rows = json.loads((folder / "table1.json").read_text())["rows"]
    assert len(rows) == 9
    learned = [row["presets"]["paper"] for row in rows if "Logistic" not in row["name"]]
    assert all(scores["accuracy"][0] > 0.7 for scores in learned)

    cells = {path: path.stat().st_mtime_ns for path in folder.glob("cells/*.json")}
    for name in NAMES:
        path = folder / f"{name}.json"
        expected = path.read_text()
        path.unlink()
        assert run(name, *flags, cwd=tmp_path).returncode == 0
        assert path.read_text() == expected
    assert {path: path.stat().st_mtime_ns for path in folder.glob("cells/*.json")} == cells

    refused = run("publish", "--workdir=out", cwd=tmp_path)
    assert (refused.returncode, "--quick" in refused.stderr) == (2, True)


@pytest.mark.parametrize(
    ("flag", "message"), [("--seeds=0,0", "different whole"), ("--data=table.npz", "needs images")]
)
def test_bad_input_ends_with_one_message_and_leaves_nothing(tmp_path, flag, message):
    np.savez(tmp_path / "table.npz", x=np.eye(4), y=np.arange(4))
    refused = run("table1", flag, cwd=tmp_path)
    assert refused.returncode == 2
    assert message in refused.stderr.splitlines()[-1]
    assert not (tmp_path / "runs").exists()


@pytest.mark.parametrize(
    ("name", "flags", "output", "words"),
    [
        (
            "classical",
            ["--only=label_spreading", "--peers"],
            "classical.md",
            "scikit-learn, given our",
        ),
        (
            "few_labels",
            ["--methods=pi", "--labels=20", "--pool=foreign"],
            "few_labels.md",
            "| 20 |",
        ),
        ("visual_words", ["--classes=0,1"], "visual_words.md", "`em`"),
    ],
)
def test_a_binary_on_images_writes_its_table(tmp_path, name, flags, output, words):
    done = run(name, "--data=digits", "--quick", "--workdir=out", *flags, cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert words in (tmp_path / "out" / output).read_text(encoding="utf-8")
