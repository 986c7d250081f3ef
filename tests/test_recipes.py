import numpy as np
import pytest

import problems
from ssljax import hyperparameters
from ssljax.learners import Plan
from ssljax.types import InputError

IMAGES = problems.problem(np.zeros((6000, 8, 8), np.uint8), np.arange(6000) % 10)
VECTORS = problems.problem(np.zeros((20, 4), np.float32), np.arange(20) % 2)


@pytest.mark.parametrize(("method", "w_max"), [("pi", 30), ("temporal_ensembling", 50)])
def test_the_paper_preset_has_the_paper_s_settings(method, w_max):
    learner = problems.learner(IMAGES, method, preset="paper")
    expected = {"w_max": w_max, "learning_rate": 1e-3, "weight_decay": 0, "schedule": "ramps"}
    expected |= {"max_shift": 2, "noise": 0.15, "dropout": 0.5}
    assert expected.items() <= hyperparameters.values(learner).items()
    assert learner.plan == Plan(1, round_steps=300 * 60, labeled_batch=0, unlabeled_batch=100)
    assert learner.model.name == "paper_cnn"


@pytest.mark.parametrize(("labeled_share", "labeled_batch"), [(0.01, 17), (0.5, 40), (0.999, 64)])
def test_a_baseline_only_loses_the_unlabeled_rows(labeled_share, labeled_batch):
    learner = problems.learner(IMAGES, "pi", settings={"labeled_batch": 16, "unlabeled_batch": 48})
    expected = hyperparameters.values(learner) | {
        "labeled_batch": labeled_batch,
        "unlabeled_batch": 0,
    }
    assert hyperparameters.values(learner.baseline(labeled_share)) == expected


def test_pi_without_augmentation_still_has_a_source_of_noise():
    assert problems.learner(IMAGES, "pi", "cnn", augment="none").model.dropout > 0


def test_the_mlp_has_dropout_unless_its_images_are_warped():
    choices = ({}, {"augment": "none"}, {"preset": "paper"})
    assert [problems.learner(IMAGES, "pi", "mlp", **c).model.dropout for c in choices] == [
        0,
        0.5,
        0.5,
    ]


def test_a_linear_model_gets_no_warped_images():
    assert "elastic" in hyperparameters.values(problems.learner(IMAGES, "self_training", "mlp"))
    assert "elastic" not in hyperparameters.values(
        problems.learner(IMAGES, "self_training", "logistic")
    )


def test_settings_reach_every_depth_and_steps_are_shared_among_rounds():
    settings = {"purity": "0.93", "agree": "False", "rounds": "4", "dropout": "0.1"}
    learner = problems.learner(IMAGES, "gmm_self_training", steps=200, settings=settings)
    gmm, agree = learner.selector.selectors
    assert (gmm.purity, agree.agree, learner.model.dropout) == (0.93, False, 0.1)
    assert (learner.plan.rounds, learner.plan.round_steps) == (4, 50)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"method": "Pi"}, "Did you mean 'pi'"),
        ({"model": "cnn"}, "needs images"),
        ({"method": "pi", "model": "knn"}, "no gradients"),
        ({"augment": "photo"}, "needs images"),
        ({"steps": 0}, "at least 1"),
        ({"settings": {"learningrate": 1}}, "Did you mean 'learning_rate'"),
        ({"settings": {"purity": 0.9}}, "setting of this method"),
        ({"settings": {"dropout": 1}}, "from 0 to 0.99"),
        ({"settings": {"w_max": "nan"}}, "must be a number"),
        ({"settings": {"labeled_batch": 1.5}}, "whole number"),
        ({"settings": {"schedule": "steps"}}, "constant, cosine"),
        ({"settings": {"labeled_batch": 0, "unlabeled_batch": 0}}, "empty"),
    ],
)
def test_a_bad_choice_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        problems.learner(VECTORS, **arguments)
