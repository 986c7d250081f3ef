"""`auto` on fully labeled tables, with most labels hidden, beside a random forest.

    python experiments/tables.py --tables=dna.csv,letter.csv,soybean.csv:5

A seed shuffles the rows. The first quarter is the test set, and of the others the first 10 of each
class, or the number after a colon, keep their label. It then adds 50 labels, either those of
`label_next.csv` or random ones.
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from absl import flags
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier

from harness import cells, command, markdown, studies
from ssljax.data import sources, split
from ssljax.data.dataset import Dataset
from ssljax.job import Job
from ssljax.study import label_next
from ssljax.types import UNLABELED

_TABLES = flags.DEFINE_list("tables", None, "Files with a column `label`.", required=True)
_COLUMNS = {
    "auto": "`auto`",
    "alone": "Labels alone",
    "forest": "Random forest",
    "chosen": "50 more from `label_next.csv`",
    "random": "50 more at random",
}


def measure(table: Dataset, per_class: int, job: Job, _: Path) -> cells.Cell:
    x, y, rng = table.x, np.asarray(table.y), np.random.default_rng(job.seed)
    test, train = np.split(rng.permutation(len(y)), [len(y) // 4])
    known = np.concatenate([np.flatnonzero(y[train] == c)[:per_class] for c in np.unique(y)])

    def pose(rows: NDArray) -> split.Split:
        labels = np.where(np.isin(np.arange(len(train)), rows), y[train], UNLABELED)
        return job.pose(replace(table, x=x[train], y=labels, x_test=x[test], y_test=y[test]))

    study = job.conduct(pose(known), own=False, folder=None)
    assert study.baseline
    forest = RandomForestClassifier(300, random_state=job.seed).fit(
        x[train[known]], y[train[known]]
    )
    additions = {
        "chosen": label_next.choose(pose(known), study.logits, job.seed),
        "random": rng.permutation(np.setdiff1d(np.arange(len(train)), known))[: label_next.COUNT],
    }
    return {
        "auto": study.run.accuracy,
        "alone": study.baseline.accuracy,
        "forest": forest.score(x[test], y[test]),
        "verdict": str(study.verdict),
        "seconds": study.run.progress.seconds,
    } | {
        name: job.conduct(pose(np.append(known, rows)), own=False, folder=None).run.accuracy
        for name, rows in additions.items()
    }


def main(values: flags.FlagValues) -> None:
    lines, means = [], []
    for item in _TABLES.value:
        path, _, count = (
            item.rpartition(":") if item.rpartition(":")[2].isdigit() else (item, "", 10)
        )
        table, done = sources.load(path), []
        for seed in command.seeds(values):
            job = Job(seed=seed, settings={"trees": 5} if values.quick else {})
            key = {"data": split.checksum(job.pose(table)), "labels": count, "job": repr(job)}
            done.append(
                cells.stored(command.folder(values), key, partial(measure, table, int(count), job))
            )
        means.append([100 * np.mean([cell[key] for cell in done]) for key in _COLUMNS])
        verdicts = ", ".join(cell["verdict"] for cell in done)
        lines.append([Path(path).stem, *(studies.percent(done, key) for key in _COLUMNS), verdicts])
        print(*lines[-1], f"{studies.seconds(done)} s", sep="  ", flush=True)
    lines.append(["Mean", *(f"{mean:.2f}" for mean in np.mean(means, axis=0)), ""])
    command.show(values, "tables", markdown.table(["Table", *_COLUMNS.values(), "Verdicts"], lines))


if __name__ == "__main__":
    command.run(main, "tables")
