"""Rows that stay in their file give the results of the same rows in memory."""

import contextlib
from dataclasses import replace
from unittest import mock

import hypothesis
import jax
import numpy as np
import pytest
from hypothesis import strategies as st

import problems
import ssljax
from ssljax.data import arrays, groups, mapped, sources
from ssljax.data.mapped import Mapped
from ssljax.encoders.pretrained import gathering
from ssljax.job import Job
from ssljax.numerics import blocks, embedding
from ssljax.numerics.streamed import Streamed
from ssljax.run import loop
from ssljax.study import coverage
from ssljax.types import InputError

ROWS = 6000


@contextlib.contextmanager
def little_memory():
    """Over 5,000 of these rows count as large, and to read all of such rows at once is a fault."""
    with (
        mock.patch.multiple(mapped, LARGEST_COPY=240_000, CHUNK_VALUES=5000),
        mock.patch.object(groups, "_SAMPLE_VALUES", 6000),
        mock.patch.object(Mapped, "__array__", side_effect=AssertionError("It read all the rows")),
    ):
        yield


@pytest.fixture(scope="module")
def path(tmp_path_factory, blobs):
    """In float64, so that each row is converted as it is read. Twenty rows have a copy."""
    (x, y), folder = blobs(ROWS), tmp_path_factory.mktemp("mapped")
    x[-20:], y[-20:] = x[:20], y[:20]
    np.save(folder / "X_train.npy", x.astype(np.float64))
    np.save(folder / "y_train.npy", y)
    return folder / "X_train.npy"


SUBSETS = st.slices(300) | st.integers(0, 9).map(
    lambda seed: np.random.default_rng(seed).random(300) < seed / 8
)


@hypothesis.settings(max_examples=40)
@hypothesis.given(SUBSETS, st.slices(300))
def test_subsets_are_those_of_the_array_and_large_ones_stay_in_the_file(path, first, second):
    with mock.patch.object(mapped, "LARGEST_COPY", 6000):
        x = mapped.if_large(np.load(path, mmap_mode="r")[:300]).reshape(300, 2, -1)
        subset = x[first][second]
    expected = np.load(path)[:300].reshape(300, 2, 3)[first][second]
    np.testing.assert_array_equal(np.asarray(subset), expected, strict=True)
    assert isinstance(subset, Mapped) == (expected.nbytes > 6000)


def test_the_host_finds_the_same_units_and_groups(path):
    usual = problems.problem(
        np.load(path), np.load(path.with_name("y_train.npy")), labels=30, unlabeled=5900
    )
    with little_memory():
        job = Job(path, labels=30, unlabeled=5900)
        large = job.split(job.load())
    assert isinstance(large.x, Mapped)
    assert groups.count(large.groups) < len(large.x) - 10
    np.testing.assert_array_equal(large.groups, usual.groups)
    np.testing.assert_allclose(large.units.scale, usual.units.scale, 1e-6)


def test_a_pass_reads_each_row_of_the_host_once():
    x = Streamed(np.arange(1, 12), lambda rows: rows.astype("f"), (11,))
    doubled, total = jax.jit(
        lambda: blocks.scan_rows(lambda r, counts: (2 * r, r @ counts), x, 4)
    )()
    assert (doubled.tolist(), total) == (list(range(2, 24, 2)), 66)


@pytest.mark.parametrize(
    "choices",
    [
        {"method": "pi", "model": "logistic", "steps": 100},
        {"method": "em", "steps": 8},
    ],
    ids=lambda choices: choices["method"],
)
def test_a_streamed_run_resumes_and_ends_as_one_in_memory(path, tmp_path, choices, monkeypatch):
    monkeypatch.setattr(blocks, "_BLOCK_ELEMENTS", 2**14)
    job = Job(path, labels=30, baseline=False, workdir=tmp_path / "streamed", **choices)
    ssljax.train(replace(job, workdir=tmp_path / "memory"))

    def fail_at_step_4(record):
        if record["step"] == 4:
            raise RuntimeError("killed")

    with little_memory():
        with mock.patch.object(loop, "CHECKPOINT_SECONDS", 0), pytest.raises(RuntimeError):
            ssljax.train(replace(job, on_record=fail_at_step_4))
        assert ssljax.train(job)["resumed_from_step"] in (2, 3)
        outputs = ssljax.load(job.workdir).outputs(path)
    np.testing.assert_array_equal(outputs, ssljax.load(tmp_path / "memory").outputs(path))
    for name in ("metrics.jsonl", "predictions.csv", "label_next.csv"):
        assert (tmp_path / "streamed" / name).read_text() == (
            tmp_path / "memory" / name
        ).read_text()


