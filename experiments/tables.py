"""`auto` on fully labeled tables, with most labels hidden, beside a random forest.

    python experiments/tables.py --tables=dna.csv,letter.csv,soybean.csv:5

A seed shuffles the rows. The first quarter is the test set, and of the others the first 10 of each
class, or the number after a colon, keep their label.
"""

from functools import partial

import numpy as np
from absl import flags

from harness import cells, command, hiding, studies
from ssljax.job import Job

_TABLES = flags.DEFINE_list("tables", None, "Files with a column `label`.", required=True)
_COLUMNS = {"auto": "`auto`", "alone": "Labels alone", "forest": "Random forest"}


def main(values: flags.FlagValues) -> None:
    lines, means = [], []
    for item in _TABLES.value:
        path, count = hiding.path_and_count(item, default=10)
        table, done = Job(data=str(path)).load(), []
        for seed in command.seeds(values):
            job, quarters = hiding.job(values, seed), hiding.Quarters.of(table, seed)
            problem = quarters.problem(job, quarters.first_of_each_class(count))
            key = {"data": problem.checksum(), "job": repr(job), "columns": _COLUMNS}
            compute = partial(hiding.beside_a_forest, job, problem)
            done.append(cells.stored(command.folder(values), key, compute))
        means.append([100 * np.mean([cell[key] for cell in done]) for key in _COLUMNS])
        figures = [studies.percent(done, key) for key in _COLUMNS]
        verdicts = ", ".join(cell["verdict"] for cell in done)
        lines.append([path.stem, *figures, verdicts, studies.seconds(done)])
        print(*lines[-1], sep="  ", flush=True)
    mean = dict(zip(_COLUMNS, np.mean(means, axis=0).tolist(), strict=True))
    lines.append(["Mean", *(f"{each:.2f}" for each in mean.values()), "", ""])
    header = ["Table", *_COLUMNS.values(), "Verdicts", "CPU seconds"]
    hiding.show(values, "tables", header, lines, mean)


if __name__ == "__main__":
    command.run(main, "tables")
