"""What an experiment is, and the files that it leaves."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from matplotlib.figure import Figure

from paper.lab import Lab
from ssljax.run import documents

Result = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Experiment:
    """One table or figure.

    Attributes:
        measure: Trains whatever cells are missing, and gathers their figures.
        table: Those figures as Markdown.
        draw: Pictures of them, under the names of their files.
    """

    name: str
    measure: Callable[[Lab], Result]
    table: Callable[[Result], str]
    draw: Callable[[Lab, Result], Mapping[str, Figure]] = lambda lab, result: {}

    def run(self, lab: Lab) -> Result:
        """Writes `NAME.json`, `NAME.md` and the pictures into the lab's folder."""
        print(f"\n{self.name}: {lab.title}", flush=True)
        setting = {"data": lab.data, "budget": lab.budget.name, "seeds": list(lab.seeds)}
        result = setting | self.measure(lab)
        documents.write(lab.folder / f"{self.name}.json", result)
        table = self.table(result)
        documents.write_text(lab.folder / f"{self.name}.md", f"{lab.title}\n\n{table}\n")
        for name, figure in self.draw(lab, result).items():
            figure.savefig(lab.folder / f"{name}.png", dpi=100)
        print(f"\n{table}", flush=True)
        return result
