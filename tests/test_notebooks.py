"""Runs the notebooks in their quick mode, and checks what is stored in them."""

import re
import sys
from pathlib import Path
from unittest import mock

import nbclient
import nbformat
import pytest

NOTEBOOKS = sorted((Path(__file__).parents[1] / "colab").glob("*.ipynb"))
# What must be true once each notebook has run.
CHECKS = {
    "quick_start": "comparison['rows'][0]['accuracies'] == [pi['test_accuracy']] "
    "and ensembling['test_accuracy'] > 0.3",
    "data_selection": "all(run['pseudo_labels'] > 0 for run in results.values())",
    "gallery": "accuracies['em'] < accuracies['Labels alone'] - 0.1",
    "your_own_data": "new['trusted'].mean() > 0.5 and second['config']['labels'] > 200",
    "text": "result['encoder'] == 'intfloat/e5-small-v2' and len(set(predicted)) > 1",
    "photographs": "result['encoder'] == 'facebook/dinov2-small' and accuracy > 0.8",
    "your_own_loop": "counts[-1, -1] == 50 < counts[0, -1] and accuracies[:, -1].min() > 0.7",
}


@pytest.mark.parametrize("name", CHECKS)
def test_a_notebook_runs_and_draws(name, tmp_path, monkeypatch, tiny_hub):
    monkeypatch.setenv("SSLJAX_QUICK", "1")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    (path,) = (path for path in NOTEBOOKS if path.stem == name)
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell(f"assert {CHECKS[name]}"))
    nbclient.execute(notebook, cwd=tmp_path, timeout=600)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)


def test_every_notebook_is_checked_and_has_the_same_install_cell():
    assert {path.stem for path in NOTEBOOKS} == set(CHECKS)
    assert len({nbformat.read(path, as_version=4).cells[2].source for path in NOTEBOOKS}) == 1


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_can_be_read_without_running_it(path):
    outputs = [
        o for cell in nbformat.read(path, as_version=4).cells for o in cell.get("outputs", [])
    ]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert not [o for o in outputs if o.output_type == "error" or o.get("name") == "stderr"]
    assert not re.search(r"/(home|root|tmp|Users)/", "".join(o.get("text", "") for o in outputs))
    assert path.stat().st_size < 400_000


@pytest.mark.parametrize(
    ("url", "uploads", "code", "source", "words"),
    [
        ("https://example.org/a.git", None, 0, "git+https://example.org/a.git", "is installed"),
        ("", {"a (1).zip": b""}, 0, "./a (1).zip", "is installed"),
        ("git+wrong", None, 1, "git+wrong", "Check the address"),
        ("", {}, 0, None, "Fill in GIT_URL"),
        ("", None, 0, None, "Fill in GIT_URL"),
    ],
)
def test_the_install_cell_ends_with_what_to_do(
    url, uploads, code, source, words, capsys, monkeypatch
):
    """`uploads` is None outside Colab."""
    cell = nbformat.read(NOTEBOOKS[0], as_version=4).cells[2].source
    if uploads is not None:
        colab = mock.Mock(**{"files.upload.return_value": uploads})
        monkeypatch.setitem(sys.modules, "google.colab", colab)
    with (
        mock.patch("importlib.util.find_spec", return_value=None),
        mock.patch("subprocess.run", return_value=mock.Mock(returncode=code)) as pip,
    ):
        exec(cell.replace('GIT_URL = ""', f"GIT_URL = {url!r}"), {})
    assert words in capsys.readouterr().out.splitlines()[-1]
    assert [call.args[0][5] for call in pip.call_args_list] == ([source] if source else [])
