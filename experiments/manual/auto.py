"""The tables of docs/auto.md and docs/trust.md, as their commands stored them."""

import manual
from harness import markdown

_RESULTS = (
    *("tables", "small_tables", "rare", "pretrained", "regression"),
    *("verdicts", "trust", "intervals"),
)


def tables() -> dict[str, str]:
    results = {name: manual.result(f"auto/{name}") for name in _RESULTS}
    return {
        f"auto_{name}": markdown.table(result["header"], result["rows"])
        for name, result in results.items()
    }
