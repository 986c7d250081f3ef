"""Whole trainings of a network."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import problems
from ssljax import augment, hyperparameters, learners, methods, models
from ssljax.data import split
from ssljax.job import Job
from ssljax.run import devices, loop
from ssljax.run.trainer import LearnerTrainer
from ssljax.types import Batch, pytree

FAST = {"learning_rate": 0.1}


@pytree
class Echo(methods.Method):
    """Reports the batch that it is given."""

    def loss(self, forward, state, key, batch, progress):
        return jnp.zeros(()), ((), {"labels": batch.labels, "share": batch.labeled_share})


def test_a_head_start_teaches_the_graph_s_classes_to_ever_fewer_rows():
    x = np.array([[0], [1], [2.5], [20], [21], [22.5], [90], [91]], np.float32)
    data = problems.problem(x, np.array([0, -1, -1, 1, -1, -1, -1, -1])).data
    network = learners.Gradient(models.MODELS["logistic"], Echo(), round_steps=10)
    teacher = learners.Poisson(models.NearestNeighbors(), graph_neighbors=1)
    learner = learners.HeadStart(network, teacher, head_start=0.2)
    state = jax.jit(learner.init)(jax.random.key(0), data)
    rows = jnp.array([7, 5, 2, 0])
    batch = Batch(x[rows], data.given.target[rows], data.given.weight[rows], rows, 0.25)
    seen = [jax.jit(learner.step)(replace(state, step=n), batch)[1] for n in range(3)]
    labels = [[-1, 1, 0, 0], [-1, 1, -1, 0], [-1, -1, -1, 0]]
    assert [figures["labels"].tolist() for figures in seen] == labels
    assert [figures["share"] for figures in seen] == [0.75, 0.5, 0.25]
    assert learner.baseline(0.25) == network.baseline(0.25)


@pytest.mark.parametrize(("labels", "expected"), [(100, True), (110, False)])
def test_fixmatch_gets_a_head_start_up_to_ten_labels_a_class(labels, expected):
    data = split.split(Job().load(), seed=0, labels=labels)
    assert ("head_start" in hyperparameters.values(problems.learner(data))) == expected


@pytest.mark.parametrize(
    ("rows", "labels", "augmentation", "steps"),
    [
        (2000, 600, "default", 1500),
        (40_000, 600, "default", 22_000),
        (40_000, 100, "default", 11_000),
        (40_000, 600, "photo", 16_500),
    ],
)
def test_fixmatch_s_length_is_the_documented_one(rows, labels, augmentation, steps):
    y = np.where(np.arange(rows) < labels, np.arange(rows) % 10, -1)
    data = problems.problem(np.zeros((rows, 8, 8), np.uint8), y)
    assert problems.learner(data, augment=augmentation).plan.round_steps == steps


def test_a_teacher_with_batch_normalization_is_near_its_student_and_has_its_own_statistics():
    problem = split.split(Job().load(), seed=0, labels=100, unlabeled=100)
    method = methods.MeanTeacher(augment.Identity(), decay=0.8)
    learner = learners.Gradient(models.MODELS["cnn"], method, 60, 16, 16, 3e-3)
    with devices.use():
        state = loop.train(learner, problem, seed=0)[0]
        variables, (teacher, _) = devices.to_host((state.variables, state.method))
    jax.tree.map(np.testing.assert_array_equal, variables["params"], teacher)
    x = problem.units(problem.x)
    measured = jax.jit(learner.model.calibrate)(variables, x)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-3), variables, measured)
    predicted = jax.jit(learner.model.predict)(variables, x).argmax(axis=1)
    assert np.mean(predicted == problem.truth) > 0.85


def fit(dataset, method):
    problem = split.split(dataset, seed=0, labels=12)
    learner = problems.learner(problem, method, "logistic", steps=80, settings=FAST)
    return LearnerTrainer(learner, seed=0).fit(problem)


def test_the_test_set_picks_nothing_and_co_training_keeps_the_user_s_classes(blobs):
    (x, y), classes = blobs(60), np.array([3, 7, 20])
    right, wrong = (
        fit(problems.dataset(x, classes[y], x, classes[y - n]), "co_training") for n in (0, 1)
    )
    jax.tree.map(np.testing.assert_array_equal, *(f.variables for f in (right, wrong)))
    assert right.history.records[-1]["test_accuracy"] == 1
    assert wrong.history.records[-1]["test_accuracy"] == 0
    np.testing.assert_array_equal(right.predict(x), classes[y])


def test_a_user_s_64_bit_mode_changes_nothing(blobs):
    dataset = problems.dataset(*blobs(60))
    usual = fit(dataset, "fixmatch").outputs(dataset.x)
    with jax.enable_x64(True):
        np.testing.assert_array_equal(fit(dataset, "fixmatch").outputs(dataset.x), usual)
