"""What every recipe must do. All the problems have one shape, so that a learner compiles once."""

import contextlib
from dataclasses import replace

import jax
import numpy as np
import pytest

import problems
from ssljax import hyperparameters, learners, models, recipes
from ssljax.compare import store
from ssljax.run import batches, devices, loop, programs
from ssljax.run.checkpoints import Checkpoints
from ssljax.run.predictor import Predictor
from ssljax.run.trainer import LearnerTrainer

PROGRAMS = (programs.init, programs.advance, programs.end_round)
ROWS, LABELS = 240, 12
CLASSES = np.arange(2 * ROWS) % 2  # The second half of the rows is the test set.
SIDE = 2.0 * CLASSES[:, None] - 1

SMALL = {"rounds": 3, "threshold": 0.7}
SETTINGS = {
    "self_training": {"rounds": 6, "k": 40},
    # The classifier starts out misled, so its agreement would keep out the rows that mend it.
    "gmm_self_training": {"num_clusters": 2, "agree": False},
}
METHODS = [(name, None, "default") for name, r in recipes.RECIPES.items() if r.uses_unlabeled]
CASES = [
    *METHODS,
    ("supervised", None, "default"),
    ("self_training", "gaussians", "default"),
    ("temporal_ensembling", "logistic", "paper"),
    ("percentile_self_training", "logistic", "default"),
    ("gmm_self_training", "knn", "default"),
    ("balanced_match", "logistic", "default"),
]


def blobs(rng):
    """Two round clusters, which the labels alone tell apart."""
    return SIDE + 0.3 * rng.normal(size=(len(SIDE), 8))


def shortcut(rng):
    """Four features have a gap between the classes. Four of noise part the labeled rows better."""
    x = rng.normal(size=(len(SIDE), 8))
    x[:, 0::2] = SIDE + 0.2 * x[:, 0::2]
    x[:LABELS, 0::2] *= 0.6
    x[:LABELS, 1::2] = 1.5 * SIDE[:LABELS] + 0.3 * x[:LABELS, 1::2]
    return x


def bars(rng):
    """Either half of a row has two parallel bars, whose labeled rows lie toward opposite ends."""
    along = rng.normal(size=(len(SIDE), 2))
    along[:LABELS] = 0.8 * SIDE[:LABELS] + 0.3 * along[:LABELS]
    along = np.repeat(along, 4, axis=1) * np.tile([1, -1], 4)
    return SIDE + 1.3 * along + 0.25 * rng.normal(size=along.shape)


# The methods that need the rows to have a shape. For the others, a gap is enough.
ON_BARS = {"em", "autoencoder", "co_training", "pseudo_label", "vat", "crest", "darp"}


def problem_of(method, rows, seed=0, first_label=0):
    x, y, unlabeled = rows(np.random.default_rng(seed)).astype("f"), CLASSES.copy(), -1
    y[0] = first_label
    if "classification" not in recipes.RECIPES[method].tasks:
        y, unlabeled = y + 0.5, np.nan
    given = np.where(np.arange(ROWS) < LABELS, y[:ROWS], unlabeled)
    return problems.problem(x[:ROWS], given, x[ROWS:], y[ROWS:])


def score(predictor, problem):
    return predictor.test_metrics(problem)[problem.task.metric]


class Interrupted(Exception):
    pass


def name_of(case):
    return "-".join(filter(None, case))


@pytest.fixture(scope="module", params=CASES, ids=name_of)
def case(request):
    return request.param


@pytest.fixture(scope="module")
def problem(case):
    """Row 0 has a label that everything else contradicts."""
    return problem_of(case[0], blobs, first_label=1)


@pytest.fixture(scope="module")
def learner(case, problem):
    method, model, _ = case
    known = hyperparameters.values(problems.learner(problem, *case))
    settings = SMALL | SETTINGS.get(method, {})
    if model == "logistic":
        settings["learning_rate"] = 0.05
    learner = problems.learner(
        problem,
        *case,
        steps=150 if "round_steps" in known else None,
        settings={name: value for name, value in settings.items() if name in known},
    )
    if (method, model) == ("balanced_match", "logistic"):  # Its recipe does this for images only.
        learner = hyperparameters.override(learner, {"estimate_shares": True})
        return learners.HeadStart(learner, learners.Poisson(models.NearestNeighbors()))
    return learner


