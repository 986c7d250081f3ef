"""What a study makes of held-out labels."""

import numpy as np
import pytest
from sklearn.datasets import make_moons

import problems
from ssljax import training
from ssljax.job import Job
from ssljax.run.trainer import LearnerTrainer
from ssljax.study import thresholds
from ssljax.types import InputError

X, Y = make_moons(400, noise=0.05, random_state=0)


def evaluate(count, truth=False, **flags):
    """On the moons, with `count` labels. The others are hidden if `truth`, and else unknown."""
    y, labels = (Y, count) if truth else (np.where(np.arange(400) < count, Y, -1), None)
    job = Job(**{"labels": labels, "max_error": 0.05, "settings": {"trees": 5}} | flags)
    return training.evaluate(job, problems.dataset(X.astype("f"), y))


def test_auto_finds_that_the_moons_help():
    study = evaluate(10, truth=True)
    assert study.verdict == "helped"
    ours, alone = study.metrics(study.hidden)
    assert ours["accuracy"] > 0.99 > alone["accuracy"]
    assert {r["uses_unlabeled"] for r in study.baseline.history.records} == {False}


@pytest.mark.parametrize(("lone", "expected"), [(0, []), (10, ["10 classes", "about 25%"])])
def test_a_held_out_score_that_leaves_out_many_classes_is_called_too_high(lone, expected):
    y = np.concatenate([Y[:30], 2 + np.arange(lone), np.full(370 - lone, -1)])
    job = Job(max_error=0, settings={"trees": 2, "folds": 2})
    found = training.evaluate(job, problems.dataset(X.astype("f"), y)).warnings
    said = "".join(line for line in found if "too high" in line)
    assert bool(said) == bool(expected) and all(part in said for part in expected)


def test_too_few_labels_give_no_verdict_and_no_trust():
    study = evaluate(4)
    assert (study.verdict, study.verdict.interval) == ("inconclusive", None)
    assert study.trust_basis["labels_missing"] >= 55
    assert not study.predictor.trusted(X).any()


def test_without_a_test_set_cross_validation_gives_the_verdict_and_the_trust():
    study = evaluate(100)
    assert (study.verdict.rows, study.trust_basis["held_out"]) == (100, 100)
    assert study.predictor.trusted(X).mean() > 0.9


@pytest.mark.parametrize(
    ("count", "strict", "seen"),
    [(80, False, [80, 40, 40]), (130, False, [130, 65]), (130, True, [65])],
)
def test_only_the_strict_guarantee_costs_the_final_model_labels(count, strict, seen, monkeypatch):
    fit, counts = LearnerTrainer.fit, []

    def counting(trainer, problem, *rest):
        counts.append(int(problem.labeled.sum()))
        return fit(trainer, problem, *rest)

    monkeypatch.setattr(LearnerTrainer, "fit", counting)
    flags = {"method": "label_spreading", "settings": {}, "baseline": False}
    basis = evaluate(count, strict_trust=strict, **flags).trust_basis
    assert counts == seen
    assert basis["guarantee"] == ("strict" if strict else "approximate")


def test_the_strict_guarantee_needs_enough_labels():
    with pytest.raises(InputError, match="needs 118"):
        evaluate(100, strict_trust=True)


@pytest.mark.parametrize(("unseen", "trusted"), [(0, True), (4, False)])
def test_the_only_label_of_a_class_counts_as_a_mistake(unseen, trusted):
    logits = 3 * np.eye(2)[Y]
    sample = thresholds.Sample(logits[:100], Y[:100], np.ones(100), unseen, logits, pool_weight=1)
    assert (thresholds.find(sample, max_error=0.05, floor=0, seed=0) < 3).all() == trusted


def test_a_rare_class_that_the_rule_favors_cannot_hide_behind_the_common_one():
    # Three in ten rows get the rare class, and an eighth of those wrongly: 3.75% of all.
    predicted = (np.arange(4000) % 10 < 3).astype(int)
    y = np.where(np.arange(4000) // 10 % 8 == 0, 0, predicted)
    logits = 3 * np.eye(2)[predicted]
    sample = thresholds.Sample(logits, y, np.ones(4000), 0, logits, pool_weight=1)
    assert (thresholds.find(sample, max_error=0.05, floor=0, seed=0) < 3).tolist() == [True, False]
