import base64
import csv
import io
import json
import re
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import confusion_matrix
from sklearn.neighbors import KNeighborsClassifier

from ssljax.job import Job
from ssljax.numerics import layout
from ssljax.report import charts
from ssljax.run.predictor import Predictor
from ssljax.training import train

HOSTILE = np.array(["<script>alert(1)</script>", "<b>é", '"><img src=x> $^{{ 7*7 }}$'])
NEAREST = {"method": "supervised", "model": "knn"}


class Page(HTMLParser):
    """The tags, the addresses and the text of a report, and its tables by id."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.addresses, self.text, self.tables, self._cell = set(), [], "", {}, None
        self.source = path.read_text(encoding="utf-8")
        self.feed(self.source)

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
            self._rows[-1].append(self._cell.strip())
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
    result, page = report(tmp_path, arrays, "<u>.npz", **flags)

    assert not page.tags & {"script", "u", "img"}
    assert "<b>é" not in page.source
    assert page.addresses == ["data:,"]
    assert page.source.count('aria-label="Chart: ') == 3
    assert f"{result['test_accuracy']:.2%}Test accuracy" in page.text
    assert f"{result['baseline_accuracy']:.2%}With the labels alone" in page.text
    assert result["verdict_sentence"] in page.text

    _, *rows = page.tables["confusion"]
    assert [row[0] for row in rows] == [f"{n}\xa0{c}" for n, c in enumerate(sorted(HOSTILE), 1)]
    model = Predictor.load(tmp_path / "run" / "model")
    expected = confusion_matrix(HOSTILE[y_test], model.predict(x_test))
    assert [[int(n) for n in row[1:]] for row in rows] == expected.tolist() != expected.T.tolist()
    assert page.tables["classes"][1][:2] == [f"{HOSTILE[0]} 20 of 24 found", "83% 64\N{EN DASH}93%"]
    assert {row[1] for row in page.tables["shares"][1:]} == {"33% (27)"}

    records = map(json.loads, (tmp_path / "run" / "metrics.jsonl").read_text().splitlines())
    added = [record["added"] for record in records if "round" in record]
    assert [int(row[2]) for row in page.tables["rounds"][1:]] == added


def test_a_model_that_calls_every_loan_good_is_not_praised(tmp_path, blobs, capsys):
    y = np.where(np.arange(90) < 2, "bad", "good")
    y_test = np.where(np.arange(60) < 3, "bad", "good")
    arrays = {"x": blobs(90)[0], "y": y, "x_test": blobs(60, seed=1)[0], "y_test": y_test}
    result, page = report(tmp_path, arrays, metric="accuracy", **NEAREST)
    assert result["test_accuracy"] == 0.95
    for text in (capsys.readouterr().out, page.text):
        lead = text[text.index("On 60 test rows") : text.index("95.00%")]
        assert "always answers 'good'" in lead
        assert "It finds 0 of 3 rows of the class 'bad'." in lead
    assert "Do not rely on predictions.csv" in page.text


def test_without_a_test_set_held_out_labels_give_the_headline_and_the_matrix(tmp_path, blobs):
    x, y = blobs(90)
    result, page = report(tmp_path, {"x": x, "y": np.where(np.arange(90) < 72, y, -1)}, **NEAREST)
    count = result["trust"]["held_out"]
    assert f"On {count} held-out labels, the model's accuracy is 100% (95% interval 9" in page.text
    assert "Test accuracy" not in page.text
    assert sum(int(n) for row in page.tables["confusion"][1:] for n in row[1:]) == count
    assert page.source.count("<circle") == 90
    assert page.source.count('stroke="#000"') == 72


def test_a_second_round_shows_both_rounds_and_a_wrong_label(tmp_path, blobs):
    x, y = blobs(90)
    given = np.where(np.arange(90) < 72, y, -1)
    given[4] = 0
    first, _ = report(tmp_path, {"x": x, "y": given}, **NEAREST)
    with (tmp_path / "run" / "label_next.csv").open() as file:
        lines = [f"{n['row']},{y[int(n['row'])]},{n['check']}" for n in csv.DictReader(file)]
    (tmp_path / "more.csv").write_text("\n".join(["row,label,check", *lines[:5]]))
    more = [str(tmp_path / "more.csv")]
    second, page = report(tmp_path, {"x": x, "y": given}, more_labels=more, **NEAREST)

    scores = [f"{result['held_out_metrics']['accuracy']:.1%}" for result in (first, second)]
    rounds = [row[:3] for row in page.tables["labeling"][1:]]
    assert rounds == [["1", "72", scores[0]], ["2", "77", scores[1]]]
    assert re.search(r"Labeled 0, but looks like 1\s+Row 4\s", page.text)


def test_with_no_label_to_spare_the_report_claims_no_score_and_shows_pictures(tmp_path):
    y = np.arange(30) % 2
    x = np.random.default_rng(0).integers(0, 50, (30, 8, 8, 1), np.uint8)
    x[y == 1, :4] += 200
    x[y == 0, 4:] += 200
    _, page = report(tmp_path, {"x": x, "y": np.where(np.arange(30) < 6, y, -1)}, **NEAREST)
    assert "The model has no score" in page.text
    assert page.tables.keys() == {"shares"}
    pattern = r"<bdi>(\d)</bdi></b>\s*<small>Row (\d+).*?base64,([^\"]+)"
    sure = re.findall(pattern, page.source, re.DOTALL)
    assert len(sure) == 6
    for answer, row, picture in sure:
        assert int(answer) == y[int(row)]
        image = Image.open(io.BytesIO(base64.b64decode(picture))).convert("L")
        np.testing.assert_array_equal(image, x[int(row), ..., 0])


def test_many_classes_get_a_list_of_mistakes(tmp_path):
    x, y = np.eye(40), np.arange(40)
    arrays = {"x": x, "y": y, "x_test": x[[5, 5, 6, 9]], "y_test": [30, 30, 2, 9]}
    _, page = report(tmp_path, arrays, task="classification", settings={"neighbors": 1}, **NEAREST)
    assert "confusion" not in page.tables
    assert page.tables["mistakes"][1:] == [["30", "5", "2"], ["2", "6", "1"]]
    assert [len(page.tables[name]) - 1 for name in ("classes", "classes_rest")] == [10, 30]
    assert "No row of the class 0 or of 36 more was checked." in page.text
    assert "every row has a label" in page.text


@pytest.mark.parametrize(
    ("values", "scale", "ticks"),
    [
        ([0.5, 0.75], "percent", ["50%", "55%", "60%", "65%", "70%", "75%"]),
        ([0.01, 10], "log", ["0.01", "0.1", "1", "10"]),
        ([0, 2], "linear", ["0", "1", "2"]),
        ([-0.3, 0.1], "linear", ["-0.3", "-0.2", "-0.1", "0", "0.1"]),
    ],
)
def test_a_chart_s_ends_lie_on_their_ticks(values, scale, ticks):
    chart = charts.plot("", "", [charts.Series("", [1, 2], values)], scale)
    assert [tick.text for tick in chart.y_ticks] == ticks
    assert chart.series[0].y == pytest.approx([chart.y_ticks[0].place, chart.y_ticks[-1].place])


def test_the_map_keeps_more_clusters_apart_than_a_plane_could_by_projection():
    y = np.arange(200) % 10
    x = 8 * np.eye(10)[y] + np.random.default_rng(0).normal(size=(200, 10))
    places = layout.tsne(x, seed=0)
    assert KNeighborsClassifier(10).fit(places, y).score(places, y) == 1


def test_equal_rows_get_a_place_on_the_map():
    assert np.isfinite(layout.tsne(np.ones((10, 3)), seed=0)).all()