def test_auto_learns_from_a_sample_of_a_large_file_and_predicts_for_all(path, tmp_path):
    settings = {"pool": 200, "folds": 2, "trees": 2}
    with little_memory(), mock.patch.object(coverage, "_MOST_UNLABELED", 500):
        result = ssljax.train(Job(path, labels=90, settings=settings, workdir=tmp_path))
    assert (result["model"], result["config"]["unlabeled"]) == ("blend", ROWS - 90)
    assert result["transductive_accuracy"] > 0.99
    assert len((tmp_path / "predictions.csv").read_text().splitlines()) == ROWS + 1


def test_the_edges_of_many_streamed_images_are_those_of_the_array(monkeypatch):
    monkeypatch.setattr(embedding, "_MOST_KEPT", 10)
    problem = problems.problem(np.random.default_rng(0).random((20, 6, 6), "f"), np.arange(20) % 2)
    streamed = replace(problem.data, x=Streamed(problem.x, np.asarray, problem.x.shape))
    fit = jax.jit(embedding.Embedding(dims=2, edges=True).fit)
    np.testing.assert_allclose(fit(streamed)[0], fit(problem.data)[0], atol=1e-5)


def test_a_change_of_one_value_changes_the_checksum(path):
    x, y = np.load(path, mmap_mode="c"), np.arange(ROWS) % 3
    with little_memory():
        problem = problems.problem(x, y)
        before = problem.checksum()
        x[200, 3] += 1e-3
        assert problem.checksum() != before


def test_what_cannot_stream_is_refused_with_a_number_of_rows_that_can(path):
    with little_memory():
        job = Job(path, labels=30, method="co_training")
        with pytest.raises(InputError, match="Give `unlabeled=4970`"):
            job.prepare(job.load())
        replace(job, unlabeled=4970).prepare(job.load())


def test_a_gap_in_a_large_file_is_named(path):
    x = np.load(path, mmap_mode="c")
    x[2500, 4] = np.nan
    with little_memory(), pytest.raises(InputError, match=r"x\[2500, 4\] is NaN"):
        arrays.checked_features(x, "x")


def test_an_npy_file_without_labels_or_an_end_is_refused(path, tmp_path):
    (tmp_path / "rows.npy").write_bytes(path.read_bytes())
    with pytest.raises(InputError, match=r"Save them as .*rows_y\.npy"):
        sources.read(str(tmp_path / "rows.npy"))
    (tmp_path / "cut.npy").write_bytes(path.read_bytes()[:-8])
    with pytest.raises(InputError, match="not a complete"):
        sources.read(str(tmp_path / "cut.npy"))


def test_many_embeddings_are_gathered_in_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr(gathering.cache, "folder", lambda: tmp_path)
    vectors = np.random.default_rng(0).random((200, 160), "f")
    with little_memory():
        gathered = gathering.Gathered([bytes([row % 200]) for row in range(400)])
        for key, vector in enumerate(vectors):
            gathered.fill(bytes([key]), (vector, ""))
        x = gathering.side_by_side([mapped.if_large(gathered.x), np.ones((400, 1), "f")])
    assert isinstance(x, Mapped)
    np.testing.assert_array_equal(x, np.c_[np.tile(vectors, (2, 1)), np.ones(400)])
    assert not list(tmp_path.iterdir())
