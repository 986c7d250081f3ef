"""`auto` on fully labeled tables, with most labels hidden, beside a random forest.

    python experiments/tables.py --tables=dna.csv,letter.csv,soybean.csv:5

A seed shuffles the rows. The first quarter is the test set, and of the others the first 10 of each
class, or the number after a colon, keep their label. With `--label_next`, it then adds 50 labels,
either those of `label_next.csv` or random ones.
"""

from functools import partial
from pathlib import Path

import numpy as np
from absl import flags
from sklearn.ensemble import RandomForestClassifier

from harness import cells, command, hiding, markdown, studies
from ssljax.job import Job
from ssljax.study import label_next

_TABLES = flags.DEFINE_list("tables", None, "Files with a column `label`.", required=True)
_LABEL_NEXT = flags.DEFINE_bool("label_next", False, "Also train with 50 more labels.")
_COLUMNS = {"auto": "`auto`", "alone": "Labels alone", "forest": "Random forest"}
_ADDITIONS = {"chosen": "50 more from `label_next.csv`", "random": "50 more at random"}


def measure(job: Job, quarters: hiding.Quarters, per_class: int, _: Path) -> cells.Cell:
    known = quarters.first_of_each_class(per_class)
    problem = quarters.problem(job, known)
    findings, seconds = hiding.study(job, problem)
    forest = RandomForestClassifier(300, random_state=job.seed)
    forest.fit(problem.x[known], problem.y[known])
    cell = {
        "auto": hiding.score(findings.predictor, problem),
        "alone": hiding.score(findings.baseline, problem),
        "forest": forest.score(problem.x_test, problem.y_test),
        "verdict": str(findings.verdict),
        "seconds": seconds,
    }
    if not _LABEL_NEXT.value:
        return cell
    others = np.random.default_rng([job.seed, 1]).permutation(np.flatnonzero(~problem.labeled))
    additions = {
        "chosen": label_next.choose(problem, findings.outputs, job.seed),
        "random": others[: label_next.COUNT],
    }
    for name, rows in additions.items():
        larger = quarters.problem(job, np.append(known, rows))
        cell[name] = hiding.score(job.trainer(larger).fit(larger), larger)
    return cell


def main(values: flags.FlagValues) -> None:
    lines, means = [], []
    columns = _COLUMNS | _ADDITIONS if _LABEL_NEXT.value else _COLUMNS
    for item in _TABLES.value:
        path, count = hiding.path_and_count(item, default=10)
        table, done = Job(data=str(path)).load(), []
        for seed in command.seeds(values):
            job, quarters = hiding.job(values, seed), hiding.Quarters.of(table, seed)
            key = {
                "data": job.split(table).checksum(),
                "labels": count,
                "job": repr(job),
                "columns": columns,
            }
            compute = partial(measure, job, quarters, count)
            done.append(cells.stored(command.folder(values), key, compute))
        means.append([100 * np.mean([cell[key] for cell in done]) for key in columns])
        figures = [studies.percent(done, key) for key in columns]
        verdicts = ", ".join(cell["verdict"] for cell in done)
        lines.append([path.stem, *figures, verdicts, studies.seconds(done)])
        print(*lines[-1], sep="  ", flush=True)
    lines.append(["Mean", *(f"{mean:.2f}" for mean in np.mean(means, axis=0)), "", ""])
    header = ["Table", *columns.values(), "Verdicts", "CPU seconds"]
    command.show(values, "tables", markdown.table(header, lines))


if __name__ == "__main__":
    command.run(main, "tables")
