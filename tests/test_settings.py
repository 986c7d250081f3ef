"""Settings by short and full name, and choices that would have no effect."""

import numpy as np
import optax
import pytest

import problems
from ssljax import hyperparameters, methods, recipes, select
from ssljax.augment import Augment
from ssljax.job import Job
from ssljax.types import InputError, pytree, traced

VECTORS = problems.problem(np.eye(20, 4, dtype="f"), np.arange(20) % 3 - 1)
IMAGES = problems.problem(np.zeros((20, 8, 8), np.uint8), np.arange(20) % 3 - 1)


@pytree
class Clashing(methods.Method):
    augment: Augment
    dropout: float = traced(0.1)
    decay: float = traced(0.5)


@pytest.fixture(autouse=True)
def clashing(monkeypatch):
    def build(c):
        return recipes.networks.gradient(c, Clashing(c.augment), 4, 4)

    monkeypatch.setitem(recipes.RECIPES, "clashing", recipes.Recipe("Has a dropout.", build))


def test_a_full_name_changes_one_part_and_a_user_s_default_stays():
    learner = problems.learner(VECTORS, "clashing", settings={"method.dropout": 0.2})
    assert (learner.method.dropout, learner.model.dropout, learner.method.decay) == (0.2, 0.5, 0.5)
    expected = {"method.dropout": 0.2, "model.dropout": 0.5, "decay": 0.5}
    assert expected.items() <= hyperparameters.values(learner).items()


def test_an_ambiguous_name_lists_the_full_ones():
    with pytest.raises(InputError, match=r"ambiguous. Write model\.dropout or method\.dropout"):
        problems.learner(VECTORS, "clashing", settings={"dropout": 0.2})


def test_two_selectors_of_a_chain_are_told_apart_by_their_class():
    @pytree
    class Holder:
        selector: select.Selector

    holder = Holder(select.chain(select.GMM(), select.Confidence()))
    changed = hyperparameters.override(holder, {"selector.gmm.threshold": 0.5})
    assert [s.threshold for s in changed.selector.selectors] == [0.5, 0.95]
    with pytest.raises(InputError, match="ambiguous"):
        hyperparameters.override(holder, {"selector.threshold": 0.5})


@pytest.mark.parametrize("problem", [VECTORS, IMAGES], ids=["vectors", "images"])
def test_every_short_name_of_a_built_in_method_is_unambiguous(problem):
    for name, recipe in recipes.RECIPES.items():
        if name != "clashing" and "classification" in recipe.tasks:
            assert not [
                n for n in hyperparameters.values(problems.learner(problem, name)) if "." in n
            ]


@pytest.mark.parametrize(
    ("problem", "fields", "message"),
    [
        (VECTORS, {"steps": 5}, "`steps` has no effect on the blend"),
        (VECTORS, {"method": "poisson", "steps": 5}, "`steps` has no effect"),
        (VECTORS, {"method": "em", "preset": "paper"}, "`preset` has no effect"),
        (VECTORS, {"method": "em", "optimizer": optax.sgd(0.1)}, "`optimizer` has no effect"),
        (IMAGES, {"method": "poisson", "augment": "photo"}, "`augment` has no effect"),
        (VECTORS, {"optimizer": optax.sgd(0.1), "settings": {"learning_rate": 1}}, "no effect"),
        (VECTORS, {"method": "poisson", "settings": {"edges": True}}, "edges needs images"),
        (VECTORS, {"method": "self_training", "settings": {"feature_dims": 2}}, "no effect"),
        (VECTORS, {"method": "pi", "settings": {"w_max": 1, "method.w_max": 2}}, "two names"),
    ],
)
def test_a_choice_without_effect_is_refused(problem, fields, message):
    with pytest.raises(InputError, match=message):
        Job(**fields).trainer(problem)


def test_only_the_settings_that_are_used_are_listed():
    learner = problems.learner(VECTORS, "pi", optimizer=optax.sgd(0.1))
    assert {"learning_rate", "weight_decay", "schedule"}.isdisjoint(hyperparameters.values(learner))


def test_the_steps_of_em_are_its_iterations():
    assert [problems.learner(VECTORS, "em", steps=n).plan.rounds for n in (3, 50)] == [3, 50]


def test_a_job_takes_paths_and_one_column_s_name(tmp_path):
    job = Job(data=tmp_path / "a.csv", category_columns="city")
    assert (job.data, job.category_columns) == (str(tmp_path / "a.csv"), ("city",))
    with pytest.raises(InputError, match="is a share"):
        Job(max_error="5%")


def test_a_recipe_that_builds_no_learner_is_named(monkeypatch):
    recipe = recipes.Recipe("Forgets the learner.", lambda c: Clashing(c.augment))
    monkeypatch.setitem(recipes.RECIPES, "clashing", recipe)
    with pytest.raises(InputError, match="built a Clashing, and no learner"):
        problems.learner(VECTORS, "clashing")
