"""Which machines to try: a first fleet, and fleets near the one in hand."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from ...bounds.cluster.loads import Loads
from ...core.arrays import Floats, Indices, Ints
from ...formulations.cluster.slots import NEW, Slots, most_in_use, pinned_slots
from ...problems.cluster.instance import Cluster
from ...problems.cluster.plan import NOWHERE

_PLENTY, _SOME = 1000, 16
"""The machines to begin with where they cost nothing: of a fixed fleet, and rented."""
_MOST_MATCHED = 2000


class Nearby(NamedTuple):
    """`place` has the new slot of each old one, or `NOWHERE`. The `peak` is a guess."""

    slots: Slots
    place: Indices
    rent: float
    peak: float


def promising_kinds(loads: Loads) -> list[tuple[int, float]]:
    """Each type with the least rent of a fleet of it alone. Those that could do so come first."""
    instance, fleet = loads.instance, loads.instance.fleet
    if not fleet.types:
        return [(0, 0.0)]
    kinds = fleet.worthwhile
    counts, room = _fewest_of(loads, kinds), fleet.room[kinds] * loads.ceiling
    overload = np.maximum((loads.alone.max(axis=0) / room).max(axis=1), 1)
    rent = counts * fleet.price[kinds]
    order = np.lexsort((rent, counts > most_in_use(instance), overload))
    return [(int(kinds[at]), float(rent[at]) if overload[at] == 1 else np.inf) for at in order]


def _fewest_of(loads: Loads, kinds: Ints) -> Floats:
    room = loads.instance.fleet.room[kinds] * loads.ceiling
    return np.maximum(np.ceil((loads.unavoidable / room).max(axis=1)), loads.fewest_machines)


def first_fleet(loads: Loads, kind: int = 0) -> Slots:
    """All that there are, or those in service, or else as few as the load could fit."""
    instance, fleet, count = loads.instance, loads.instance.fleet, loads.fewest_machines
    if fleet.types:
        count = int(min(_fewest_of(loads, np.array([kind]))[0], most_in_use(instance)))
    if fleet.listed is not None:
        return pinned_slots(instance).grown(fleet, fleet.listed)
    if instance.minimise != "cost" and fleet.most < np.inf:
        count = max(2 * count, _PLENTY)
    elif instance.minimise == "peak":
        count = max(2 * count, _SOME)
    slots, open_ = pinned_slots(instance, kind), np.count_nonzero(~fleet.closed)
    if instance.start is not None and open_ <= most_in_use(instance):
        staying = Slots.of_known(fleet, np.flatnonzero(~fleet.closed), kind)
        slots = staying if _is_even(instance, staying) else slots
    count = min(max(count, int(open_)), most_in_use(instance))
    return slots.grown(fleet, count - slots.machines, kind)


def nearby(
    loads: Loads, slots: Slots, load: Floats, peak: float, kinds: Ints, rng: np.random.Generator
) -> Iterator[Nearby]:
    """Random fleets: some machines go, the emptier first, and others come until the load may fit.

    `load` has each machine's load against each limit, and `peak` is that of the placement.
    """
    instance, fleet, total = loads.instance, loads.instance.fleet, load.sum(axis=0)
    forwarding, uneven = np.maximum(total - loads.unavoidable, 0), 1.0
    if peak > fleet.full:
        uneven = max(peak / max(_spread(instance, slots, total), 1e-100), 1) ** 0.5

    def guess(other: Slots) -> float:
        """Fewer machines forward less."""
        part = (
            min((other.machines - 1) / max(slots.machines - 1, 1), 1) ** 0.5
            if other.machines
            else 0
        )
        return uneven * _spread(instance, other, loads.unavoidable + part * forwarding)

    fullness = (load / fleet.room[slots.kind]).max(axis=1)
    held, most = np.isin(slots.known, pinned_slots(instance).known), most_in_use(instance)
    fewest = loads.fewest_machines
    while True:
        many = round(slots.machines ** min(1.2 * rng.random(), 1))
        leaving, noise = rng.choice([0, 1, 1, 2, many]), rng.choice([0.1, 3]) * fullness.mean()
        order = np.argsort(fullness + noise * rng.random(slots.machines))
        kept = _without(instance, slots, order[~held[order]], leaving)
        new, kind, aim = slots.only(kept), rng.choice(kinds), rng.uniform(0.85, 1.15)
        while new.machines < most:
            lacking = guess(new) / (aim * min(fleet.full, 1e100))
            if lacking <= 1 and new.machines >= fewest and rng.random() < 0.8:
                break
            more = int(np.clip(new.machines * min(lacking - 1, 2) / 2, 1, most - new.machines))
            new = new.grown(
                fleet, more, kind if rng.random() < 0.7 else rng.choice(kinds), rng.permutation
            )
        if new.machines >= fewest and _is_even(instance, new):
            place = np.where(kept, np.cumsum(kept) - 1, NOWHERE).astype(np.int32)
            yield Nearby(new, place, fleet.price[new.kind].sum(), guess(new))
        else:
            yield Nearby(slots, np.arange(slots.machines, dtype=np.int32), np.inf, np.inf)


def matched(instance: Cluster, slots: Slots, at: Indices) -> Slots:
    """The same machines, under the names that leave the most clients where the start has them."""
    fleet, start = instance.fleet, instance.start
    if start is None or max(slots.machines, len(fleet.names)) > _MOST_MATCHED:
        return slots
    held = pinned_slots(instance).known
    known = np.setdiff1d(np.flatnonzero(~fleet.closed), held)
    free, there = np.flatnonzero(~np.isin(slots.known, held)), start.home != NOWHERE
    stay = np.zeros((slots.machines, len(fleet.names)))
    np.add.at(stay, (at[0, there], start.home[there]), 1)
    alike = slots.zone[free, None] == fleet.zone[known]
    if fleet.listed is not None:
        alike &= (fleet.room[slots.kind[free], None] == fleet.room[known]).all(axis=2)
    gain = np.where(alike, stay[np.ix_(free, known)] + len(there), 0)
    rows, columns = linear_sum_assignment(gain, maximize=True)
    names, fits = slots.known.copy(), alike[rows, columns]
    names[free] = NEW
    names[free[rows[fits]]] = known[columns[fits]]
    return Slots(names, slots.zone, slots.kind if fleet.listed is None else names)


def _without(instance: Cluster, slots: Slots, order: Ints, leaving: int) -> np.ndarray:
    """Flags the machines that stay. Where zones must stay even, one leaves a fullest zone."""
    kept = np.ones(slots.machines, np.bool_)
    if not instance.fleet.spread:
        kept[order[:leaving]] = False
        return kept
    count = np.bincount(slots.zone)
    for _ in range(min(leaving, len(order))):
        machine = order[np.argmax(count[slots.zone[order]] * kept[order])]
        kept[machine] = False
        count[slots.zone[machine]] -= 1
    return kept


def _spread(instance: Cluster, slots: Slots, need: Floats) -> float:
    """The peak if the load were spread perfectly over what is left after the worst failure."""
    room = np.minimum(instance.fleet.room[slots.kind], 1e12 * need + 1e-100)
    left = room.sum(axis=0)
    if instance.survive and slots.machines:
        units = slots.units(instance)
        left -= np.array([np.bincount(units, column).max() for column in room.T])
    return float((need / np.maximum(left, 1e-150)).max()) if left.all() else np.inf


def _is_even(instance: Cluster, slots: Slots) -> bool:
    count = np.bincount(slots.zone, minlength=instance.fleet.zone_count)
    return not instance.fleet.spread or bool(np.ptp(count) <= 1)
