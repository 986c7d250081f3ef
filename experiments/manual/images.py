"""The tables of docs/results.md. Each file in `results/images/` is a `compare.json`."""

import statistics

import manual
from ssljax.compare import tables as comparison


def _table(name: str) -> str:
    """The first method, and then the others from the best down. Times are CPU times only."""
    result = manual.result(f"images/{name}")
    first, *others = (row | {"seconds": []} for row in result["rows"])
    others.sort(key=lambda row: (row["labels"], -statistics.mean(row["scores"])))
    return comparison.markdown(result | {"rows": [first, *others]}).strip()


def tables() -> dict[str, str]:
    files = manual.RESULTS.glob("images/*.json")
    return {f"images_{path.stem}": _table(path.stem) for path in files}
