"""CustomBinPacking (Algorithm 4) with CheaperToDistribute (Algorithm 7)."""

import numpy as np
from numba import njit

from ...core.arrays import Floats, Ints, descending_order
from ...core.max_tree import largest_slot, set_value
from ...problems.mcss.instance import Mcss
from ...problems.placement import Chunks
from ..spread import as_rows
from .fleet import Fleet, first_fitting, occupy, pairs_fitting, refresh, with_enough_machines


def custom_packing(instance: Mcss, count: Ints, steps: str = "e") -> Chunks:
    """Pack `count` pairs of each topic, with the paper's optimisations up to the letter `steps`.

    (b) keeps a topic's pairs together, (c) takes the dearest topic first, (d) spreads over the
    emptiest machines instead of the first, and (e) spreads only where new machines cost more.
    """
    order = np.flatnonzero(count)
    if steps >= "c":
        order = order[descending_order(instance.workload.rate[order] * count[order])]
    prices, flags = instance.prices, (steps >= "d", steps >= "e")
    rows = with_enough_machines(
        instance,
        count,
        lambda fleet: _pack(fleet, order, count[order], prices.machine, prices.host, *flags),
    )
    return Chunks.from_rows(rows)


@njit(cache=True)
def _pack(
    fleet: Fleet,
    order: Ints,
    count: Ints,
    machine_price: float,
    host_price: Floats,
    emptiest_first: bool,
    compare_costs: bool,
) -> tuple[Ints, bool]:
    rows = [(0, 0, 0)][:0]
    hosts = np.empty(len(fleet.free), np.int64)
    opened = 0
    for position, topic in enumerate(order):
        left = count[position]
        if opened and pairs_fitting(fleet, topic, opened - 1, 1) >= left:
            occupy(fleet, topic, opened - 1, 1, left)
            rows.append((topic, opened - 1, left))
            continue
        if opened:
            refresh(fleet, opened - 1)
        found, rest = _find_hosts(fleet, topic, left, emptiest_first, hosts)
        per_machine = max(pairs_fitting(fleet, topic, -1, 1), 1)
        if compare_costs and not _cheaper_to_distribute(
            left, found, rest, per_machine, machine_price, float(host_price[topic])
        ):
            found = 0
        used = 0
        while left > 0:
            if used >= found and opened == len(fleet.free):
                return np.empty((0, 3), np.int64), False
            machine = hosts[used] if used < found else opened
            opened, used = max(opened, machine + 1), used + 1
            pairs = min(left, max(pairs_fitting(fleet, topic, machine, 1), 1))
            occupy(fleet, topic, machine, 1, pairs)
            refresh(fleet, machine)
            rows.append((topic, machine, pairs))
            left -= pairs
    return as_rows(rows), True


@njit(cache=True)
def _find_hosts(
    fleet: Fleet, topic: int, pairs: int, emptiest_first: bool, hosts: Ints
) -> tuple[int, int]:
    """List in `hosts` the open machines to spread over; return their number and the pairs left."""
    found, machine = 0, -1
    while pairs > 0 and fleet.tree[1] > -np.inf:
        machine = (
            largest_slot(fleet.tree)
            if emptiest_first
            else first_fitting(fleet, topic, 1, machine + 1)
        )
        fitting = pairs_fitting(fleet, topic, machine, 1) if machine >= 0 else 0
        if fitting == 0:
            break
        hosts[found] = machine
        found += 1
        pairs -= min(pairs, fitting)
        if pairs > 0:
            set_value(fleet.tree, machine, -np.inf)
    for machine in hosts[: found - (pairs == 0)]:
        refresh(fleet, machine)
    return found, pairs


@njit(cache=True)
def _cheaper_to_distribute(
    pairs: int, hosts: int, rest: int, per_machine: int, machine_price: float, host_price: float
) -> bool:
    """Compare `hosts` open machines plus new ones for the `rest` with new machines for all.

    The pairs cost the same either way, which leaves the machines and the inbound copies.
    """
    new, extra = -(-pairs // per_machine), -(-rest // per_machine)
    return (hosts + extra - new) * host_price < (new - extra) * machine_price
