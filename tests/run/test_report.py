import json
from html.parser import HTMLParser

import numpy as np
import pytest
from sklearn.metrics import confusion_matrix

from ssljax.job import Job
from ssljax.run.predictor import Predictor
from ssljax.training import train

HOSTILE = np.array(["<script>alert(1)</script>", "<b>é", '"><img src=x> $^{{ 7*7 }}$'])


class Page(HTMLParser):
    """The tags, the addresses and the text of a report, and its tables by id."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text, self.tables, self._cell = set(), [], "", {}, None
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]
        if tag == "table":
            self._rows = self.tables[dict(attributes)["id"]] = []
        elif tag == "tr":
            self._rows.append([])
        elif tag in ("td", "th"):
            self._cell = ""

    def handle_data(self, data):
        self.text += data
        if self._cell is not None:
            self._cell += data

    def handle_endtag(self, tag):
        if tag in ("td", "th"):
            self._rows[-1].append(self._cell)
            self._cell = None


def report(folder, arrays, name="data.npz", **flags):
    np.savez(folder / name, **arrays)
    result = train(Job(data=str(folder / name), workdir=str(folder / "run"), **flags))
    return result, Page(folder / "run" / "report.html")


def test_a_self_training_report_has_the_run_s_figures_and_keeps_text_as_text(tmp_path, blobs):
    (x, y), (x_test, y_test) = blobs(90), blobs(60, seed=1)
    y_test = np.where(np.arange(60) < 7, 0, y_test)  # Mistakes on one side of the diagonal.
    arrays = {"x": x, "y": HOSTILE[y], "x_test": x_test, "y_test": HOSTILE[y_test]}
    flags = {"labels": 9, "method": "self_training", "model": "logistic", "steps": 200}
    result, page = report(tmp_path, arrays, "<i>.npz", **flags)

    assert not page.tags & {"script", "i"}
    assert sum(a.startswith("data:image/svg") for a in page.addresses) == 3
    assert all(address.startswith("data:") for address in page.addresses)
    assert f"{result['test_accuracy']:.2%}Test accuracy" in page.text
    assert f"{result['baseline_accuracy']:.2%}With the labels alone" in page.text
    assert result["verdict_sentence"] in page.text

    header, *rows = page.tables["confusion"]
    assert header[1:4] == [row[0] for row in rows] == sorted(HOSTILE)
    predicted = Predictor.load(tmp_path / "run" / "model").predict(x_test)
    expected = confusion_matrix(HOSTILE[y_test], predicted)
    assert [[int(n) for n in row[1:4]] for row in rows] == expected.tolist() != expected.T.tolist()

    records = map(json.loads, (tmp_path / "run" / "metrics.jsonl").read_text().splitlines())
    added = [record["added"] for record in records if "round" in record]
    assert [int(row[2]) for row in page.tables["rounds"][1:]] == added


@pytest.mark.parametrize(
    ("flags", "images"),
    [
        ({"method": "pi", "model": "logistic", "steps": 20}, 2),
        ({"method": "supervised", "model": "knn"}, 0),
    ],
)
def test_without_a_test_set_the_report_claims_no_accuracy(tmp_path, blobs, flags, images):
    x, y = blobs(90)
    _, page = report(tmp_path, {"x": x, "y": y}, labels=9, **flags)
    assert "Test accuracy" not in page.text
    assert "Transductive accuracy" in page.text
    assert not page.tables
    assert sum(address.startswith("data:image") for address in page.addresses) == images


def test_many_classes_get_a_list_of_mistakes(tmp_path):
    x, y = np.eye(40), np.arange(40)
    arrays = {"x": x, "y": y, "x_test": x[[5, 5, 6, 9]], "y_test": [30, 30, 2, 9]}
    flags = {"method": "supervised", "model": "knn", "settings": {"neighbors": 1}}
    flags["task"] = "classification"
    _, page = report(tmp_path, arrays, **flags)
    assert page.tables.keys() == {"mistakes"}
    assert page.tables["mistakes"][1:] == [["30", "5", "2"], ["2", "6", "1"]]
    assert "every row has a label" in page.text
