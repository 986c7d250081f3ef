"""Keeps the tables of `docs/reproduction.md` equal to the committed results."""

import re
from pathlib import Path

from paper import claims, contents
from ssljax.run import documents

ROOT = Path(__file__).resolve().parents[2]
PAGE = ROOT / "docs" / "reproduction.md"
FIGURES = ROOT / "docs" / "figures"
RESULTS = ROOT / "experiments" / "results"

_GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def regenerate(text: str) -> str:
    """The page, with a fresh table between each pair of markers."""
    experiments = (*contents.ALL, contents.ABLATION)
    results = {e.name: documents.read(RESULTS / f"{e.name}.json") for e in experiments}
    tables = {e.name: e.table(results[e.name]) for e in experiments}
    tables |= {"claims": claims.table(results), "gains": claims.gains(results)}
    return _GENERATED.sub(lambda m: f"{m[1]}{tables[m[2]]}\n\n{m[3]}", text)
