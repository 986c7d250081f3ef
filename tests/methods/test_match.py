"""The FixMatch family on values worked out by hand, and the recipes that bear its names."""

from functools import partial
from types import SimpleNamespace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import problems
from ssljax import hyperparameters, methods, recipes, select
from ssljax.augment import Identity
from ssljax.methods import mixmatch, regularized_match, simmatch
from ssljax.types import Batch, InputError, Selection, pytree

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


def batch_of(x, weight=(1.0, 0, 0)):
    weight = jnp.array(weight)
    return Batch(x, weight[:, None] * jnp.array([1.0, 0]), weight, jnp.arange(3), weight.mean())


@partial(jax.jit, static_argnames="weight")
def loss_of(method, state, weak=WEAK, strong=STRONG, weight=(1.0, 0, 0)):
    batch = batch_of(jnp.stack([weak, strong], axis=1), weight)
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


def test_defixmatch_subtracts_the_labeled_rows_loss_to_their_own_guess_but_not_in_a_baseline():
    method, weak = methods.DeFixMatch(SecondView(), select.Confidence()), WEAK.at[0].set(WEAK[1])
    supervised, matched, bias = -np.log(0.02 * 0.8) / 2, -np.log(0.4) / 2, -np.log(0.2)
    assert loss_of(method, (), weak) == pytest.approx(supervised + (matched - bias) / 2, rel=1e-5)
    alone = -np.log(0.02 * 0.02 * 0.9 * 0.8 * 0.6 * 0.3) / 6
    assert loss_of(method, (), weak, weight=(1.0, 1, 1)) == pytest.approx(alone, rel=1e-5)


def test_debiaspl_lowers_the_favored_class_in_the_weak_view_and_raises_it_in_the_strong():
    # The odds of class 1 are doubled in the weak view, to 98, and halved in the strong, to 1/3.
    selector = select.Aligned(select.Confidence(0.985), (1, 1), alignment=0.5, decay=1.0)
    state = jnp.array([0.5, 0.5]), jnp.array([0.8, 0.2]), ()
    loss = loss_of(methods.DebiasPL(SecondView(), selector), state)
    assert loss == pytest.approx(-np.log(0.5) - np.log(0.25) / 2, rel=1e-5)


@pytest.mark.parametrize(
    ("adjustment", "expected"),
    [
        (0.0, -np.log(0.5) - np.log(0.4) / 2),
        # The odds of class 1 are divided by 4 in every view. Its sure row falls to 0.92 and is
        # dropped, and the other row rises to 0.97 for class 0, whose strong view then has 12/19.
        (1.0, -np.log(0.8) - np.log(12 / 19) / 2),
    ],
)
def test_logit_adjustment_adds_the_labels_shares_to_both_views(adjustment, expected):
    method = methods.LogitAdjusted(methods.Match(SecondView(), select.Confidence()), adjustment)
    network = SimpleNamespace(forward=lambda variables, keys, x: (x[:, 0], None))
    forward, labels = methods.Forward(network, {}), jnp.array([0, 0, 0, 0, 1, -1, -1])
    data = SimpleNamespace(x=labels, labels=labels, given=Selection.of(labels, 2), num_classes=2)
    batch = batch_of(jnp.stack([WEAK, STRONG], axis=1))
    loss, _ = method.loss(forward, method.init(KEY, forward, data), KEY, batch, END)
    assert loss == pytest.approx(expected, rel=1e-5)


def test_mixup_blends_rows_and_targets_alike_and_keeps_the_most_of_each():
    x, target = jax.jit(mixmatch.mixup)(KEY, 4.0, 3 * jnp.eye(8), jnp.eye(8))
    np.testing.assert_allclose(x, 3 * target, rtol=1e-6)
    np.testing.assert_allclose([target.sum(axis=0), target.sum(axis=1)], 1, rtol=1e-6)
    assert 0.5 <= target.diagonal().min() < 1


