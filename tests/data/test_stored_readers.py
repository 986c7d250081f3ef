"""A saved reader and encoder give the features that they gave in training."""

import json

import numpy as np

from ssljax.data.dataset import FeatureReader
from ssljax.run import descriptions, migration


def reopened(description):
    return descriptions.restore(json.loads(json.dumps(description)), FeatureReader)


def test_every_kind_of_column_survives_saving(tables):
    columns = {
        "weight": ["1.200 kg", "0,5 kg", "", "7 kg"],
        "seen": ["1/2/2024", "3/2/2024", "1/2/2024", "4/2/2024"],
        "at": ["12:45", "9:00", "10:10", "23:59"],
        "smoker": ["Y", "N", "N", "Y"],
        "note": ["good dog", "bad dog", "good cat", "bad cat"],
    }
    table = tables.train(columns, separator=";", date_order="dmy")
    saved = reopened(descriptions.describe(FeatureReader(table.reader, table.encoder)))
    np.testing.assert_array_equal(saved.read(tables.write(columns, separator=";")).x, table.x)


def test_a_table_model_of_format_1_keeps_its_features():
    def column(name, kind, **fields):
        empty = {"style": "", "center": 0.0, "gaps": False, "terms": [], "weights": []}
        return {"name": name, "kind": kind} | empty | fields

    columns = [
        column("answer", "category", terms=["no", "y", "yes"]),
        column("name", "unused", style="no value occurs twice"),
        column("size", "number", style=",", center=2.5, gaps=True),
        column("smoker", "category", terms=["false", "true"]),
        # Format 1 cut words at their vowel signs, and kept Chinese phrases whole.
        column("text", "text", terms=["द", "ल", "好吃"], weights=[3.0, 4.0, 1.0]),
    ]
    content = {
        "model": {"name": "linear", "settings": {}},
        "row_shape": [10],
        "classes": ["a", "b"],
        "trust_threshold": None,
        "reader": {"columns": columns, "id_column": None},
    }
    rows = [
        {"answer": "Y", "size": "1,250", "smoker": "True", "text": "दिल"},
        {"answer": "yes", "size": "", "smoker": "0", "text": "好吃"},
    ]
    features = reopened(migration.model(content)["reader"]).read(rows)
    expected = [[0, 1, 0, 1.25, 0, 0, 1, 0.6, 0.8, 0], [0, 0, 1, 2.5, 1, 1, 0, 0, 0, 1]]
    np.testing.assert_allclose(features.x, expected, rtol=1e-6)
    assert not features.unusual
