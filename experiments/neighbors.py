"""Approximate neighbors beside faiss, and the accuracy of their graph beside the exact one's.

    pip install ".[peers]"
    taskset -c 0 python experiments/neighbors.py --data=mnist

It counts CPU time, so pin it to one core. The images are shifted copies of those of `--data`. The
clouds are five overlapping Gaussians in 40 dimensions, which is the hard case for any index.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import faiss
import jax
import numpy as np
from absl import flags
from numpy.typing import NDArray

from harness import command
from manual import performance
from speed import inputs
from ssljax.data import arrays
from ssljax.data.dataset import Dataset
from ssljax.job import Job
from ssljax.numerics import neighbors
from ssljax.numerics.cpu.compiler import compiled
from ssljax.run import devices, documents

flags.DEFINE_string("data", "mnist", "28×28 gray images with a test set, as for `ssljax train`.")
flags.DEFINE_integer("rows", 600_000, "For the search.", neighbors.MOST_EXACT_ROWS + 1)
flags.DEFINE_integer("exact_rows", 180_000, "For the accuracies.", neighbors.MOST_EXACT_ROWS + 1)
flags.DEFINE_string("workdir", "runs/neighbors", "For the results.")

_JOB = Job(labels=600, method="label_spreading")
_COUNT = 11  # A row itself, and the ten neighbors of a graph.
_FAISS = {"inverted file": "Flat", "with 4-bit codes": "PQ40x4fs,RFlat"}


def _clouds(count: int) -> Dataset[NDArray]:
    y = np.arange(count + 10_000) % 5
    x = (2.5 * np.eye(40)[y] + np.random.default_rng(0).normal(size=(len(y), 40))).astype("f")
    return _JOB.encode(arrays.read(arrays.Arrays(x[:count], y[:count], x[count:], y[count:])))


def _timed(work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return jax.block_until_ready(work()), time.process_time() - start


def _searches(dataset: Dataset[NDArray]) -> dict[str, dict[str, float]]:
    """The seconds to index the rows and to search for all of them, and the recall of a sample."""
    prepared = _JOB.prepare(dataset)
    variables = compiled(prepared.learner.model.init)(jax.random.key(0), prepared.problem.data)
    x = np.asarray(variables["rows"])
    sample = np.random.default_rng(0).choice(len(x), 1000, replace=False)
    true = faiss.knn(x[sample], x, _COUNT)[1][:, 1:]

    def score(found: NDArray, seconds: float) -> dict[str, float]:
        return {"recall": float((true[:, :, None] == found[:, None]).any(2).mean()), "s": seconds}

    search = compiled(lambda x: neighbors.of_each_row(x, _COUNT)[0]).lower(x).compile()
    found, seconds = _timed(lambda: search(x))
    results = {"ssljax": score(np.asarray(found)[sample], seconds)}
    for name, codes in _FAISS.items():
        results[f"faiss, {name}"] = score(*_faiss(x, sample, codes))
    return results


def _faiss(x: NDArray, sample: NDArray, codes: str) -> tuple[NDArray, float]:
    """As many cells as ours, of which it reads as many rows. A twentieth of its search is timed."""
    index = faiss.index_factory(x.shape[1], f"IVF{2 * int(len(x) ** 0.5)},{codes}")
    cells = faiss.extract_index_ivf(index)
    if isinstance(index, faiss.IndexRefine):
        index.k_factor = 3  # So many times the neighbors are ranked by their exact distances.
    cells.nprobe, cells.cp.niter, cells.cp.min_points_per_centroid = 10, 6, 1
    building = _timed(lambda: (index.train(x[::12]), index.add(x)))[1]
    in_order = x[np.argsort(cells.quantizer.assign(x, 1)[:, 0])[: len(x) // 20]]
    searching = 20 * _timed(lambda: index.search(in_order, _COUNT))[1]
    return index.search(x[sample], _COUNT)[1], building + searching


def _accuracies(dataset: Dataset[NDArray], indexed: bool) -> dict[str, float]:
    prepared = replace(_JOB, settings={"indexed": indexed}).prepare(dataset)
    problem, model = prepared.problem, prepared.trainer.fit(prepared.problem)
    right = model.variables["target"].argmax(axis=1) == problem.truth
    test = model.test_metrics(problem)["accuracy"]
    return {"unlabeled": float(right[problem.hidden].mean()), "test": test}


def main(values: flags.FlagValues) -> None:
    results: dict[str, Any] = {"rows": values.rows, "exact_rows": values.exact_rows, "sets": {}}
    for name, make in {
        "Images": lambda n: inputs.images(values.data, n),
        "Clouds": _clouds,
    }.items():
        with devices.use(jax.devices()[:1]):
            searches = _searches(make(values.rows))
        smaller = make(values.exact_rows)
        graphs = {"approximate": _accuracies(smaller, True), "exact": _accuracies(smaller, False)}
        results["sets"][name] = {"searches": searches, "graphs": graphs}
        documents.write(command.folder(values) / "neighbors.json", results)
    command.show(values, "neighbors", "\n\n".join(performance.of_neighbors(results).values()))


if __name__ == "__main__":
    command.start(main)
