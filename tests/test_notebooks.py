"""Runs the notebooks in their quick mode."""

from pathlib import Path

import nbclient
import nbformat
import pytest

NOTEBOOKS = sorted((Path(__file__).parents[1] / "colab").glob("*.ipynb"))
# What must be true once each notebook has run.
CHECKS = {
    "quick_start": "pi['steps'] == 40 and ensembling['test_accuracy'] > 0.3",
    "data_selection": "all(run['pseudo_labels'] > 0 for run in results.values())",
    "gallery": "accuracies['em'] < accuracies['Labels alone'] - 0.1",
    "your_own_data": "new['trusted'].mean() > 0.5 and result['verdict_rows'] == 200",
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
