"""The search over a table's candidates, and what a study makes of held-out labels."""

import jax
import numpy as np
import pytest
from sklearn.datasets import make_moons

from ssljax.data import split
from ssljax.data.dataset import Dataset
from ssljax.job import Job
from ssljax.run import devices, fitting
from ssljax.study import candidates, label_next, trust
from ssljax.types import InputError

X, Y = make_moons(400, noise=0.05, random_state=0)
FIELD = candidates.supervised(trees=5, seed=0) | candidates.semi_supervised(seed=0)


def conduct(count, truth=False, **flags):
    """On the moons, with `count` labels. The others are hidden if `truth`, and else unknown."""
    y, labels = (Y, count) if truth else (np.where(np.arange(400) < count, Y, -1), None)
    job = Job(**{"labels": labels, "settings": {"trees": 5}} | flags)
    with devices.use():
        return job.conduct(job.pose(Dataset(X.astype("f"), y)), own=True, folder=None)


@pytest.mark.parametrize("name", FIELD)
def test_an_exported_candidate_predicts_what_it_did(name):
    x, y = np.round(2 * X).astype("f") / 2, np.where(np.arange(400) < 100, Y, -1)
    with devices.use():
        member = FIELD[name](x, y)  # Rounding gives equal rows of both classes.
        model, variables = member.export()
        exported = jax.nn.softmax(jax.jit(model.predict)(variables, x))
        np.testing.assert_allclose(exported, member.probabilities(x), atol=2e-3)


def test_auto_finds_that_the_moons_help():
    study = conduct(10, truth=True)
    assert study.verdict == "helped"
    assert study.transductive[0] > 0.97 > study.transductive[1]
    assert [r["uses_unlabeled"] for r in study.baseline.records] == [False] * 6


def test_too_few_labels_give_equal_weights_no_verdict_and_no_trust():
    study = conduct(4)
    assert {r["weight"] for r in study.run.records} == {0.1}
    assert (study.verdict, study.verdict.interval) == ("inconclusive", None)
    assert study.trust["labels_missing"] >= 55
    assert not study.run.predictor.trusts(study.logits).any()


def test_without_a_test_set_cross_validation_gives_the_verdict_and_the_trust():
    study = conduct(100)
    assert (study.verdict.rows, study.trust["held_out"]) == (100, 100)
    assert study.run.predictor.trusts(study.logits).mean() > 0.9


@pytest.mark.parametrize(
    ("count", "strict", "seen"),
    [(80, False, [80, 40, 40]), (130, False, [130, 65]), (130, True, [65])],
)
def test_only_the_strict_guarantee_costs_the_final_model_labels(count, strict, seen, monkeypatch):
    fit, counts = fitting.fit, []

    def counting(training, *rest):
        counts.append(int(np.sum(training.problem.data.labels >= 0)))
        return fit(training, *rest)

    monkeypatch.setattr(fitting, "fit", counting)
    flags = {"method": "label_spreading", "settings": {}, "baseline": False}
    basis = conduct(count, strict_trust=strict, **flags).trust
    assert counts == seen
    assert basis["guarantee"] == ("strict" if strict else "approximate")


def test_the_strict_guarantee_needs_enough_labels():
    with pytest.raises(InputError, match="needs 118"):
        conduct(100, strict_trust=True)


def test_the_next_labels_are_uncertain_and_come_from_different_places():
    x = np.repeat([[0, 0], [9, 0], [0, 9], [9, 9]], 10, axis=0) + X[:40] / 10
    problem = split.split(Dataset(x.astype("f"), np.array([0, 1] + [-1] * 38)), seed=0)
    logits = np.repeat([[5, 0], [0.1, 0], [0.2, 0], [5, 0]], 10, axis=0)
    rows = label_next.choose(problem, logits, seed=0)
    assert (rows[:2] // 10).tolist() == [1, 2]
    assert sorted(rows) == list(range(2, 40))


def test_lone_labels_count_as_mistakes_and_balanced_ones_are_thinned():
    y = np.repeat([0, 1, 2, -1], [50, 50, 1, 10])
    problem = split.split(Dataset(np.zeros((111, 1), "f"), y), seed=0)
    logits, classes = trust.calibration_set(problem, np.arange(100), np.eye(3)[y[:100]], seed=0)
    assert (logits.argmax(axis=1) != classes).tolist() == [False] * 100 + [True]

    problem = split.split(Dataset(np.zeros((5000, 1), "f"), np.arange(5000) // 4500), 0, labels=800)
    rows = np.flatnonzero(problem.data.labels >= 0)
    classes = trust.calibration_set(problem, rows, np.zeros((800, 2)), seed=0)[1]
    assert classes.mean() == pytest.approx(0.1, abs=0.03)
