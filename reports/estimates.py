"""From the gap tables of several samples to each method's mean gap, with a confidence interval."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from typing import Any

CONFIDENCE = 0.95

_REMARKS = {
    "feasible": "samples without a proof, where the interval reaches up to the bound",
    "infeasible": "infeasible samples, left out",
    "unknown": "samples on which no plan was found, left out",
}


def summary(
    tables: Sequence[dict[str, Any]], subscribers: int, on_input: Sequence[str] = ()
) -> dict[str, Any]:
    """The status is that of the samples' plans, and says nothing of the whole instance.

    `on_input` has that instance's own notes.
    """
    statuses = Counter(table["status"] for table in tables)
    notes = [*on_input] + [
        f"{remark}: {statuses[status]:,}" for status, remark in _REMARKS.items() if statuses[status]
    ]
    planned = statuses["optimal"] + statuses["feasible"]
    return {
        "problem": tables[0]["problem"],
        "subscribers": subscribers,
        "status": "feasible" if planned else "unknown",
        "proven": statuses["optimal"],
        "confidence": CONFIDENCE,
        "notes": [*notes, "these are gaps on samples, and bound nothing on the whole instance"],
        "methods": estimates(tables),
        "samples": list(tables),
    }


def estimates(tables: Sequence[dict[str, Any]]) -> list[dict[str, Any]]:
    """A row for each method, over the samples on which its plan keeps every limit.

    The gap to a sample's optimum lies between those to its best plan and to its bound. So the
    interval starts as that of the first and ends as that of the second, and holds without proofs.
    """
    runs: dict[str, list[dict[str, Any]]] = {}
    for table in tables:
        for row in table["methods"]:
            runs.setdefault(row["method"], []).append(row)
    return [_estimate(method, rows) for method, rows in runs.items()]


def interval(gaps: Sequence[float]) -> tuple[float, float]:
    """Student's, for the mean. One gap alone says nothing of the spread."""
    from scipy.special import stdtrit

    if len(gaps) < 2:
        return 0.0, 1.0
    quantile = float(stdtrit(len(gaps) - 1, (1 + CONFIDENCE) / 2))
    mean, reach = statistics.fmean(gaps), quantile * statistics.stdev(gaps) / math.sqrt(len(gaps))
    return max(mean - reach, 0.0), min(mean + reach, 1.0)


def _estimate(method: str, rows: Sequence[dict[str, Any]]) -> dict[str, Any]:
    ranked = [row for row in rows if row["gap_to_best"] is not None]
    to_best, to_bound = ([row[key] for row in ranked] for key in ("gap_to_best", "gap_to_bound"))
    return {
        "method": method,
        "samples": len(ranked),
        "mean_gap": statistics.fmean(to_best) if ranked else None,
        "interval": [interval(to_best)[0], interval(to_bound)[1]] if ranked else None,
        "worst_gap": max(to_best, default=None),
        "seconds": statistics.fmean(row["seconds"] for row in rows),
    }
