"""Did the unlabeled data help? A paired test of the run against its baseline."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import stats

SIGNIFICANCE = 0.05


def compare(run_right: NDArray | None, baseline_right: NDArray | None) -> dict[str, Any]:
    """McNemar's exact test, given which test rows each model got right.

    It speaks of these two models. Another seed trains other models, on other labeled rows.
    """
    if run_right is None or baseline_right is None:
        return {"verdict": "unknown", "rows_gained": None, "rows_lost": None, "p_value": None}
    gained = int(np.sum(run_right & ~baseline_right))
    lost = int(np.sum(~run_right & baseline_right))
    p_value = float(stats.binomtest(gained, gained + lost).pvalue) if gained + lost else 1.0
    verdict = "inconclusive" if p_value >= SIGNIFICANCE else "helped" if gained > lost else "hurt"
    return {"verdict": verdict, "rows_gained": gained, "rows_lost": lost, "p_value": p_value}
