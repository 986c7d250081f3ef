"""Photographs from scratch: the default recipe beside its matched baseline.

python experiments/photos.py --data=cifar10 --labels=250,40
"""

import jax
from absl import flags

from harness import cells, command, markdown, studies
from ssljax.data.dataset import Dataset
from ssljax.job import Job, Prepared
from ssljax.run.history import History

_LABELS = flags.DEFINE_list("labels", "250,40", "The numbers of labels.")
flags.register_validator("labels", lambda v: all(map(str.isdecimal, v)), "Give whole numbers.")
_MODEL = flags.DEFINE_string("model", None, "As for `ssljax train`. It depends on the device.")
_STEPS = flags.DEFINE_integer("steps", None, "As for `ssljax train`.")
_HEADER = ("Model", "Labels", "Steps", "Test", "Each seed", "Labels alone", "Seconds")


def _row(values: flags.FlagValues, dataset: Dataset, labels: int) -> list[str]:
    steps, folder = 2 if values.quick else _STEPS.value, command.folder(values)
    runs, baselines = [], []
    for seed in command.seeds(values):
        prepared = Job(labels=labels, model=_MODEL.value, steps=steps, seed=seed).prepare(dataset)
        problem, title = prepared.problem, f"{labels} labels, seed {seed}"
        runs.append(cells.train(prepared, folder, title))
        alone = Prepared(
            problem, prepared.trainer.baseline(problem, History(steps=runs[-1]["steps"]))
        )
        baselines.append(cells.train(alone, folder, f"{title}, labels alone"))
    return [
        f"`{prepared.trainer.model_name}`",
        f"{labels:,}",
        markdown.span([run["steps"] for run in runs]),
        studies.percent(runs, "test_accuracy"),
        ", ".join(f"{100 * run['test_accuracy']:.2f}" for run in runs),
        studies.percent(baselines, "test_accuracy"),
        markdown.span([run["seconds"] for run in runs], ".0f"),
    ]


def main(values: flags.FlagValues) -> None:
    dataset = studies.images(values)
    table = markdown.table(_HEADER, [_row(values, dataset, int(n)) for n in _LABELS.value])
    device = jax.devices()[0].device_kind
    note = f"On {device}. Seconds are of one training, and the first includes its compilation."
    command.show(values, "photos", f"{table}\n\n{note}")


if __name__ == "__main__":
    command.run(main, "photos", "cifar10")
