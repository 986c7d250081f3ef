"""The generated parts of the README and the docs.

Each module here has `tables()`, which gives Markdown by name, from the code or from the files in
`experiments/results/`. A page shows it between `<!-- generated: NAME -->` and `<!-- end -->`.
"""

import functools
import importlib
import pkgutil
import re
from pathlib import Path
from typing import Any

from ssljax.run import documents

ROOT = Path(__file__).resolve().parents[2]
PAGES = (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
FIGURES = ROOT / "docs" / "figures"
RESULTS = ROOT / "experiments" / "results"

_GENERATED = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def result(name: str) -> dict[str, Any]:
    """The content of `experiments/results/NAME.json`."""
    return documents.read(RESULTS / f"{name}.json")


def regenerate(text: str) -> str:
    """The page, with fresh text between each pair of markers."""
    return _GENERATED.sub(lambda m: f"{m[1]}{_tables()[m[2]]}\n\n{m[3]}", text)


@functools.cache
def _tables() -> dict[str, str]:
    modules = [importlib.import_module(f"manual.{m.name}") for m in pkgutil.iter_modules(__path__)]
    return {name: text for module in modules for name, text in module.tables().items()}
