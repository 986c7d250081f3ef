"""The reader decides what an array stands for, and what is to be predicted."""

import flax.linen as nn
import numpy as np
import pytest
from sklearn.datasets import load_digits

import problems
from ssljax import SemiSupervisedClassifier, augment
from ssljax.data import arrays
from ssljax.data.dataset import ReadOptions
from ssljax.types import InputError

RNG = np.random.default_rng(0)
DIGITS = load_digits().images[:20]


@pytest.mark.parametrize(
    ("x", "kind", "augmentation"),
    [
        (DIGITS.astype(np.uint8), "handwriting", augment.Handwriting),
        (1 - DIGITS / 16, "handwriting", augment.Handwriting),
        (np.repeat(DIGITS[..., None], 3, axis=3), "handwriting", augment.Handwriting),
        (RNG.normal(-40, 10, (20, 32, 32)), "signals", augment.ShiftAndNoise),
        (RNG.exponential(size=(20, 16, 100)) ** 3, "signals", augment.ShiftAndNoise),
        (RNG.normal(size=(20, 5)), "vectors", augment.FeatureNoise),
    ],
)
def test_the_kind_picks_the_augmentation(x, kind, augmentation):
    problem = problems.problem(x, np.arange(20) % 2)
    assert problem.kind == kind
    assert type(problems.learner(problem, "pi").method.augment) is augmentation


@pytest.mark.parametrize("shape", [(8, 8, 3), (80, 80, 1)])
def test_photographs_never_get_the_augmentation_of_handwriting(shape):
    problem = problems.problem(RNG.integers(256, size=(6, *shape), dtype=np.uint8), [0, 1] * 3)
    assert problem.kind == "photographs"
    assert not isinstance(problems.learner(problem, "pi").method.augment, augment.Handwriting)


def test_tokens_reach_the_user_s_module_as_they_are():
    class Bag(nn.Module):
        @nn.compact
        def __call__(self, x):
            return nn.Dense(2)(nn.Embed(21, 8)(x).mean(axis=1))

    truth = np.arange(80) % 2
    x = 1 + 2 * RNG.integers(10, size=(80, 6)) + truth[:, None]  # Odd or even: no line parts them.
    options = {"kind": "tokens", "steps": 150, "baseline": False, "max_error": None}
    clf = SemiSupervisedClassifier("pi", model=Bag(), settings={"learning_rate": 0.05}, **options)
    assert clf.fit(x, np.where(np.arange(80) < 30, truth, -1)).score(x, truth) == 1
    with pytest.raises(InputError, match="your own module"):
        clf.set_params(model="mlp").fit(x, truth)


@pytest.mark.parametrize(
    ("y", "task"),
    [
        ([0.5, 1, 2, np.nan] * 15, "regression"),
        (1000 * np.arange(60), "regression"),
        (np.arange(60) % 30, "classification"),
        ([*range(20), *[-1] * 40], "classification"),
        (np.arange(60).astype(str), "classification"),
    ],
)
def test_numbers_with_fractions_or_many_single_values_mean_regression(y, task):
    assert problems.dataset(np.zeros((60, 2)), y).task == task


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (["1.5", "2", "high", ""], {"task": "regression"}, r"y\[2\] is 'high'"),
        ([1.5, 2.5, *[-1] * 8], {}, "mark an unlabeled row with NaN"),
        ([0, 1, 0, 1], {"kind": "photographs"}, "needs x of shape"),
        ([0, 1, 0, 1], {"kind": "tokens"}, "whole numbers"),
    ],
)
def test_what_does_not_fit_the_task_or_the_kind_is_named(y, options, message):
    with pytest.raises(InputError, match=message):
        arrays.read(arrays.Arrays(np.zeros((len(y), 2)), np.array(y)), ReadOptions(**options))
