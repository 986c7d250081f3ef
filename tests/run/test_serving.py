"""A loaded model, as a server calls it."""

import copy
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import jax
import numpy as np
import pandas as pd
import polars as pl
import pytest

import ssljax
from ssljax.types import InputError


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    age, smoker = rng.integers(20, 80, 600), rng.choice(["yes", "no"], 600)
    weight = np.where(rng.random(600) < 0.1, np.nan, rng.normal(70, 9, 600).round(1))
    return pd.DataFrame({"age": age, "smoker": smoker, "weight": weight})


@pytest.fixture(scope="module")
def runs(frame, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    label = np.where(frame.age + 20 * (frame.smoker == "yes") > 60, "high", "low")
    frame.assign(label=np.where(frame.index < 60, label, "")).to_csv(folder / "t.csv", index=False)
    jobs = {
        "blend": {"settings": {"trees": 5, "folds": 2}},
        "network": {"method": "supervised", "model": "logistic", "steps": 5, "max_error": 0},
    }
    for name, fields in jobs.items():
        ssljax.train(ssljax.Job(data=folder / "t.csv", workdir=folder / name, **fields))
    return folder


@pytest.fixture(scope="module", params=["blend", "network"])
def model(runs, request):
    return ssljax.load(runs / request.param)


def test_no_number_of_rows_compiles_and_none_changes_a_row(model, frame, caplog):
    with jax.log_compiles():
        whole = model.probabilities(frame)
        for count in (1, 2, 17, 256, 257):
            np.testing.assert_array_equal(model.probabilities(frame.tail(count)), whole[-count:])
        assert model.trusted(frame.head(3)).shape == (3,)
        assert "Compiling" not in caplog.text
        jax.jit(lambda x: x + 1)(np.zeros(3))
        assert "Compiling" in caplog.text


def test_every_form_of_rows_gives_the_same_answer(model, frame, runs):
    expected, records = model.probabilities(runs / "t.csv")[:40], frame.head(40).to_dict("records")
    typed = [r | {"smoker": f" {r['smoker'].upper()}", "age": str(r["age"])} for r in records]
    for rows in (frame.head(40), frame.head(40).convert_dtypes(), pl.DataFrame(records), typed):
        np.testing.assert_array_equal(model.probabilities(rows), expected)
    for row in (records[0], frame.iloc[0]):
        np.testing.assert_array_equal(model.probabilities(row), expected[:1])


def test_an_empty_batch_and_fields_that_the_model_does_not_use_are_no_error(model, frame):
    for empty in ([], frame.head(0)):
        assert model.predict(empty).shape == model.trusted(empty).shape == (0,)
        assert model.probabilities(empty).shape == (0, 2)
    rows, expected = frame.head(2).assign(tags=[["a"], {}]), model.probabilities(frame.head(2))
    for form in (rows, rows.to_dict("records")):
        np.testing.assert_array_equal(model.probabilities(form), expected)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("my card is lost " * 50, "put it in a list"),
        (None, "a list of dictionaries"),
        ({"agee": 3, "smoker": "no", "weight": 1}, "no column 'age'. It has 'agee'"),
    ],
    ids=["text", "none", "misspelled"],
)
def test_a_bad_request_is_refused_in_words(runs, rows, message):
    with pytest.raises(InputError, match=message):
        ssljax.load(runs / "blend").predict(rows)


def test_threads_and_copies_predict_alike(model, frame):
    records, expected = frame.head(20).to_dict("records"), model.probabilities(frame.head(20))
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(
            np.vstack([*pool.map(model.probabilities, records)]), expected
        )
    for other in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        np.testing.assert_array_equal(other.probabilities(records), expected)


def test_predict_imports_nothing_that_only_training_needs(runs, tmp_path):
    flags = [
        f"--workdir={runs / 'blend'}",
        f"--data={runs / 't.csv'}",
        f"--output={tmp_path / 'p'}",
    ]
    code = f"import sys, ssljax.cli; assert not ssljax.cli.main({['predict', *flags]}); "
    command = [sys.executable, "-c", code + "print(*sys.modules)"]
    loaded = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())
    assert "polars" in loaded
    assert not loaded & {"sklearn", "scipy", "matplotlib", "orbax", "optax", "pandas"}
