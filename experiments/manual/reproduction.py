"""The tables of `docs/reproduction.md`."""

import manual
from paper import claims, contents


def tables() -> dict[str, str]:
    results = {e.name: manual.result(e.name) for e in contents.PUBLISHED}
    made = {e.name: e.table(results[e.name]) for e in contents.PUBLISHED}
    return made | {"claims": claims.table(results), "gains": claims.gains(results)}
