"""An instance of the cluster problem."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pyarrow as pa

from ...core.arrays import Floats, Ints, first_of
from ...core.arrow import text_column
from ...core.errors import InputError
from ...core.numbers import common_unit, is_whole
from ...core.pieces import Tables
from ...core.table import Column, Table
from ...core.text import show
from ..base import Instance, Schema, TableSource
from ..parameters import TYPES
from ..replan.baseline import MoveLimits
from ..units import Units
from .fleet import CONNECTIONS, MACHINES, Fleet, plain_cells
from .messaging import PUBLICATIONS, SUBSCRIPTIONS, TOPICS, Messaging, as_arrow, optional_ids
from .parameters import MONTHLY, framed, own_parameters
from .plan import CONNECTIONS as PLAN
from .plan import FLEET, NOWHERE, Connections, InService, read_connections
from .refusals import require_one_spelling, require_sense
from .steps import cost_terms, load_step
from .tables import plan_tables
from .usage import Usage

CLIENTS = (
    Column("client"),
    Column("zone", optional=True),
    Column("machine", optional=True),
    Column("backup", optional=True),
)


class Tariff(NamedTuple):
    """What the objective counts for: the rent, a message forwarded, a byte between zones, and once.

    All are 0 where the objective is the peak.
    """

    rent: float = 0.0
    forwarded: float = 0.0
    crossing: float = 0.0
    fixed: float = 0.0

    @property
    def is_rent_only(self) -> bool:
        return bool(self.rent and not self.forwarded + self.crossing)


@dataclass(frozen=True, repr=False, eq=False)
class Cluster(Instance[Connections]):
    """Connect each client to one machine, within the limits.

    Attributes
    ----------
    size
        The bytes of each topic's message with its framing, where all are known.
    client_zone
        A position in `zone_ids`, which begin with the fleet's zones. It is −1 where unknown.
    pin
        For each client, a position among the fleet's names, or `NOWHERE`.
    """

    problem: ClassVar[str] = "cluster"
    maximize: ClassVar[bool] = False
    schema: ClassVar[Schema] = {
        "topics": TOPICS,
        "subscriptions": SUBSCRIPTIONS,
        "publications": PUBLICATIONS,
        "clients": CLIENTS,
        "machines": MACHINES,
    }
    plan_schema: ClassVar[Schema] = PLAN
    optional_schema: ClassVar[Schema] = FLEET

    messaging: Messaging
    fleet: Fleet
    units: Units
    size: Floats | None
    zone_ids: tuple[str, ...]
    client_zone: Ints
    pin: Ints
    source: dict[str, Table]
    """The tables of clients and of machines, as they were given."""
    types: Mapping[str, Mapping[str, Any]]
    """Under ``vm = "mixed"``, the parameters of each type."""
    parameters: dict[str, Any] = field(default_factory=dict)
    start: InService | None = None

    @classmethod
    def from_tables(cls, table: TableSource, parameters: Mapping[str, Any]) -> Self:
        source = {name: it for name in ("clients", "machines") if (it := table(name)) is not None}
        own_parameters(parameters, "machines" in source)  # fails before a large workload is read
        return cls.of(Messaging.from_tables(table), source, parameters)

    @classmethod
    def of(cls, messaging: Messaging, source: dict[str, Table], given: Mapping[str, Any]) -> Self:
        """The rows of the table of clients are the first of the `messaging`'s clients."""
        own = own_parameters(given, "machines" in source)
        listed = source.get("clients", Table(as_arrow({}), "clients"))
        (zones, zone), (pins, pin) = (optional_ids(listed, name) for name in ("zone", "machine"))
        zones, pins = zones.to_pylist(), pins.to_pylist()
        types = given.get(TYPES, {})
        fleet = Fleet.of(own | {TYPES: types}, source.get("machines"), zones)
        require_sense(source, fleet, own, zones)
        if fleet.listed is not None and (at := first_of(fleet.numbers(pins) < 0)) is not None:
            cause = f"machine {pins[at]!r} is not in {source['machines'].source}"
            raise listed.error(int(np.argmax(pin == at)), cause)
        fleet = fleet.knowing(pins)
        zone_ids = tuple(dict.fromkeys([*fleet.zones, *zones]))
        further = [name for name in fleet.limits if name not in ("capacity", CONNECTIONS)]
        further += ["vm_price"] if types else []
        further += ["cross_zone_price"] if "cross_zone_price" in own else []
        units = Units(own, tuple(further))
        units.bytes_of(messaging)  # refuses a size that is too large
        size = units.sizes_of(messaging)
        if size is not None:
            size = framed(size, messaging.topic_ids, own.get("framing", 0))

        def of_each(numbers: Any, rows: Any) -> Ints:
            found = np.array([*numbers, -1], np.int64)[rows]
            return np.pad(found, (0, messaging.clients - len(rows)), constant_values=-1)

        places = of_each(map(zone_ids.index, zones), zone), of_each(fleet.numbers(pins), pin)
        return cls(messaging, fleet, units, size, zone_ids, *places, source, types, own)

    def started(self, tables: Mapping[str, Table], moves: MoveLimits) -> tuple[Self, list[str]]:
        """This instance with a plan in service, and a sentence for each row that is left out."""
        if moves.flag and self.fleet.types:
            raise InputError(f"{moves.flag} needs the type of the machines, and not --vm mixed")
        plan, faults = self.read_plan(tables)
        require_one_spelling("machines", [*self.fleet.names, *plan.names])
        fleet = self.fleet.knowing(plan.names, plan.zone)
        fleet = fleet.draining(moves.drained(list(fleet.names)))
        home = np.append(fleet.numbers(plan.names), NOWHERE)[plan.machine]
        return replace(self, fleet=fleet, start=InService(plan, home, moves.max_moves)), faults

    def moved(self, plan: Connections) -> Ints:
        """The clients that the start has on another machine."""
        assert self.start is not None
        now = np.append(self.fleet.numbers(plan.names), NOWHERE)[plan.machine]
        home = self.start.home
        return np.flatnonzero((home != NOWHERE) & (plan.machine != NOWHERE) & (home != now))

    def usage(self, plan: Connections) -> Usage:
        """It is kept with the plan, since it takes passes over all subscriptions."""
        kept = vars(plan).get("usage")
        if kept is None or kept.instance is not self:
            kept = vars(plan)["usage"] = Usage.of(self, replace(plan))
        return kept

    @property
    def reads_machines_table(self) -> bool:
        return True

    @property
    def minimise(self) -> str:
        return self.parameters["minimise"]

    @property
    def survive(self) -> str | None:
        return None if (unit := self.parameters.get("survive")) == "none" else unit

    @property
    def monthly(self) -> bool:
        return bool(self.parameters.keys() & {*MONTHLY, "vm"})

    @cached_property
    def client_traffic_cost(self) -> dict[str, float]:
        """A month of what comes from the clients and goes to them, which no plan changes."""
        inbound, outbound = (
            (0, 0) if self.size is None else self.messaging.summed(_client_bytes, self.size)
        )
        return {
            "inbound": self.units.monthly("in_price") * float(inbound),
            "outbound": self.units.monthly("out_price") * float(outbound),
        }

    @cached_property
    def tariff(self) -> Tariff:
        if self.minimise != "cost":
            return Tariff(forwarded=float(self.minimise == "forwarded"))
        if not self.monthly:
            return Tariff(1.0, float(self.parameters["traffic_cost"]))
        fixed = sum(self.client_traffic_cost.values())
        return Tariff(1.0, 0.0, self.units.monthly("cross_zone_price"), fixed)

    @cached_property
    def objective_step(self) -> float | None:
        if self.minimise == "peak":
            return self.load_step and self.load_step / float(self.fleet.room[0, 0])
        return None if (terms := cost_terms(self)) is None else common_unit(terms)

    @cached_property
    def load_step(self) -> float | None:
        return load_step(self)

    @cached_property
    def whole_objective(self) -> bool:
        whole_rates = not self.tariff.forwarded or is_whole(self.messaging.published.data)
        return (terms := cost_terms(self)) is not None and is_whole(terms) and whole_rates

    def show(self, limit: int, load: float) -> str:
        name = self.fleet.limits[limit]
        return f"{show(load)} connections" if name == CONNECTIONS else self.units.show(name, load)

    def describe_limit(self, limit: int, allowed: float) -> str:
        """As in "its max_out of 1 Gbit/s"."""
        amount = self.show(limit, allowed).removesuffix(" connections")
        less = " after headroom" if self.units.usable < 1 else ""
        return f"{self.fleet.limits[limit]} of {amount}{less}"

    @property
    def notes(self) -> list[str]:
        own, notes = self.messaging, []
        if own.repeated_rows:
            notes.append(f"rows that repeat an earlier one, merged: {own.repeated_rows:,}")
        if own.uncovered.any():
            notes.append(
                f"{own.uncovered.sum() / own.rate.sum():.1%} of the messages have no known "
                "publisher, and are taken to enter evenly through the machines with clients"
            )
        if (self.pin >= 0).any() and (client := first_of((self.pin >= 0) & own.idle)) is not None:
            notes.append(f"client {own.client_id(client)!r} is pinned, and has no known traffic")
        if self.fleet.zones and (far := self.zone_ids[len(self.fleet.zones) :]):
            notes.append(f"zones with clients and no machines: {len(far):,}, such as {far[0]!r}")
        return notes

    def require_answers(self) -> None:
        self.units.require_period()

    def settings(self) -> dict[str, Any]:
        """One type is recorded as its limits and price, which outlast a change of the catalogue."""
        left_out = () if self.fleet.types else ("vm", "catalogue")
        return {name: value for name, value in self.parameters.items() if name not in left_out}

    def tables_in_pieces(self) -> Tables:
        fleet = (
            {"machines": plain_cells(self.source["machines"])} if "machines" in self.source else {}
        )
        return {**self.messaging.tables_in_pieces(), "clients": self.clients_table(), **fleet}

    def clients_table(self) -> pa.Table:
        """All of them, which keeps their order."""
        clients = {"client": self.messaging.client_ids}
        own = {"zone": (self.zone_ids, self.client_zone), "machine": (self.fleet.names, self.pin)}
        for column, (names, number) in own.items():
            if (number >= 0).any():
                clients[column] = text_column([*names, ""]).take(number % (len(names) + 1))
        return as_arrow(clients)

    def id_lists(self) -> dict[str, pa.Array]:
        named = {"limit": self.fleet.limits, "vm": self.fleet.types, "zone": self.fleet.zones}
        lists = {kind: text_column(names) for kind, names in named.items()}
        return lists | {"client": self.messaging.client_ids}

    def ids(self, kind: str, numbers: np.ndarray) -> pa.Array:
        """What is ``down`` is a machine, or a zone."""
        kind = self.survive or kind if kind == "down" else kind
        if kind != "machine":
            return super().ids(kind, numbers)
        return text_column(self.fleet.named(numbers))

    def describe(self) -> str:
        return self.messaging.describe()

    def plan_tables(self, plan: Connections) -> dict[str, pa.Table]:
        return plan_tables(self.usage(plan))

    def read_plan(self, tables: Mapping[str, Table]) -> tuple[Connections, list[str]]:
        return read_connections(tables, self.messaging.client_ids, self.fleet, bool(self.survive))


def _client_bytes(own: Messaging, size: Floats) -> Floats:
    """From all clients, and to them."""
    copies = own.plain.sum(axis=1) + np.bincount(own.queue_topic, minlength=len(own.rate))
    return np.array([np.sum(size * own.rate), np.sum(size * own.rate * copies)])