@pytest.fixture(scope="module")
def trained(learner, problem):
    for program in PROGRAMS:
        program.clear_cache()
    return train(learner, problem)


def train(learner, problem, seed=0, **options):
    with devices.use():
        state, _ = loop.train(learner, problem, seed, **options)
        return devices.to_host(replace(state, key=jax.random.key_data(state.key)))


def assert_identical(a, b):
    jax.tree.map(np.testing.assert_array_equal, a, b)


def test_learns_a_toy_problem(case, learner, trained):
    easy = problem_of(case[0], blobs)
    assert score(LearnerTrainer(learner, seed=0).fit(easy), easy) > 0.9


def test_given_labels_are_never_overwritten(problem, trained):
    given = problem.labeled
    np.testing.assert_array_equal(trained.selection.labels[given], problem.strata[given])
    assert (trained.selection.weight[given] == 1).all()


def test_the_same_seed_gives_the_same_result(learner, problem, trained):
    assert_identical(train(learner, problem), trained)


def test_compiles_once_for_all_steps_rounds_seeds_and_rates(learner, problem, trained):
    rate = {"learning_rate": 0.002} if "learning_rate" in hyperparameters.values(learner) else {}
    train(hyperparameters.override(learner, rate), problem, seed=1)
    assert [program._cache_size() for program in PROGRAMS] == [1, 1, 1]


def test_resuming_is_exact(learner, problem, trained, tmp_path, monkeypatch):
    class StopAfterSaving(Checkpoints):
        def save(self, step, *content):
            if step > trained.step // 2:
                super().save(step, *content)
                raise Interrupted

    with monkeypatch.context() as patch, contextlib.suppress(Interrupted):
        patch.setattr(loop, "CHECKPOINT_SECONDS", 0)
        train(learner, problem, checkpoints=StopAfterSaving(tmp_path))
    starts = []
    hooks = loop.Hooks(on_start=starts.append)
    resumed = train(learner, problem, checkpoints=Checkpoints(tmp_path), hooks=hooks)
    assert starts[0] > trained.step // 2
    assert_identical(resumed, trained)


def test_a_batch_without_labels_is_finite(learner, problem, trained):
    with devices.use():
        placed, data = devices.place(learner), devices.place_problem(problem)
        state = programs.init(placed, np.uint32(0), data)
        sampler, rows = programs.prepare(state), devices.unpack((state.selection, data))
        index = batches.rows(learner.plan, state.key, state.step, sampler)
        batch = batches.gather(learner.plan, index, *rows, sampler)
    batch = replace(batch, target=0 * batch.target, weight=0 * batch.weight)
    state, metrics = jax.jit(learner.step)(
        replace(devices.unpack(state), step=state.step + 20), batch
    )
    leaves = jax.tree.leaves((state.variables, state.optimizer, state.method, metrics))
    assert all(np.isfinite(leaf).all() for leaf in leaves)


def test_a_saved_model_predicts_the_same(learner, problem, trained, tmp_path):
    predictor = Predictor.of(learner.model, trained.variables, problem)
    predictor.save(tmp_path / "model")
    loaded = Predictor.load(tmp_path / "model")
    assert_identical(loaded.outputs(problem.x_test), predictor.outputs(problem.x_test))


BASELINE_SCORES = {}


def baseline_score(baseline, problem):
    """Most of the FixMatch family has one baseline, which is trained once."""
    key = store.key(baseline, problem)
    if key not in BASELINE_SCORES:
        BASELINE_SCORES[key] = score(baseline.fit(problem), problem)
    return BASELINE_SCORES[key]


# It comes after the count of compilations, since a baseline has programs of its own.
@pytest.mark.parametrize("case", METHODS, ids=name_of, indirect=True, scope="module")
def test_beats_its_baseline_where_the_labels_mislead(case, learner, trained):
    method, gains = case[0], []
    for seed in range(3):
        problem = problem_of(method, bars if method in ON_BARS else shortcut, seed)
        trainer = LearnerTrainer(learner, seed)
        run = trainer.fit(problem)
        baseline = trainer.baseline(problem, run.history)
        gains.append(score(run, problem) - baseline_score(baseline, problem))
    assert np.median(gains) > 0.04, gains
