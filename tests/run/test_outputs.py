import csv

import numpy as np
import pytest

from ssljax.data.tasks import Classification
from ssljax.report import predictions
from ssljax.run import documents, workdir
from ssljax.run.metrics import MetricsLog
from ssljax.run.predictor import Predictor
from ssljax.run.trust import Trust
from ssljax.types import InputError


def predictor(classes, threshold=None):
    return Predictor(None, None, Classification(tuple(classes)), None, (), Trust(threshold))


def test_classes_come_back_as_typed_unless_a_spreadsheet_would_run_them(tmp_path):
    kept, formulas = ["+", "-", "-2", "a,b", "é", -3], ["=1+1", "@SUM(A1)", "-2+3", " +cmd|x"]
    table = predictions.table(predictor(kept + formulas), np.eye(10), doubts={})
    predictions.write(tmp_path / "p.csv", table)
    with (tmp_path / "p.csv").open(encoding="utf-8") as file:
        written = [row["predicted_label"] for row in csv.DictReader(file)]
    assert written == [str(label) for label in kept] + [f"'{label}" for label in formulas]


def test_a_given_label_stands_against_the_model(tmp_path, monkeypatch):
    monkeypatch.setattr(predictions, "_BLOCK_ROWS", 2)
    probs = np.array([[0.01, 0.99], [0.01, 0.99], [0.6, 0.4], [0.6, 0.4], [0.6, 0.4]])
    ids, given = ("ID", [str(2**40), "007", "=A1", "x", "y"]), np.array([0, -1, -1, 0, 0])
    table = predictions.table(predictor("ab", 1), np.log(probs), {}, ids, given, suspects=[3])
    predictions.write(tmp_path / "p.csv", table)
    assert (tmp_path / "p.csv").read_text().splitlines() == [
        "row,predicted_label,confidence,trusted,source,ID,probability_a,probability_b",
        "0,a,0.0100,false,given,1099511627776,0.0100,0.9900",
        "1,b,0.9900,true,predicted,007,0.0100,0.9900",
        "2,a,0.6000,false,predicted,'=A1,0.6000,0.4000",
        "3,a,0.6000,false,given,x,0.6000,0.4000",
        "4,a,0.6000,true,given,y,0.6000,0.4000",
    ]


@pytest.mark.parametrize(("classes", "columns"), [(20, 20), (21, 0)])
def test_up_to_twenty_classes_get_a_column_each(classes, columns):
    (block,) = predictions.table(predictor(range(classes)), np.eye(classes), doubts={})
    assert sum(name.startswith("probability_") for name in block) == columns


def test_the_log_is_rewound_to_the_checkpoint(tmp_path):
    path = tmp_path / "metrics.jsonl"
    path.write_text('{"step": 1}\n{"step": 2}\n{"step": 3}\n{"st')
    log = MetricsLog(path)
    log.rewind(2)
    log.append({"step": 4})
    assert path.read_text() == '{"step": 1}\n{"step": 2}\n{"step": 4}\n'


def test_a_folder_in_use_is_refused(tmp_path):
    with workdir.claim(tmp_path, {}), pytest.raises(InputError, match="Another run"):
        workdir.claim(tmp_path, {}).__enter__()


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "a.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="Upgrade"):
        documents.read(tmp_path / "a.json")
