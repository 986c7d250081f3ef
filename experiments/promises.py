"""How often the verdict and the `trusted` column keep their promises, over many seeded runs.

    python experiments/promises.py --data=mnist

The simulations run `auto` without a test set, so that all its evidence is the labeled rows.
"""

import collections
from collections.abc import Callable
from functools import partial
from pathlib import Path

import jax
import numpy as np
from absl import flags
from numpy.typing import NDArray
from sklearn.datasets import make_moons

from harness import cells, command, markdown, studies
from ssljax import select
from ssljax.data.dataset import Dataset
from ssljax.job import Job
from ssljax.study.study import Study
from ssljax.types import UNLABELED

_RUNS = flags.DEFINE_integer("runs", 70, "For each simulation.", 1)
_ROWS = 400
_MAX_ERROR = 0.02  # For the images, where 5% would be no test: the models make fewer mistakes.

World = Callable[[np.random.Generator], tuple[NDArray, NDArray]]


def plane(rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    """One Gaussian cloud, cut at random: where the rows lie says nothing of the classes."""
    x = rng.normal(size=(_ROWS, 5))
    return x, (x @ rng.normal(size=5) + 0.5 * rng.normal(size=_ROWS) > 0).astype(int)


def waves(rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    """The same for a uniform square and a curved boundary."""
    x = rng.uniform(-1, 1, (_ROWS, 2))
    return x, (x[:, 1] > 0.6 * np.sin(4 * x[:, 0] + rng.uniform(0, 7))).astype(int)


def coin(rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    return rng.normal(size=(_ROWS, 5)), rng.integers(2, size=_ROWS)


def spirals(rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    """Two arms, which the unlabeled rows trace and the labels alone do not."""
    t, y = np.sqrt(rng.uniform(4, 170, 5 * _ROWS)), np.arange(5 * _ROWS) % 2
    return t[:, None] * np.column_stack([np.cos(t + np.pi * y), np.sin(t + np.pi * y)]), y


def moons(rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    return make_moons(5 * _ROWS, noise=0.35, random_state=rng.integers(2**31))


def simulate(world: World, labels: int, seed: int) -> tuple[Study, NDArray]:
    """The study, and the true classes of the unlabeled rows."""
    x, y = world(np.random.default_rng(seed))
    given = np.where(np.arange(len(y)) < labels, y, UNLABELED)
    job = Job(seed=seed, settings={"trees": 30})
    return job.conduct(job.pose(Dataset(x.astype(np.float32), given)), True, None), y[labels:]


def verdicts(world: World, runs: int, _: object) -> cells.Cell:
    return dict(collections.Counter(str(simulate(world, 40, s)[0].verdict) for s in range(runs)))


def trust_in_simulation(runs: int, _: object) -> cells.Cell:
    def outcome(seed: int) -> tuple[NDArray, NDArray]:
        study, truth = simulate(moons, 500, seed)
        logits = study.logits[-len(truth) :]
        return study.run.predictor.trusts(logits), logits.argmax(axis=1) != truth

    return _tally([outcome(seed) for seed in range(runs)], 0.05)


def trust_on_images(dataset: Dataset, runs: int, _: object) -> cells.Cell:
    """One model, and for each run a new draw of held-out labels from its unlabeled rows."""
    job = Job(method="supervised", model="gaussians", labels=max(len(dataset.x) // 100, 20))
    problem = job.pose(dataset)
    unlabeled = problem.labels == UNLABELED
    logits = job.conduct(problem, False, None).logits[unlabeled]
    truth, selector = problem.truth[unlabeled], select.Trusted(_MAX_ERROR)

    @jax.jit
    def trusted(held_out: jax.Array) -> jax.Array:
        evidence = select.Evidence(0 * held_out + UNLABELED, logits, held_out=held_out)  # type: ignore[arg-type]
        return selector.update(selector.init(jax.random.key(0), evidence), evidence)[0].mask

    def outcome(seed: int) -> tuple[NDArray, NDArray]:
        held = np.random.default_rng(seed).permutation(len(truth)) < 600
        mask = np.asarray(trusted(np.where(held, truth, UNLABELED)))
        return mask[~held], (logits.argmax(axis=1) != truth)[~held]

    return _tally([outcome(seed) for seed in range(runs)], _MAX_ERROR)


def _tally(outcomes: list[tuple[NDArray, NDArray]], max_error: float) -> cells.Cell:
    return {
        "max_error": max_error,
        "runs": len(outcomes),
        "broken": sum(int(wrong[mask].sum() > max_error * mask.sum()) for mask, wrong in outcomes),
        "trusted": np.mean([mask.mean() for mask, _ in outcomes]),
        "error": np.mean([wrong.mean() for _, wrong in outcomes]),
    }


def main(values: flags.FlagValues) -> None:
    runs, dataset = 1 if values.quick else _RUNS.value, studies.images(values)

    def stored(name: str, compute: Callable) -> cells.Cell:
        return cells.stored(command.folder(values), {"name": name, "runs": runs}, compute)

    words, lines = ("helped", "inconclusive", "hurt"), []
    for world in (plane,) if values.quick else (plane, waves, coin, spirals):
        counts = stored(world.__name__, partial(verdicts, world, runs))
        lines.append([world.__name__, *(str(counts.get(word, 0)) for word in words)])
    command.show(values, "verdicts", markdown.table(["Simulation", *words], lines))

    trials = {
        "moons, `auto`, approximate": partial(trust_in_simulation, runs),
        f"{Path(values.data).name}, `select.Trusted`": partial(trust_on_images, dataset, 10 * runs),
    }
    forms = ("{max_error:.0%}", "{error:.1%}", "{trusted:.0%}", "{broken} of {runs:,}")
    lines = [
        [name, *(f.format(**stored(name, trial)) for f in forms)] for name, trial in trials.items()
    ]
    header = ["Data", "Bound", "Error of all rows", "Rows trusted", "Runs above the bound"]
    command.show(values, "trust", markdown.table(header, lines))


if __name__ == "__main__":
    command.run(main, "promises", "mnist")
