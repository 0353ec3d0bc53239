"""The machines that a plan may use: their limits, prices, zones and number."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from ...core.arrays import Flags, Floats, Ints, first_of
from ...core.arrow import with_nulls
from ...core.errors import InputError
from ...core.table import Column, Table
from ..ids import unique_ids
from ..parameters import SMALLEST_AMOUNT, TYPES, UNLIMITED
from ..registry import parse_parameters
from ..units import Units
from .messaging import as_arrow, optional_ids

CONNECTIONS = "max_connections"
COUNTED = {
    "capacity": (1, 1, 0, 0, 0),
    "max_messages": (1, 1, 0, 0, 0),
    "max_in": (0, 0, 1, 0, 0),
    "max_out": (0, 0, 0, 1, 0),
    "max_bandwidth": (0, 0, 1, 1, 0),
    CONNECTIONS: (0, 0, 0, 0, 1),
}
"""Which of a machine's *amounts* each limit counts. The five amounts are the messages in and out,
the bytes in and out, and the connections."""

MACHINES = (
    Column("machine"),
    Column("zone", optional=True),
    *(Column(n, "number" if n in ("capacity", CONNECTIONS) else "id", True) for n in COUNTED),
    *(Column(refused, optional=True) for refused in ("vm", "vm_price")),
)


@dataclass(frozen=True)
class Fleet:
    """A *kind* of machine is a row of the machines table, or else a machine type.

    Attributes
    ----------
    allowance, price
        For each kind: the load that each of the `limits` allows in a period, and its rent.
    full
        The share of its allowance that a machine may use. With no limit at all it is infinite, and
        the allowance is one message, so that a share counts messages.
    types
        With ``vm = "mixed"``, the name of each kind. A machine can then be of any.
    names, zone, closed
        The machines that are known by name: from the table, a pin or a start. A closed one is
        drained, or has left the table.
    loose
        The pinned machines whose `zone` is only a first guess. A plan may have them in any.
    listed
        The rows of the table, which come first among the names. With None, further machines may
        have any name, and those in use are spread evenly over the `zones`.
    """

    limits: tuple[str, ...]
    allowance: Floats
    price: Floats
    full: float
    types: tuple[str, ...]
    zones: tuple[str, ...]
    names: tuple[str, ...]
    zone: Ints
    closed: Flags
    loose: Flags
    listed: int | None
    fewest: int
    most: float

    @classmethod
    def of(
        cls, given: Mapping[str, Any], table: Table | None, client_zones: Sequence[str]
    ) -> "Fleet":
        types, names, zone = given.get(TYPES, {}), (), np.empty(0, np.int64)
        if table is None:
            kinds, zones = [*types.values()] or [given], _zones(given.get("zones"), client_zones)
        else:
            names = tuple(unique_ids(table, "machine").to_pylist())
            kinds, (zones, zone) = [{**given, **own} for own in _own_limits(table)], _zoned(table)
        stated = [{n for n in COUNTED if own.get(n, UNLIMITED) != UNLIMITED} for own in kinds]
        limits = tuple(name for name in COUNTED if any(name in own for own in stated))
        allowance = [
            [_allowance(Units(kind), name) if name in own else math.inf for name in limits] or [1]
            for kind, own in zip(kinds, stated, strict=True)
        ]
        return cls(
            limits=limits or ("capacity",),
            allowance=np.array(allowance, np.float64).reshape(len(kinds), len(limits) or 1),
            price=np.array([_rent(own) for own in kinds], np.float64),
            full=1.0 if limits else math.inf,
            types=tuple(types),
            zones=zones,
            names=names,
            zone=zone,
            closed=np.zeros(len(names), np.bool_),
            loose=np.zeros(len(names), np.bool_),
            listed=None if table is None else len(names),
            fewest=given.get("min_machines", 0),
            most=given.get("machines", math.inf) if table is None else len(names),
        )

    @cached_property
    def counted(self) -> Floats:
        """A row for each amount and a column for each limit: amounts times this are loads."""
        return np.array([COUNTED[name] for name in self.limits], np.float64).T

    @cached_property
    def room(self) -> Floats:
        """The allowances as divisors."""
        return np.maximum(self.allowance, SMALLEST_AMOUNT**1.5)

    @cached_property
    def worthwhile(self) -> Ints:
        """The types that no other matches in every limit at the same price or less. Else kind 0."""
        order = np.lexsort((*-self.room.T, self.price))[: len(self.types) or 1]
        beaten = np.triu((self.room[order, None] >= self.room[order]).all(axis=2), 1).any(axis=0)
        return order[~beaten] if self.types else np.zeros(1, np.int64)

    @property
    def zone_count(self) -> int:
        """Without zones, all machines are in zone 0."""
        return max(len(self.zones), 1)

    @property
    def spread(self) -> bool:
        """Whether no zone may have two machines in use more than another."""
        return self.listed is None and len(self.zones) > 1

    def numbers(self, names: Sequence[str]) -> Ints:
        """The position of each among the known machines, or −1."""
        number = {name: at for at, name in enumerate(self.names)}
        return np.array([number.get(name, -1) for name in names], np.int64)

    def named(self, numbers: Ints) -> list[str]:
        """After the known machines come m1, m2 and so on, less any name that is taken."""
        taken, total = set(self.names), int(numbers.max(initial=-1)) + 1
        fresh = (name for number in range(total) if (name := f"m{number + 1}") not in taken)
        names = [*self.names, *fresh]
        return [names[number] for number in numbers.tolist()]

    def zones_of(self, names: Sequence[str], stated: Ints) -> Ints:
        """A machine that is not known, nor `stated` to be in a zone, goes to the emptiest one."""
        known = np.append(np.where(self.loose, -1, self.zone), -1)[self.numbers(names)]
        zone = np.where(known < 0, stated, known)
        count = np.bincount(zone[zone >= 0], minlength=self.zone_count)
        for at in sorted(
            np.flatnonzero(zone < 0).tolist(), key=lambda at: (len(names[at]), names[at])
        ):
            zone[at] = np.argmin(count)
            count[zone[at]] += 1
        return zone

    def knowing(self, names: Sequence[str], stated: Ints | None = None) -> "Fleet":
        """With the machines of a start, in their `stated` zones, or else with pinned ones.

        Those that a table lacks are closed.
        """
        new = [name for name, at in zip(names, self.numbers(names), strict=True) if at < 0]
        fleet = replace(
            self,
            names=(*self.names, *new),
            zone=np.pad(self.zone, (0, len(new))),
            closed=np.r_[self.closed, np.full(len(new), self.listed is not None)],
            loose=np.r_[self.loose, np.full(len(new), self.spread)],
        )
        if stated is not None:
            at = fleet.numbers(names)
            fleet.zone[at], fleet.loose[at] = self.zones_of(names, stated), False
        return replace(fleet, zone=fleet.zones_of(fleet.names, np.full(len(fleet.names), -1)))

    def draining(self, drained: list[int]) -> "Fleet":
        """A drained machine is one of the `most`, so in a fixed fleet none takes its place."""
        closed = self.closed.copy()
        closed[drained] = True
        left = max(self.most, len(self.names)) - int(closed.sum())
        return replace(self, closed=closed, most=min(self.most, left))


def _allowance(units: Units, limit: str) -> float:
    if limit == CONNECTIONS:
        return math.floor(units.parameters[limit] * units.usable)
    return units.allowance(limit)


def _rent(given: Mapping[str, Any]) -> float:
    return Units(given).monthly("vm_price") if "vm_price" in given else given.get("vm_cost", 0)


def plain_cells(table: Table) -> pa.Table:
    """The table of machines in the same types from any source, with null for an empty cell."""
    columns = {}
    for column in (it for it in MACHINES if it.name in table.data.column_names):
        if column.kind == "number":
            columns[column.name] = with_nulls(table.optional_amounts(column.name))
        else:
            cells = [None if it != it else it for it in table.data[column.name].to_pylist()]
            texts = [None if cell in (None, "") else str(cell) for cell in cells]
            columns[column.name] = pa.array(texts, pa.string())
    return as_arrow(columns)


def _own_limits(table: Table) -> list[dict[str, Any]]:
    """An empty cell leaves the limit to the parameter."""
    columns = plain_cells(table).to_pydict()
    names = [name for name in COUNTED if name in columns]
    rows = [{name: columns[name][row] for name in names} for row in range(len(table))]
    return [
        parse_parameters(
            {name: cell for name, cell in cells.items() if cell is not None},
            table.where(row),
        )
        for row, cells in enumerate(rows)
    ]


def _zoned(table: Table) -> tuple[tuple[str, ...], Ints]:
    ids, zone = optional_ids(table, "zone")
    if len(ids) and (row := first_of(zone < 0)) is not None:
        raise table.error(row, "zone is empty, and other machines have one")
    return tuple(ids.to_pylist()), np.maximum(zone, 0).astype(np.int64)


def _zones(given: int | str | None, of_clients: Sequence[str]) -> tuple[str, ...]:
    """Zones that are given by their number are the clients' own, and then z1, z2 and so on."""
    if not isinstance(given, int):
        return tuple(given.split(",")) if given else ()
    if len(of_clients) > given:
        raise InputError(
            f"zones is {given}, and the clients are in {len(of_clients)}. Name those that have "
            f"machines, as in --zones {','.join(sorted(of_clients)[:given])}"
        )
    numbered = (f"z{number + 1}" for number in range(given))
    return tuple(dict.fromkeys([*sorted(of_clients), *numbered]))[:given]