def test_mixmatch_sharpens_the_mean_of_two_views_and_ramps_the_squared_error(monkeypatch):
    monkeypatch.setattr(mixmatch, "mixup", lambda key, alpha, x, target: (x, target))
    first = jnp.array([0.5, 0.8, 0.9, 0.6, 0.5, 0.5])  # The guesses are 0.9 and 0.5.
    logits, method = jnp.log(jnp.stack([first, 1 - first], axis=1)), methods.MixMatch(Identity())
    loss = jax.jit(lambda: method.loss(lambda keys, x: logits, (), KEY, batch_of(WEAK), 0.1)[0])()
    assert loss == pytest.approx(-np.log(0.4) / 2 + 75 / 4 * 0.3**2 / 4, rel=1e-5)


def test_simmatch_smooths_classes_by_similarities_and_weighs_similarities_by_classes(monkeypatch):
    """A row's embedding is its logits, so with this bank its similarities are its probabilities."""
    monkeypatch.setattr(simmatch, "Projection", lambda: SimpleNamespace(apply=lambda _, x: x))
    forward = SimpleNamespace(with_hidden=lambda keys, x: (x[:, 0], x[:, 0]), companion=None)
    method = methods.SimMatch(SecondView(), select.Confidence(0.85), temperature=1.0, decay=1.0)
    # The bank's first row has class 1, and its second class 0.
    state = (), jnp.array([0.5, 0.5]), (jnp.array([7, 0]), jnp.eye(2)[::-1], jnp.eye(2))
    batch = batch_of(jnp.stack([WEAK, STRONG], axis=1))
    loss, (state, _) = jax.jit(lambda: method.loss(forward, state, KEY, batch, END))()
    # The targets are (0.116, 0.884) and (0.82, 0.18), which is dropped. Those of the bank are even.
    matched = -(0.116 * np.log(0.6) + 0.884 * np.log(0.4)) / 2
    unlike = -np.log(0.6 * 0.4 * 0.3 * 0.7) / 4
    assert loss == pytest.approx(-np.log(0.5) + matched + unlike, rel=1e-5)
    moved = np.array([0, 0.7]) + 0.3 * np.log(0.5)
    np.testing.assert_allclose(state[2][2], [[1, 0], moved / np.hypot(*moved)], rtol=1e-5)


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
    ("method", "published"),
    [
        ("mixmatch", {"unlabeled_batch": 64, "w_max": 75, "temperature": 0.5, "mixup_alpha": 0.5}),
        ("uda", {"unlabeled_batch": 448, "threshold": 0.8, "temperature": 0.4}),
        ("adamatch", {"unlabeled_batch": 448, "threshold": 0.95, "decay": 0.999}),
        ("dash", {"total_steps": 2**20, "warm_up": 2**-9, "shrink": 1.27, "floor": 0.05}),
        ("defixmatch", {"unlabeled_batch": 448, "threshold": 0.95, "match_weight": 0.5}),
        ("simmatch", {"threshold": 0.95, "temperature": 0.1, "smoothing": 0.1, "bank_size": 20}),
        ("debiaspl", {"unlabeled_batch": 128, "alignment": 0.4, "logit_adjustment": 0}),
        ("adsh", {"unlabeled_batch": 128, "round_steps": 2**18, "threshold": 0.95}),
        ("crest", {"unlabeled_batch": 128, "round_steps": 2**16, "rounds": 6, "power": 1 / 3}),
        ("darp", {"total_steps": 2**18, "warm_up": 200 / 256, "slack": 2}),
    ],
)
def test_the_usb_preset_has_usb_s_settings(method, published):
    values = hyperparameters.values(problems.learner(images(), method, preset="usb"))
    assert (published | {"labeled_batch": 64}).items() <= values.items()


def test_a_selector_s_schedule_follows_the_length_of_the_run():
    assert problems.learner(images(), "dash", steps=700).method.selector.total_steps == 700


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
