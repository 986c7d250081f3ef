"""The FixMatch family on values worked out by hand, and the recipes that bear its names."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import problems
from ssljax import hyperparameters, methods, recipes, select
from ssljax.augment import Identity
from ssljax.methods import regularized_match
from ssljax.types import Batch, InputError, pytree

KEY = jax.random.key(0)
END = jnp.array(0.9)

# Row 0 has class 0. Of the two unlabeled rows, only the first has a sure weak view.
WEAK = jnp.log(jnp.array([[0.5, 0.5], [0.02, 0.98], [0.9, 0.1]]))
STRONG = jnp.log(jnp.array([[0.8, 0.2], [0.6, 0.4], [0.3, 0.7]]))


@pytree
class SecondView:
    """A row holds the logits of both its views. The weak view, `Identity`, leaves the first."""

    def __call__(self, key, x):
        return x[::-1]

    def scaled(self, factor):
        return Identity()


def loss_of(method, state, weak=WEAK, strong=STRONG):
    weight = jnp.array([1.0, 0, 0])
    target = weight[:, None] * jnp.array([1.0, 0])
    batch = Batch(jnp.stack([weak, strong], axis=1), target, weight, jnp.arange(3), 1 / 3)
    return method.loss(lambda keys, x: x[:, 0], state, KEY, batch, END)[0]


@pytest.mark.parametrize(
    ("view", "likelihood", "weak_trains", "strong_trains"),
    [("weak", 0.5, True, False), ("strong", 0.8, False, True), ("both", 0.4**0.5, True, True)],
)
def test_match_divides_by_all_the_unlabeled_rows_and_trains_no_view_that_gives_a_target(
    view, likelihood, weak_trains, strong_trains
):
    method = methods.Match(SecondView(), select.Confidence(), labeled_view=view)
    assert loss_of(method, ()) == pytest.approx(-np.log(likelihood) - np.log(0.4) / 2, rel=1e-5)
    weak, strong = jax.grad(loss_of, (2, 3))(method, (), WEAK, STRONG)
    assert weak.any(axis=1).tolist() == [weak_trains, False, False]
    assert strong.any(axis=1).tolist() == [strong_trains, True, False]


def test_mutual_information_is_highest_for_agreeing_views_in_all_classes():
    information = regularized_match.mutual_information
    sure, rows = jnp.array([[1.0, 0], [0, 1], [1, 0]]), jnp.array([True, True, False])
    assert information(sure, sure, rows) == pytest.approx(np.log(2))
    assert information(sure, sure, ~rows) == pytest.approx(0, abs=1e-6)
    assert information(sure, 0 * sure + 0.5, rows) < 1e-6


def test_freematch_s_fairness_term():
    average = jnp.array([[0.6, 0.4], [0.75, 0.25]])
    probs = jnp.array([[0.9, 0.1], [0.3, 0.7], [1, 0]])
    expected = np.log(0.6) / 3 + 2 * np.log(0.4) / 3
    unfairness = regularized_match.unfairness
    assert unfairness(average, probs, jnp.array([1.0, 1, 0])) == pytest.approx(expected)
    assert unfairness(average, probs, jnp.zeros(3)) == 0


PUBLISHED = ("fixmatch", "flexmatch", "freematch", "softmatch")


def images(rows=4000, labels=20):
    y = np.where(np.arange(rows) < labels, np.arange(rows) % 2, -1)
    return problems.problem(np.random.default_rng(0).integers(256, size=(rows, 8, 8), dtype="B"), y)


def test_the_published_names_have_none_of_our_additions_and_share_one_budget():
    problem = images()
    built = {name: problems.learner(problem, name) for name in PUBLISHED}
    assert len({learner.plan for learner in built.values()}) == 1
    settings = {name: hyperparameters.values(learner) for name, learner in built.items()}
    for name, values in settings.items():
        shared = [values[key] for key in ("information", "labeled_view", "weight_decay")]
        assert shared == [0, "weak", 0.05]
        assert values["fairness"] == (0.01 if name == "freematch" else 0)
        assert not values.get("head_start")
    assert (settings["fixmatch"]["threshold"], settings["fixmatch"]["alignment"]) == (0.95, 0)


@pytest.mark.parametrize(
    ("method", "settings"),
    [
        ("fixmatch", {"alignment": 0, "information": 0, "threshold": 0.95, "head_start": 0}),
        ("fixmatch", {"alignment": 1, "prior": "0.7,0.3", "fairness": 0.1, "decay": 0.5}),
        ("auto", {"prior": "0.7,0.3", "fairness": 0.1, "decay": 0.5}),
        ("freematch", {"fairness": 0.1, "decay": 0.5}),
        ("softmatch", {"prior": "0.7,0.3", "decay": 0.5}),
    ],
)
def test_short_names_reach_the_family_s_settings(method, settings):
    learner = problems.learner(images(), method, settings=settings)
    assert settings.items() <= hyperparameters.values(learner).items()


@pytest.mark.parametrize("setting", ["prior", "decay", "fairness_decay", "sharpness"])
def test_fixmatch_refuses_the_settings_of_the_parts_that_are_off(setting):
    with pytest.raises(InputError, match="has no effect"):
        problems.learner(images(), "fixmatch", settings={setting: "0.5"})


def test_no_classifier_s_learner_has_two_settings_of_one_short_name():
    problem = images()
    for name, recipe in recipes.RECIPES.items():
        if "classification" in recipe.tasks:
            names = hyperparameters.values(problems.learner(problem, name))
            assert not [name for name in names if "." in name]
