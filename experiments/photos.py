"""Photographs from scratch: the default recipe beside its matched baseline.

python experiments/photos.py --data=cifar10 --labels=250,40
"""

from absl import flags

from harness import command, studies
from ssljax.job import Job

_LABELS = flags.DEFINE_list("labels", "250,40", "The numbers of labels.")
flags.register_validator("labels", lambda v: all(map(str.isdecimal, v)), "Give whole numbers.")
_MODEL = flags.DEFINE_string("model", None, "As for `ssljax train`. It depends on the device.")
_STEPS = flags.DEFINE_integer("steps", None, "As for `ssljax train`.")


def main(values: flags.FlagValues) -> None:
    job, counts = Job(model=_MODEL.value, steps=_STEPS.value), list(map(int, _LABELS.value))
    studies.compared(values, job, ["auto"], studies.images(values), counts)


if __name__ == "__main__":
    command.run(main, "photos", "cifar10")
