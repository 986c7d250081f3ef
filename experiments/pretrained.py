"""`auto` on text, photographs and sound, beside logistic regression on the same embeddings.

    python experiments/pretrained.py --sets=news.csv,photos,news.csv:10

Each set is fully labeled: a table with a column `label`, a folder with a folder for each class, or
an `.npz` file. A seed shuffles the rows. The first quarter is the test set, and of the others the
first 4 of each class, or the number after a colon, keep their label.
"""

from functools import partial
from pathlib import Path

import numpy as np
from absl import flags
from sklearn.linear_model import LogisticRegression

from harness import cells, command, hiding, studies
from ssljax.data.problem import Problem
from ssljax.job import Job

_SETS = flags.DEFINE_list("sets", None, "Files or folders, as for `--data`.", required=True)
_COLUMNS = {"auto": "`auto`", "alone": "Labels alone", "logistic": "Logistic regression"}
_STRETCH = 30**0.5  # Acts as C=30, which suits embeddings of length 1.


def measure(job: Job, problem: Problem, _: Path) -> cells.Cell:
    findings, seconds = hiding.study(job, problem)
    x, y = problem.x[problem.labeled], problem.y[problem.labeled]
    logistic = LogisticRegression(max_iter=1000).fit(_STRETCH * x, y)
    return {
        "auto": hiding.score(findings.predictor, problem),
        "alone": hiding.score(findings.baseline, problem),
        "logistic": logistic.score(_STRETCH * np.asarray(problem.x_test), problem.y_test),
        "seconds": seconds,
    }


def main(values: flags.FlagValues) -> None:
    lines, means = [], []
    for item in _SETS.value:
        path, count = hiding.path_and_count(item, default=4)
        dataset, done = Job(data=str(path)).load(), []
        for seed in command.seeds(values):
            job, quarters = hiding.job(values, seed), hiding.Quarters.of(dataset, seed)
            problem = quarters.problem(job, quarters.first_of_each_class(count))
            key = {"data": problem.checksum(), "job": repr(job), "columns": _COLUMNS}
            done.append(cells.stored(command.folder(values), key, partial(measure, job, problem)))
        means.append([100 * np.mean([cell[key] for cell in done]) for key in _COLUMNS])
        figures = [studies.percent(done, key) for key in _COLUMNS]
        lines.append([path.stem, str(count), *figures, studies.seconds(done)])
        print(*lines[-1], sep="  ", flush=True)
    mean = dict(zip(_COLUMNS, np.mean(means, axis=0).tolist(), strict=True))
    lines.append(["Mean", "", *(f"{each:.2f}" for each in mean.values()), ""])
    header = ["Set", "Labels a class", *_COLUMNS.values(), "CPU seconds"]
    hiding.show(values, "pretrained", header, lines, mean)


if __name__ == "__main__":
    command.run(main, "pretrained")
