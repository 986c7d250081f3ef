from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import optimize

import problems
from ssljax.data.checks import Why
from ssljax.data.mapped import Mapped
from ssljax.study import folds, label_next, samples, suspects

NOISE = np.random.default_rng(0).normal(size=(1000, 2))


def picked(suggestions, why):
    return suggestions.rows[np.array(suggestions.whys) == why]


def test_the_next_labels_are_unsure_rare_unfamiliar_and_random():
    # Two known classes, two unsure places, a rare class, and a cluster of no known class.
    centers = np.array([[0, 0], [9, 0], [4, 5], [4, -5], [-9, 0], [40, 40]])
    place = np.repeat(range(6), [450, 450, 30, 30, 20, 20])
    y = np.full(1000, -1)
    y[:20], y[450:470], y[960:962] = 0, 1, 2
    logits = np.array([[9, 0, 0], [0, 9, 0], [5, 5, 0], [5, 5, 0], [0, 0, 9], [0, 9, 0]], "f")
    problem = problems.problem(centers[place] + NOISE / 2, y)
    found = label_next.choose(problem, logits[place], seed=0, declined=np.arange(900, 920))

    assert len(set(found.rows) - set(np.flatnonzero(y >= 0)) - set(range(900, 920))) == 50
    assert set(place[picked(found, Why.UNSURE)[:4]]) == {2, 3}
    assert set(place[picked(found, Why.RARE)]) == {4}
    assert place[picked(found, Why.UNFAMILIAR)[0]] == 5
    assert [found.whys[:count].count(Why.RANDOM) for count in (10, 25, 50)] == [2, 5, 10]
    blind = label_next.choose(problem, 0 * logits[place], seed=0, declined=np.arange(900, 920))
    assert picked(blind, Why.RANDOM).tolist() == picked(found, Why.RANDOM).tolist()


def test_a_chosen_label_is_no_evidence_and_does_not_give_its_group_away():
    rows = np.arange(1000)
    problem = problems.problem(NOISE, np.where(rows < 80, rows % 2, -1))
    problem = replace(problem, chosen=(rows >= 40) & (rows < 80), groups=rows % 40)
    drawn = samples.draw(problem, num_folds=5, most=1000, seed=0)
    assert sorted(drawn.held_out) == list(range(40))
    hidden = np.flatnonzero(problem.labeled & ~problem.without_labels(drawn.folds[0]).labeled)
    assert sorted(hidden) == sorted([*drawn.folds[0], *drawn.folds[0] + 40])


def test_each_sample_of_a_large_file_has_a_bounded_number_of_values(monkeypatch):
    monkeypatch.setattr(samples, "_MOST_STREAMED_VALUES", 100)
    problem = problems.problem(NOISE, np.where(np.arange(1000) < 500, np.arange(1000) % 2, -1))
    drawn = samples.draw(replace(problem, x=Mapped(NOISE, (2,))), num_folds=5, most=1000, seed=0)
    assert np.bincount(problem.labeled[drawn.pool]).tolist() == [50, 50]
    assert len(drawn.folds) == 2 and max(map(len, drawn.folds)) <= 50


def test_a_class_whose_labels_are_all_in_one_group_has_one_label():
    problem = problems.problem(NOISE[:9], [0, 0, 0, 1, 1, 2, 3, 3, -1])
    problem = replace(problem, groups=np.array([0, 1, 2, 3, 3, 4, 5, 6, 7]))
    assert np.flatnonzero(folds.lone_labels(problem)).tolist() == [3, 4, 5]
    assert folds.lone_share(problem, problem.labeled) == pytest.approx(2 / 7)
    assert folds.lone_share(problem, np.arange(9) < 5) == pytest.approx(1 / 4)


def suspects_of(x, y, outputs, held_out_rows=(), **options):
    problem = problems.problem(x, y)
    findings = SimpleNamespace(
        problem=problem, outputs=outputs, unseen_outputs=outputs, held_out_rows=held_out_rows
    )
    return suspects.find(findings, seed=0, **options)


@pytest.mark.parametrize("wrong", [[], [3, 10, 50, 77]])
def test_wrong_labels_are_found_though_the_model_has_learned_them(blobs, wrong):
    x, truth = blobs(300)
    y = np.where(np.arange(300) < 90, truth, -1)
    y[wrong] = (y[wrong] + 1) % 3
    y[0] = 3  # The only label of its class.
    found = suspects_of(x, y, np.eye(4)[np.where(y < 0, truth, y)], confirmed=[77])
    assert sorted(found.rows) == wrong[:3]
    assert found.likely.tolist() == truth[found.rows].tolist()
    assert found.doubt.tolist() == sorted(found.doubt, reverse=True)


def test_a_model_that_never_saw_the_labels_is_a_witness_as_it_is_under_strict_trust():
    truth = np.arange(100) % 2  # The features say nothing of it.
    y = np.where(np.arange(100) == 7, 0, truth)
    found = suspects_of(NOISE[:100], y, 9 * np.eye(2)[truth], held_out_rows=np.arange(100))
    assert found.rows.tolist() == [7]


def test_a_value_with_its_decimal_point_astray_is_found():
    y = 20 + 3 * NOISE[:100, 0] + NOISE[100:200, 1] / 4
    given = np.where(np.arange(100) == 7, 10 * y, y)
    found = suspects_of(NOISE[:100], given, np.zeros((100, 1)))
    assert found.rows[found.doubt > 0.2].tolist() == [7]
    assert found.likely[0] == pytest.approx(y[7], abs=2)


def test_the_witnesses_are_weighed_by_the_true_gradient(monkeypatch):
    minimize = optimize.minimize

    def checked(loss, start, **options):
        numeric = optimize.approx_fprime(start, lambda values: loss(values)[0])
        np.testing.assert_allclose(loss(start)[1], numeric, rtol=1e-4)
        return minimize(loss, start, **options)

    monkeypatch.setattr(optimize, "minimize", checked)
    suspects._posterior(NOISE[:90].reshape(2, 30, 3), np.arange(30) % 3)
