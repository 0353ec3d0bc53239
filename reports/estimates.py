"""Each method's gap on a whole instance, from its samples and from a plan and a bound of the whole.

The gap to the optimum lies between those to the best plan and to the bound: the *certified range*.
Samples can only narrow that range, and are believed only where they agree with it.
"""

import math
import statistics
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from .wording import duration, figure, gap_percent, percent

Row = Mapping[str, Any]
Range = tuple[float, float]

CONFIDENCE = 0.95
NARROW = 0.002
"""A certified range needs no samples if it is no wider than this, or than its lower end."""

_UNLIKE_THEIR_SAMPLES = ("wtco", "sa", "cluster")
"""Their gaps grow with the size of the instance."""
_REMARKS = {
    "feasible": "samples without a proof, where the interval reaches up to the bound",
    "infeasible": "infeasible samples, left out",
    "unknown": "samples on which no plan was found, left out",
}
_BASES = {
    "certified": "a certified range is certain: it runs from the gap to the best plan of the whole "
    "instance to the gap to its bound. It is given where the samples cannot say more",
    "samples": "an interval from samples is an estimate, and no bound",
}


def summary(tables: Sequence[Row], whole: Row | None, subscribers: int) -> dict[str, Any]:
    """From the gap tables of the samples and of the `whole`. The status is that of the samples."""
    statuses = Counter(table["status"] for table in tables)
    names = dict.fromkeys(
        row["method"] for own in tables for row in own["methods"] if row["listed"]
    )
    rows = [estimate(name, tables, whole) for name in names]
    notes = [
        f"{text}: {statuses[status]:,}" for status, text in _REMARKS.items() if statuses[status]
    ]
    notes += [text for basis, text in _BASES.items() if any(it["basis"] == basis for it in rows)]
    return {
        "problem": tables[0]["problem"],
        "subscribers": subscribers,
        "status": "feasible" if statuses["optimal"] + statuses["feasible"] else "unknown",
        "proven": statuses["optimal"],
        "confidence": CONFIDENCE,
        "notes": [*(whole["notes"] if whole else ()), *notes],
        "methods": rows,
        "whole": whole,
        "samples": list(tables),
    }


def estimate(method: str, tables: Sequence[Row], whole: Row | None) -> dict[str, Any]:
    """One method's row, over the samples on which its plan keeps every limit."""
    runs = [(table, row) for table in tables if (row := _row_of(method, table))]
    gaps = [_without_rounding(table, row) for table, row in runs if row["gap_to_best"] is not None]
    own, certified = _row_of(method, whole), None
    if own and own["gap_to_best"] is not None:
        certified = own["gap_to_best"], own["gap_to_bound"]
    sampled = _from_samples(gaps, own if certified else None, whole) if gaps else None
    if certified and tables[0]["problem"] in _UNLIKE_THEIR_SAMPLES:
        sampled = None
    basis, mean, reach = _combined(sampled, certified)
    return {
        "method": method,
        "mean_gap": mean,
        "interval": reach and list(reach),
        "basis": basis,
        "certified": certified and list(certified),
        "samples": len(gaps),
        "worst_gap": max((low for low, _ in gaps), default=None),
        "seconds": statistics.fmean(row["seconds"] for _, row in runs),
    }


def interval(gaps: Sequence[float]) -> Range:
    """Student's, for the mean. One gap alone says nothing of the spread."""
    from scipy.special import stdtrit

    if len(gaps) < 2:
        return 0.0, 1.0
    quantile = float(stdtrit(len(gaps) - 1, (1 + CONFIDENCE) / 2))
    mean, reach = statistics.fmean(gaps), quantile * statistics.stdev(gaps) / math.sqrt(len(gaps))
    return max(mean - reach, 0.0), min(mean + reach, 1.0)


def span(reach: Sequence[float] | None) -> str:
    return f"{percent(reach[0])} to {gap_percent(reach[1])}" if reach else "-"


def estimates_table(summary: Row) -> tuple[list[str], list[list[str]]]:
    header = [
        "method",
        "gap",
        f"{percent(CONFIDENCE)} interval",
        "basis",
        "samples",
        "a sample takes",
    ]
    return header, [
        [
            row["method"],
            gap_percent(row["mean_gap"]),
            span(row["interval"]),
            *map(figure, (row["basis"], row["samples"])),
            duration(row["seconds"]),
        ]
        for row in summary["methods"]
    ]


def _row_of(method: str, table: Row | None) -> Row | None:
    return next((row for row in (table or {}).get("methods", ()) if row["method"] == method), None)


def _idle(row: Row) -> float:
    return row["metrics"].get("idle_cost", 0.0)


def _best_row(table: Row) -> Row:
    return max((row for row in table["methods"] if row["gap_to_best"] == 0), key=_idle)


def _without_rounding(table: Row, row: Row) -> Range:
    """The gaps to a sample's best plan and to its bound, with machines priced by their use.

    A sample has few machines, so whether the last one is needed would decide its gap.
    """
    if not _idle(row) and not _idle(_best_row(table)):
        return row["gap_to_best"], row["gap_to_bound"]
    used = row["objective"] - _idle(row)
    least = table["best"] - _idle(_best_row(table))
    low = max(1 - least / used, 0.0) if used > 0 else 0.0
    return low, min(low + table["gap"], 1.0)


def _from_samples(
    gaps: Sequence[Range], own: Row | None, whole: Row | None
) -> tuple[float, float, float]:
    """The mean and its interval. The cost of idle room is taken from the `whole`, if known.

    There the optimum leaves no less than nothing idle, and about as much as the best plan at most.
    """
    lows, highs = zip(*gaps, strict=True)
    wasted = kept = 0.0
    if own and whole and own["objective"]:
        wasted, kept = (_idle(row) / own["objective"] for row in (own, _best_row(whole)))
    mean, low, high = (
        wasted + (1 - wasted) * gap
        for gap in (statistics.fmean(lows), interval(lows)[0], interval(highs)[1])
    )
    return max(mean - kept, 0.0), max(low - kept, 0.0), high


def _combined(
    sampled: tuple[float, float, float] | None, certified: Range | None
) -> tuple[str | None, float | None, Range | None]:
    """The basis, the estimate and its interval."""
    if certified is None:
        return ("samples", sampled[0], sampled[1:]) if sampled else (None, None, None)
    least, most = certified
    if sampled and most - least > max(NARROW, least):
        mean, low, high = sampled
        if least <= mean <= most and (low > least or high < most):
            return "samples", mean, (max(low, least), min(high, most))
    return "certified", least, certified
