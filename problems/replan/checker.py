"""The checker of a re-plan: two placements compared pair by pair, with machines known by name."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ...core.arrays import Flags
from ...core.pieces import Pieces
from ...core.table import Table
from ..base import Verdict, name_each
from ..ids import positions
from ..placement import UNSERVED, Placement
from ..workload import Workload
from .baseline import Baseline, MoveLimits, Placing, read_baseline


def check_moves(
    instance: Placing,
    plan: Placement,
    verdict: Verdict,
    start: Mapping[str, Table],
    moves: MoveLimits,
) -> Verdict:
    return with_moves(verdict, read_baseline(instance, start, moves)[0], plan)


def with_moves(verdict: Verdict, baseline: Baseline, plan: Placement) -> Verdict:
    """The problem's own verdict, with the drain and the limit on moves checked as well."""
    was_served, is_served = baseline.machine != UNSERVED, plan.machine != UNSERVED
    number, differs = _compare(baseline, plan)
    left = differs & was_served
    counted = int(np.count_nonzero(~baseline.closed[baseline.machine[left]]))
    served = np.bincount(plan.machine[is_served], minlength=len(number))
    names, is_closed = plan.names(), np.append(baseline.closed, False)[number]
    violations = name_each(
        np.flatnonzero(is_closed & (served > 0)),
        lambda m: f"machine {names[m].as_py()!r} is drained, and its pairs number {served[m]:,}",
        "drained machines",
    )
    metrics = {
        "moves": int(np.count_nonzero(left & is_served)),
        "pairs_stopped": int(np.count_nonzero(left & ~is_served)),
        "pairs_started": int(np.count_nonzero(is_served & ~was_served)),
    }
    if baseline.max_moves is not None:
        metrics |= {"moves_counted": counted, "max_moves": baseline.max_moves}
        if counted > baseline.max_moves:
            violations.append(
                f"the pairs that leave their machines number {counted:,}, "
                f"over the max_moves of {baseline.max_moves:,}"
            )
    return replace(
        verdict, violations=verdict.violations + violations, metrics=verdict.metrics | metrics
    )


def moves_table(workload: Workload, baseline: Baseline, plan: Placement) -> Pieces:
    served_by_both = (baseline.machine != UNSERVED) & (plan.machine != UNSERVED)
    moved = _compare(baseline, plan)[1] & served_by_both
    ends = {"from": (baseline.names, baseline.machine), "to": (plan.names(), plan.machine)}

    def make() -> Iterator[pa.Table]:
        for pairs, owner in workload.blocks():
            rows = np.flatnonzero(moved[pairs])
            table = workload.pairs_table(owner[rows], workload.topic[pairs][rows])
            for end, (ids, machine) in ends.items():
                table = table.append_column(end, ids.take(machine[pairs][rows]))
            yield table

    return Pieces(int(np.count_nonzero(moved)), make)


def _compare(baseline: Baseline, plan: Placement) -> tuple[np.ndarray, Flags]:
    """The start's number for each of the plan's machines, and the pairs that are not as before."""
    number = positions(pa.chunked_array([plan.names()]), baseline.names)
    number = np.where(number < 0, len(baseline.names), number)
    return number, np.append(number, UNSERVED).astype(np.int32)[plan.machine] != baseline.machine
