"""`ssljax methods`."""

from absl.flags import FlagValues

from ssljax import recipes


def define(values: FlagValues) -> None:
    """It has no flags."""


def run(values: FlagValues) -> None:
    for name, line in recipes.summaries().items():
        print(f"{name:<26}{line}")
