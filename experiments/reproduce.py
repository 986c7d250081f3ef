"""Every table and figure of the paper, and a test of its claims.

python experiments/reproduce.py --data=mnist
"""

from paper import binary, claims, contents
from paper.lab import Lab
from ssljax.run import documents


def reproduce(lab: Lab) -> None:
    results = {experiment.name: experiment.run(lab) for experiment in contents.ALL}
    text = f"{lab.title}\n\n{claims.table(results)}\n\n{claims.gains(results)}\n"
    documents.write_text(lab.folder / "claims.md", text)
    print(f"\nclaims: {text}", end="")


if __name__ == "__main__":
    binary.run(reproduce)
