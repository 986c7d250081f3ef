"""Training the last blocks of tiny random transformers."""

import json
from pathlib import Path

import jax
import numpy as np
import pytest

import ssljax
from ssljax.job import Job
from ssljax.types import InputError

pytestmark = pytest.mark.usefixtures("tiny_hub")
QUICK = {"finetune": 1, "max_error": 0, "baseline": False}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_texts():
    """The class is whether the first two words are the same, which no mean of words shows."""
    rng, words = np.random.default_rng(0), ["red", "blue"]
    pairs = rng.integers(2, size=(120, 2))
    texts = [f"the {words[a]} {words[b]} is in it {row}" for row, (a, b) in enumerate(pairs)]
    truth = (pairs[:, 0] == pairs[:, 1]).astype(int)
    lines = [f"{text},{truth[row] if row < 60 else ''}" for row, text in enumerate(texts)]
    Path("a.csv").write_text("\n".join(["text,label", *lines]))
    return texts, truth


def test_text_is_learned_by_the_last_block_and_only_that_is_saved():
    texts, truth = write_texts()
    settings = {"learning_rate": 0.01, "masking": 0.02}
    job = Job("a.csv", method="fixmatch", steps=200, settings=settings, workdir="run", **QUICK)
    assert ssljax.train(job)["model"] == "pretrained"
    model = ssljax.load("run")
    assert np.mean(model.predict(texts[60:]).astype(int) == truth[60:]) > 0.9
    assert {len(w) for w in jax.tree.leaves(model.variables["params"]["blocks"])} == {1}
    assert "frozen" not in json.loads(Path("run/model/model.json").read_text())["model"]


def test_a_dropped_token_is_deleted_and_padding_changes_nothing():
    write_texts()
    job = Job("a.csv", method="pi", **QUICK)
    prepared = job.prepare(job.load())
    model = prepared.learner.model
    variables = jax.jit(model.init)(jax.random.key(0), prepared.problem.data)
    rows = np.array([[3, 0, 9, 4, 0], [3, 9, 4, 0, 0], [3, 9, 9, 4, 0]], np.int32)
    dropped, short, other = jax.jit(model.predict)(variables, rows)
    np.testing.assert_allclose(dropped, short, atol=1e-5)
    assert abs(other - short).max() > 1e-3


def test_images_are_fine_tuned_with_rand_augment_and_predicted_from_arrays():
    truth = np.arange(40) % 2
    x = np.random.default_rng(0).integers(100, size=(40, 24, 24, 3), dtype=np.uint8)
    x[truth == 0, ..., 0] += 150
    x[truth == 1, ..., 2] += 150
    np.savez("a.npz", x=x, y=truth)
    job = Job("a.npz", **QUICK)
    learner = job.prepare(job.load()).learner
    assert type(learner.method.augment).__name__ == "RandAugment"
    clf = ssljax.SemiSupervisedClassifier(finetune=1, steps=5, baseline=False, max_error=None)
    assert clf.fit(x, np.where(np.arange(40) < 8, truth, -1)).score(x, truth) > 0.9


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"finetune": 99}, "must be from 1 to"),
        ({"encoder": "none"}, "Leave out `model` and `encoder='none'`"),
        ({"method": "vat"}, "tokens do not allow"),
        ({"method": "poisson"}, "predicts with knn"),
        ({"data": "b.csv"}, "also has 'size'"),
    ],
)
def test_what_cannot_be_fine_tuned_is_named(fields, message):
    write_texts()
    lines = Path("a.csv").read_text().splitlines()
    sizes = ["size", *(str(row % 7) for row in range(len(lines) - 1))]
    Path("b.csv").write_text("\n".join(map(",".join, zip(sizes, lines, strict=True))))
    with pytest.raises(InputError, match=message):
        ssljax.train(Job(**{"data": "a.csv"} | QUICK | fields))
