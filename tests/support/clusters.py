"""Tiny clusters, the design's formula in plain Python, and the optimum by trying every plan."""

import math
import random
from collections import Counter, defaultdict
from itertools import product

import pubsubopt

COUNTS = {
    "capacity": ("in", "out"),
    "max_messages": ("in", "out"),
    "max_in": ("bytes in",),
    "max_out": ("bytes out",),
    "max_bandwidth": ("bytes in", "bytes out"),
    "max_connections": ("clients",),
}


def columns(rows, *names):
    return {name: [row[at] for row in rows] for at, name in enumerate(names)}


def random_cluster(seed, kind="whole", topics=3, subscribers=5, pairs=7, **fixed):
    """Groups, copies, pins, zones, each objective and each form of fleet come up by chance."""
    from support.tiny import draw_rate

    rng = random.Random(f"cluster {seed} {kind}")
    survive = fixed.pop("survive", rng.choice([None, None, None, "machine", "zone"]))
    clients = [f"c{c}" for c in range(rng.randint(2, subscribers - 2 * bool(survive)))]
    rates = {f"t{t}": draw_rate(rng, kind) for t in range(rng.randint(1, topics))}
    groups, whole = (
        rng.choice([[None], [None, "g"], [None, "g", "g", "h", "h"]]),
        rng.random() < 0.6,
    )
    taken = {(rng.choice(clients), rng.choice([*rates]), rng.choice(groups)) for _ in range(pairs)}
    taken = [(*row, rng.choice([1, 1, 1, 2])) for row in sorted(taken, key=str)]
    sent = [
        (client, topic, None if whole or rng.random() < 0.5 else rate / 4)
        for topic, rate in rates.items()
        for client in rng.sample(clients, rng.randint(whole, 2))
    ]
    zones = ["a", "b"] if survive == "zone" or rng.random() < 0.3 else []
    form = rng.choice(["rented", "counted", "listed"])
    machines = rng.randint(2 if survive else 1, 3)
    places = [
        (client, rng.choice([None, *zones]), "m2" if machines > 1 and rng.random() < 0.1 else None)
        for client in clients
    ]
    total = sum(rates.values()) + sum(rates[row[1]] * row[3] for row in taken)

    def limit(name):
        if name == "max_connections":
            return rng.randint(max(len(clients) // 2, 1), len(clients))
        amount = total * rng.uniform(0.55, 1.5) * (1 if name == "capacity" else 2)
        amount = math.ceil(amount) if kind == "whole" else amount
        return amount if name == "capacity" else f"{amount:.6f} B/s"

    names = rng.sample(["capacity", "capacity", "max_out", "max_in", "max_connections"], 2)
    names = sorted(set(names[: rng.randint(1, 2)]))
    given = {name: limit(name) for name in names} | {"period": 1}
    given["minimise"] = rng.choice(
        ["cost", "cost", "forwarded"] + ["peak"] * (form != "rented") * 3
    )
    if zones and rng.random() < 0.7:
        given |= {"vm_price": rng.choice([0, 0.01]), "cross_zone_price": rng.choice([1, 100])}
        given["out_price"] = rng.choice([0, 0, 10])
    else:
        given |= {"vm_cost": rng.choice([0, 1, 8]), "traffic_cost": rng.choice([0, 0.125, 1])}
    if form == "listed":
        given["machines"] = {"machine": [f"m{m + 1}" for m in range(machines)]}
        given["machines"][names[0]] = [rng.choice([None, limit(names[0])]) for _ in range(machines)]
        given["machines"] |= {"zone": (zones * 2)[:machines]} if zones else {}
    else:
        given |= ({"machines": machines} if form == "counted" else {}) | {"zones": zones or None}
    given |= {"survive": survive, "min_machines": rng.choice([None, None, None, 2])}
    return pubsubopt.from_tables(
        "cluster",
        topics=columns(
            [(t, r, rng.randint(1, 3)) for t, r in rates.items()], "topic", "rate", "size"
        ),
        subscriptions=columns(taken, "subscriber", "topic", "group", "copies"),
        publications=columns(sent, "publisher", "topic", "rate"),
        clients=columns(places, "client", "zone", "machine"),
        **given | fixed,
    )


class Formula:
    """From the instance's tables. Its fleet gives the allowances and prices as numbers."""

    def __init__(self, instance):
        tables = {name: table.to_pylist() for name, table in instance.tables().items()}
        self.instance, self.clients, self.known = instance, tables["clients"], {}
        self.topics = {row["topic"]: row for row in tables["topics"]}
        self.taken, self.sent = defaultdict(lambda: defaultdict(Counter)), defaultdict(dict)
        for row in tables["subscriptions"]:
            self.taken[row["topic"]][row.get("group")][row["subscriber"]] = row.get("copies", 1)
        for row in tables.get("publications", ()):
            self.sent[row["topic"]][row["publisher"]] = row["rate"]

    def flows(self, where):
        """Each machine's amounts, the messages and bytes of each route, and each client's bytes."""
        if (key := tuple(where.values())) not in self.known:
            self.known[key] = self._flows(where)
        return self.known[key]

    def _flows(self, where):
        live, load = set(where.values()), defaultdict(Counter)
        routes, data = defaultdict(Counter), Counter()

        def carry(machine, way, rate, size):
            load[machine].update({way: rate, f"bytes {way}": rate * size})

        for machine in where.values():
            load[machine]["clients"] += 1
        for name, topic in self.topics.items():
            size, missed = topic.get("size") or 0, dict.fromkeys(live, 1.0)
            for group, members in self.taken[name].items():
                here = Counter()
                for client, copies in members.items():
                    share = copies / members.total() if group else copies
                    carry(where[client], "out", topic["rate"] * share, size)
                    data[client] += topic["rate"] * share * size
                    here[where[client]] += copies
                for machine, copies in here.items():
                    missed[machine] *= 1 - copies / members.total() if group else 0
            rest = topic["rate"] - sum(self.sent[name].values())
            sources = [(where[client], rate) for client, rate in self.sent[name].items()]
            sources += [(m, rest / len(live)) for m in live if rest > 1e-9 * topic["rate"]]
            data.update({client: rate * size for client, rate in self.sent[name].items()})
            for source, rate in sources:
                carry(source, "in", rate, size)
                for machine in set(live) - {source}:
                    copied = rate * (1 - missed[machine])
                    carry(source, "out", copied, size)
                    carry(machine, "in", copied, size)
                    routes[source, machine].update(messages=copied, bytes=copied * size)
        return load, routes, data

    def objective(self, where, backup, zone, rows):
        """None where a limit is broken. `rows` has the kinds that each machine in use may be of."""
        instance, fleet, survive = self.instance, self.instance.fleet, self.instance.survive
        unit = zone if survive == "zone" else {machine: machine for machine in zone}
        states = [where] + [
            {c: backup[c] if unit[m] == down else m for c, m in where.items()}
            for down in (set(unit.values()) if survive else ())
        ]
        loads, peak, rent = [self.flows(state)[0] for state in states], 0, 0
        for machine, kinds in rows.items():
            worst = [
                max(sum(load[machine][part] for part in COUNTS[name]) for load in loads)
                for name in fleet.limits
            ]
            shares = {k: max(worst / (fleet.allowance[k] + 1e-150)) for k in kinds}
            if not (fits := [k for k in kinds if shares[k] <= fleet.full * (1 + 1e-9)]):
                return None
            peak, rent = max(peak, shares[fits[0]]), rent + min(fleet.price[fits])
        if instance.minimise == "peak":
            return peak
        _, routes, data = self.flows(where)
        forwarded = sum(route["messages"] for route in routes.values())
        crossing = sum(route["bytes"] for (a, b), route in routes.items() if zone[a] != zone[b])
        crossing += sum(
            data[row["client"]]
            for row in self.clients
            if row.get("zone") and row["zone"] != zone[where[row["client"]]]
        )
        tariff = instance.tariff
        return (
            tariff.rent * rent
            + tariff.forwarded * forwarded
            + tariff.crossing * crossing
            + tariff.fixed
        )


def _choices(count, known, most):
    """So many machines: known ones by name, and others by numbers in the order of first use."""
    if count == 0:
        yield ()
        return
    for chosen in _choices(count - 1, known, most):
        new = len(set(chosen) - set(known))
        for machine in [*known, *range(new + 1 if most is not None else 0)]:
            if most is None or len({*chosen, machine}) <= most:
                yield (*chosen, machine)


def cluster_optimum(instance):
    """An instance with a start is held to its limits on moves."""
    formula, fleet, start = Formula(instance), instance.fleet, instance.start
    clients, found = [row["client"] for row in formula.clients], []
    known = {
        n: z for n, z, shut in zip(fleet.names, fleet.zone, fleet.closed, strict=True) if not shut
    }
    zones, size = fleet.zones or (None,), len(clients)
    fixed = known if fleet.listed is not None else start.plan.names if start else ()
    most = None if fleet.listed is not None else fleet.most
    for chosen in _choices(size * (2 if instance.survive else 1), [*known], most):
        where, backup = (dict(zip(clients, chosen[at:], strict=False)) for at in (0, size))
        used = list(dict.fromkeys(chosen))
        if len(used) < fleet.fewest or any(where[c] == m for c, m in backup.items()):
            continue
        if any(
            row.get("machine") not in (None, "", where[row["client"]]) for row in formula.clients
        ):
            continue
        if start and start.max_moves is not None:
            homes = [fleet.names[home] if home >= 0 else None for home in start.home]
            moves = sum(h in known and h != m for h, m in zip(homes, chosen, strict=False))
            if moves > start.max_moves:
                continue
        kinds = range(len(fleet.price))
        rows = {m: kinds if most is not None else [fleet.names.index(m)] for m in used}
        for placed in product(*([zones[known[m]]] if m in fixed else zones for m in used)):
            zone, counts = dict(zip(used, placed, strict=True)), [placed.count(z) for z in zones]
            if most is not None and max(counts) - min(counts) > 1:
                continue
            if instance.survive != "zone" or all(
                zone[where[c]] != zone[m] for c, m in backup.items()
            ):
                found.append(formula.objective(where, backup, zone, rows))
    return min((value for value in found if value is not None), default=None)
