"""The tables of `docs/reproduction.md`."""

import manual
from paper import claims, contents


def tables() -> dict[str, str]:
    experiments = (*contents.ALL, contents.ABLATION)
    results = {e.name: manual.result(e.name) for e in experiments}
    made = {e.name: e.table(results[e.name]) for e in experiments}
    return made | {"claims": claims.table(results), "gains": claims.gains(results)}
