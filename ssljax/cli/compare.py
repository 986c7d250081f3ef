"""`ssljax compare`."""

from absl.flags import DEFINE_bool, DEFINE_integer, DEFINE_list, FlagValues

from ssljax.cli import flags
from ssljax.compare import compare
from ssljax.types import InputError


def define(values: FlagValues) -> None:
    """Defines the lists, and then the flags of `train`."""
    lists = {
        "methods": "Those to compare, such as fixmatch,auto,package.module:name.",
        "seeds": "Each picks the labeled rows for all the methods. Default: 0,1,2.",
        "labels": "One number of labels or several, such as 10,100.",
    }
    for name, meaning in lists.items():
        DEFINE_list(name, None, meaning, flag_values=values)
    equal = "Without --steps, all take the longest default. Otherwise each takes its own."
    DEFINE_bool("equal_steps", True, equal, flag_values=values)
    together = "Seeds to train side by side. Default: 1 on a CPU, up to 16 on an accelerator."
    DEFINE_integer("together", None, together, lower_bound=1, flag_values=values)
    flags.define_job(values, without=["labels"])
    values["set"].help = "name=value, for each method that has it, or method:name=value for one."


def run(values: FlagValues) -> None:
    """Compares. If a run fails, this is an error, though only once all the others are written."""
    for one, several in (("method", "methods"), ("seed", "seeds")):
        if values[one].present and values[several].present:
            raise InputError(f"Give --{several} or --{one}, and not both.")
    counts, seeds = values.labels or [], values.seeds or ["0", "1", "2"]
    if not all(count.isdecimal() for count in counts):
        raise InputError("--labels takes whole numbers, as in --labels=10,100.")
    del values.labels  # A job has one number.
    job = flags.read_job(values)
    result = compare(
        job,
        methods=values.methods or [job.method],
        seeds=[job.seed] if values["seed"].present else flags.parse_seeds(seeds),
        labels=list(map(int, counts)),
        equal_steps=values.equal_steps,
        together=values.together,
    )
    if failed := dict.fromkeys(failure["method"] for failure in result["failures"]):
        raise InputError(
            f"Runs of {', '.join(failed)} failed, as listed above. The others are in the table. "
            "The same command tries the failed ones again."
        )
