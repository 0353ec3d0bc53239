"""What `ingest` tells of a cluster: its size, and each server's predicted and measured load."""

import numpy as np
import pyarrow as pa

from ...core.arrow import compute
from ...core.numbers import plain
from ...problems.cluster.messaging import Messaging
from ...problems.cluster.plan import by_number
from ...problems.cluster.traffic import traffic
from ...problems.ids import positions
from ..options import Options
from ..rates import Rates, total_rate
from ..report import ClusterReport, Input, Server
from .clients import Clients


def report_on(
    options: Options, messaging: Messaging, clients: Clients, rates: Rates, senders: Input | None
) -> ClusterReport:
    heard = np.diff(messaging.plain.indptr) + np.bincount(
        messaging.queue_topic, minlength=len(messaging.rate)
    )
    read = {"subscriptions": clients.read} | ({"publications": senders} if senders else {})
    if source := options.given("events rates publications"):
        read[source.removeprefix("--")] = rates.read
    servers, notes = _servers(messaging, clients, rates.period), list(clients.notes)
    if servers and (absent := messaging.clients - sum(each.clients for each in servers)):
        placed = clients.placed["client"].combine_chunks().cast(pa.large_string())
        name = messaging.client_id(
            int(np.argmin(positions(pa.chunked_array([messaging.client_ids]), placed)))
        )
        notes.append(
            f"clients on no machine today, such as {name!r}: {absent:,}. Today's loads leave out "
            "their traffic. A column machine in the publications places a publisher"
        )
    if messaging.uncovered.any():
        notes.append(
            "messages with no known publisher are taken to enter evenly through all machines"
        )
    return ClusterReport(
        out=str(options.out),
        pairs=messaging.plain.nnz + messaging.members.nnz,
        subscribers=len(np.union1d(messaging.plain.indices, messaging.members.indices)),
        topics=len(messaging.rate),
        total_rate=total_rate(rates.read.path, messaging.rate),
        period=rates.period and plain(rates.period),
        topics_without_subscribers=int(np.count_nonzero(heard == 0)),
        topics_without_rate=len(messaging.rate) - len(rates.topics),
        default_rate=options.default_rate or 0.0,
        read=read,
        clients=messaging.clients,
        publishers=len(np.unique(messaging.published.indices)),
        groups=len(compute.unique(messaging.queue_ids)),
        plan_out=options.plan_out and str(options.plan_out),
        servers=servers,
        unmatched_filters=clients.unmatched,
        notes=notes,
    )


def _servers(messaging: Messaging, clients: Clients, period: float | None) -> list[Server]:
    (ids, today), counters = clients.machines, clients.counters
    names = list(dict.fromkeys([*ids.to_pylist(), *counters]))
    machine = np.pad(today, (0, messaging.clients - len(today)), constant_values=-1)
    flow = traffic(messaging, None, machine, len(names))[0]
    predicted, connected = (
        flow.received + flow.sent,
        np.bincount(machine + 1, minlength=len(names) + 1),
    )
    rate = {name: own.messages / own.seconds for name, own in counters.items()}
    total = sum(rate.values()) if len(rate) == len(names) else 0
    servers = [
        Server(
            machine=name,
            clients=int(connected[at + 1]),
            predicted=float(predicted[at]),
            predicted_share=float(predicted[at] / (predicted.sum() or 1)),
            measured=rate[name] * period if period and name in rate else None,
            measured_share=rate[name] / total if total else None,
            since_start=name in counters and counters[name].since_start,
        )
        for at, name in enumerate(names)
    ]
    return sorted(servers, key=lambda each: by_number(each.machine))
