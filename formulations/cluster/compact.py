"""The exact model: a binary for each client and machine, and the forwarding in each state.

    min   the peak, or the tariff
    s.t.  Σ_m connect(c, m) = 1
          Σ_m failover(u, c, m) = 1, and ≥ connect(c, m) off unit u      c's place with u down
          own loads + forwarding ≤ allowance × (the peak, or use(m))     each state, machine, limit

A client's backup is its place while its own unit is down.
"""

import math
from dataclasses import replace

import numpy as np

from ...core.arrays import Floats, Indices, Ints
from ...core.model import ModelBuilder
from ...core.numbers import BOUND_SHARE, TOLERANCE
from ...problems.cluster.instance import Cluster
from ...problems.cluster.plan import NOWHERE, Connections
from .audiences import IN, OUT, Audiences
from .forwarding import Entry, Forwarding, in_use
from .slots import NEW, Slots

_PEAK_PARTS, _MOST_STEPS = 1024, 2**20
_ORDERED = 30
"""The heaviest clients that tell equal machines apart."""


def all_slots(instance: Cluster, most: int) -> Slots:
    """Enough for any plan on up to so many machines: the known ones, and new ones in each zone.

    A loose machine has a slot in every zone, of which a plan uses one.
    """
    fleet = instance.fleet
    slots = Slots.of_known(fleet, np.flatnonzero(~fleet.closed & ~fleet.loose))
    if fleet.listed is not None:
        return slots
    lacking = -(-most // fleet.zone_count) - np.bincount(slots.zone, minlength=fleet.zone_count)
    zone = np.nonzero(np.arange(lacking.max(initial=0))[:, None] < lacking)[1]
    loose, anywhere = np.nonzero(fleet.loose[:, None] & np.ones(fleet.zone_count, np.bool_))
    known, zone = np.r_[loose, np.full(len(zone), NEW)], np.r_[anywhere, zone]
    return slots.joined(Slots(known, zone, np.zeros(len(zone), np.int64)))


def model_size(instance: Cluster, audiences: Audiences, machines: int) -> float:
    """About the number of non-zeros."""
    limits, units = len(instance.fleet.limits), machines
    if instance.survive == "zone":
        units = min(instance.fleet.zone_count, machines)
    each = 3 * audiences.rows.nnz + (9 + 2 * limits) * audiences.senders.nnz
    each += (4 + limits) * audiences.clients
    each += (limits + 1) * (len(audiences) + machines**2) if audiences.entering.any() else 0
    return float((1 + units * bool(instance.survive)) * machines * each)


class Compact:
    """Holds every plan on up to `most` machines whose peak is at most `peak`.

    Parameters
    ----------
    spans, live
        What is known of those plans: each audience's least sum of F, and the fewest machines with
        clients.
    free
        For a model that takes further rows: every machine type, and no breaking of symmetry.
    """

    def __init__(
        self,
        instance: Cluster,
        audiences: Audiences,
        most: int,
        peak: float,
        *,
        spans: Floats | None = None,
        live: int = 1,
        free: bool = False,
    ) -> None:
        self._instance, self._audiences, self._free = instance, audiences, free
        self._slots = slots = all_slots(instance, most)
        self._builder = builder = ModelBuilder(offset=instance.tariff.fixed)
        self._costs: list[tuple[Ints, Floats | float]] = []
        self._unit: float | None = None
        self._machine = slots.numbers(instance.fleet)
        self._client = np.arange(audiences.clients)[:, None]
        self._connect = self._place_clients()
        self._failover = self._place_backups()
        self._rent_machines(most)
        self._hold = self._peak(peak) if instance.minimise == "peak" else self._allowances()
        for state, x in enumerate([self._connect, *self._failover]):
            flows = Forwarding(builder, audiences, x)
            entry = Entry(builder, x, flows, live) if audiences.entering.any() else None
            if spans is not None:
                flows.spanning(spans)
            self._limit_loads(x, flows, entry)
            if state == 0:
                self._price_traffic(flows, entry)
        self._limit_moves()
        if not free:
            self._break_symmetry()
        model = builder.build()
        for columns, cost in self._costs:
            np.add.at(model.cost, columns, np.broadcast_to(cost, columns.shape))
        self.model = model

    def placement(self, values: Floats) -> tuple[Slots, Indices]:
        """Each client where the solution, which may be fractional, has the most of it."""
        at = np.full((2, len(self._connect)), NOWHERE, np.int32)
        if self._connect.size:
            at[0] = values[self._connect].argmax(axis=1)
        if self._failover.size:
            down = self._slots.units(self._instance)[at[0]]
            at[1] = values[self._failover[down, self._client[:, 0]]].argmax(axis=1)
        return self._slots, at

    def read(self, values: Floats) -> Connections:
        """In a `free` model each machine keeps its name and its type."""
        instance, (slots, at) = self._instance, self.placement(values)
        if not self._free:
            return slots.plan(instance, at)
        kind = np.full(slots.machines, -1)
        if instance.fleet.types:
            kind = values[self._typed].argmax(axis=1)
        return Connections.of(at[0], at[1], instance.fleet.named(self._machine), slots.zone, kind)

    def below(self, objective: float) -> "Compact":
        """Keep only the plans whose objective is at most this."""
        model, priced = self.model, np.flatnonzero(self.model.cost)
        self.model = replace(
            model,
            start=np.append(model.start, model.start[-1] + len(priced)),
            index=np.r_[model.index, priced.astype(np.int32)],
            value=np.r_[model.value, model.cost[priced]],
            row_lower=np.append(model.row_lower, -math.inf),
            row_upper=np.append(model.row_upper, objective - model.offset),
        )
        return self

    def _place_clients(self) -> Ints:
        pin, builder = self._instance.pin[:, None], self._builder
        allowed = (pin == NOWHERE) | (pin == self._slots.known)
        keys = {"client": self._client, "machine": self._machine}
        connect = builder.columns("connect", allowed.shape, upper=allowed, **keys)
        builder.add(builder.rows(pin.shape, "once", lower=1, upper=1, client=self._client), connect)
        return connect

    def _place_backups(self) -> Ints:
        builder, slots, by_zone = self._builder, self._slots, self._instance.survive == "zone"
        unit = slots.units(self._instance)
        units = int(unit.max(initial=-1)) + 1 if self._instance.survive else 0
        up = (unit != np.arange(units)[:, None])[:, None]
        down = (np.unique(slots.zone) if by_zone else self._machine)[:units, None, None]
        keys = {"down": down, "client": self._client, "machine": self._machine}
        failover = builder.columns("failover", (units, *self._connect.shape), upper=up, **keys)
        builder.add(builder.rows((*failover.shape[:2], 1), "once", lower=1, upper=1), failover)
        rows = builder.rows(failover.shape, "stays", lower=0)
        builder.add(rows, failover)
        builder.add(rows, self._connect, -1.0 * up)
        return failover

    def _rent_machines(self, most: int) -> None:
        instance, builder, slots = self._instance, self._builder, self._slots
        fleet, machines = instance.fleet, slots.machines
        self._use = use = builder.columns("use", machines, machine=self._machine)
        if self._free or instance.tariff.rent or fleet.spread or fleet.fewest or most < machines:
            in_use(builder, [self._connect, *self._failover], use)
            builder.add(builder.rows(1, "fleet", lower=fleet.fewest, upper=most), use)
        if fleet.spread:
            rows = builder.rows(fleet.zone_count, "spread", lower=0, upper=1)
            builder.add(rows[slots.zone], use)
            loose = np.append(fleet.loose, False)[slots.known]
            builder.add(
                builder.rows(len(fleet.names), "one_zone", upper=1)[slots.known[loose]], use[loose]
            )
            builder.add(rows, builder.columns("in_each_zone", 1, upper=machines), -1)
        self._typed, self._kind = use[:, None], slots.kind[:, None]
        if fleet.types:
            self._kind = (np.arange(len(fleet.types)) if self._free else fleet.worthwhile)[None]
            keys = {"machine": self._machine[:, None], "vm": self._kind}
            self._typed = builder.columns("type", (machines, self._kind.size), **keys)
            rows = builder.rows(machines, "one_type", lower=0, upper=0)
            builder.add(rows[:, None], self._typed)
            builder.add(rows, use, -1)
        self._costs.append((self._typed, instance.tariff.rent * fleet.price[self._kind]))

    @property
    def _heaviest(self) -> Floats:
        """For each limit, a load that no machine can pass."""
        own, counted = self._audiences, self._instance.fleet.counted
        copies = self._slots.machines * (own.covered + own.uncovered).sum(axis=0)
        amounts = own.own.sum(axis=0) + own.entering
        return np.ceil(amounts @ counted + copies @ (counted[IN] + counted[OUT])) + 1

    def _peak(self, peak: float) -> tuple[Ints, Floats, Floats]:
        """By machine and limit: the columns that give room, what each gives, and what is there."""
        room = self._instance.fleet.room[self._slots.kind]
        peak, step = (
            min(peak, (self._heaviest / room).max(initial=0)),
            self._instance.objective_step,
        )
        if step and self._heaviest.max() <= _MOST_STEPS * (self._instance.load_step or 0):
            self._unit, part, parts = self._instance.load_step, step, math.floor(peak / step + 1e-6)
        else:
            part, parts = peak / _PEAK_PARTS, _PEAK_PARTS
        column = self._builder.columns("peak", 1, cost=part, upper=parts, integer=bool(self._unit))
        limited = room < math.inf
        gives = np.where(limited, room, 0)[:, :, None] * part
        return column, gives, np.where(limited, 0, self._heaviest)

    def _allowances(self) -> tuple[Ints, Floats, Floats]:
        fleet = self._instance.fleet
        room = fleet.allowance[self._kind] if fleet.full == 1 else np.full(1, math.inf)
        gives = np.atleast_3d(np.minimum(room, self._heaviest)).transpose(0, 2, 1)
        gives = np.broadcast_to(gives, (len(self._typed), *gives.shape[1:]))
        return self._typed, gives, gives.max(axis=2) * BOUND_SHARE * TOLERANCE

    def _limit_loads(self, x: Ints, flows: Forwarding, entry: Entry | None) -> None:
        """Loads count in their step where they have one, and huge ones in a power of two."""
        builder, own, (columns, gives, there) = self._builder, self._audiences, self._hold
        amounts, others = own.own.copy(), ~np.eye(x.shape[1], dtype=np.bool_)
        heard = own.by(own.senders.indices, own.sent, own.clients)
        amounts[:, IN] = np.maximum(amounts[:, IN] - heard, 0)  # `takes` counts those
        for limit, counts in enumerate(self._instance.fleet.counted.T):
            terms = [
                (x, (amounts @ counts)[:, None]),
                (flows.takes, flows.per_sender(own.sent @ counts[IN])),
                (flows.copies, flows.per_sender(own.sent @ counts[OUT])),
                (columns.T, -gives[:, limit].T),
            ]
            measure = np.maximum(counts[IN], counts[OUT])
            if entry and (total := own.entering[IN] @ measure):
                ways = counts[IN].max(), others * counts[OUT].any()
                terms.append(entry.amounts(own.uncovered @ measure, total, *ways))
            excess = math.ceil(math.log2(self._heaviest[limit] / _MOST_STEPS))
            unit = self._unit or 2.0 ** max(excess, 0)
            keys = {"machine": self._machine, "limit": limit} if x is self._connect else {}
            rows = builder.rows(x.shape[1], "load", upper=there[:, limit] / unit, unit=unit, **keys)
            for own_columns, loads in terms:
                builder.add(
                    rows, own_columns, np.rint(loads / unit) if self._unit else loads / unit
                )

    def _price_traffic(self, flows: Forwarding, entry: Entry | None) -> None:
        own, tariff, zone = self._audiences, self._instance.tariff, self._slots.zone
        parts = (np.arange(len(zone)), zone)
        self._costs.append((flows.copies, flows.per_sender(tariff.forwarded * own.sent[:, 0])))
        if tariff.crossing and len(zone):
            theirs, data = (
                self._instance.client_zone[:, None],
                own.own[:, [IN[1]]] + own.own[:, [OUT[1]]],
            )
            far = (theirs >= 0) & (theirs != zone)
            self._costs.append((self._connect, tariff.crossing * data * far))
            self._costs.append(
                (flows.between(zone), flows.per_sender(tariff.crossing * own.sent[:, 1]))
            )
        for unit, price in enumerate((tariff.forwarded, tariff.crossing)):
            if entry and price and (total := own.entering[IN[unit]]):
                apart = parts[unit][:, None] != parts[unit]
                columns, amounts = entry.amounts(own.uncovered[:, unit], total, 0.0, apart)
                self._costs.append((columns, price * amounts))

    def _limit_moves(self) -> None:
        fleet, start = self._instance.fleet, self._instance.start
        if start is not None and start.max_moves is not None:
            home = self._slots.places(fleet, start.home)
            clients = np.flatnonzero(home != NOWHERE)
            row = self._builder.rows(1, "moves", lower=len(clients) - start.max_moves)
            self._builder.add(row, self._connect[clients, home[clients]])

    def _break_symmetry(self) -> None:
        """Of two equal machines, the first has the heavier first client, or is the one in use."""
        instance, builder, slots = self._instance, self._builder, self._slots
        fleet, start = instance.fleet, instance.start
        held = (
            instance.pin
            if start is None or start.max_moves is None
            else np.r_[instance.pin, start.home]
        )
        free = np.flatnonzero(~np.isin(slots.known, held[held != NOWHERE]))
        traits = np.column_stack([slots.zone, fleet.room[slots.kind]])[free]
        order = np.lexsort(traits.T)
        equal = (traits[order[1:]] == traits[order[:-1]]).all(axis=1)
        first, second = free[order[:-1][equal]], free[order[1:][equal]]
        rows = builder.rows(len(first), "order", lower=0)
        builder.add(rows, self._use[first])
        builder.add(rows, self._use[second], -1)
        shares = self._audiences.own @ fleet.counted / self._heaviest
        heavy = self._connect[np.argsort(-shares.sum(axis=1), kind="stable")[:_ORDERED]]
        rows = builder.rows((len(heavy), len(first)), "order", lower=0)
        builder.add(rows, heavy[:, second], -1)
        later, earlier = np.tril_indices(len(heavy), -1)
        builder.add(rows[later], heavy[earlier][:, first])
