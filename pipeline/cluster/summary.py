"""What `ingest` tells of a cluster: its size, and each server's predicted and measured load."""

import numpy as np
import pyarrow as pa

from ...core.arrow import compute
from ...core.numbers import plain
from ...problems.cluster.messaging import Messaging
from ...problems.cluster.traffic import traffic
from ...problems.ids import positions
from ..options import Options
from ..rates import Rates, total_rate
from ..report import ClusterReport, Server
from .clients import Clients


def report_on(
    options: Options, messaging: Messaging, clients: Clients, rates: Rates
) -> ClusterReport:
    heard = np.diff(messaging.plain.indptr) + np.bincount(
        messaging.queue_topic, minlength=len(messaging.rate)
    )
    read = {"subscriptions": clients.read}
    if source := options.given("events rates publications"):
        read[source.removeprefix("--")] = rates.read
    servers, notes = _servers(messaging, clients, rates.period), list(clients.notes)
    if servers and (absent := messaging.clients - sum(each.clients for each in servers)):
        placed = clients.placed["client"].combine_chunks().cast(pa.large_string())
        name = messaging.client_id(
            int(np.argmin(positions(pa.chunked_array([messaging.client_ids]), placed)))
        )
        notes.append(f"clients on no machine today, such as {name!r}: {absent:,}")
    if messaging.uncovered.any():
        notes.append(
            "messages with no known publisher are taken to enter evenly through all machines"
        )
    timed = [each.seconds is not None for each in clients.counters.values()]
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
        snapshots=0 if not timed else 2 if all(timed) and rates.period else 1,
        unmatched_filters=clients.unmatched,
        notes=notes,
    )


def _servers(messaging: Messaging, clients: Clients, period: float | None) -> list[Server]:
    ids, today = clients.machines
    names, counters = list(dict.fromkeys([*ids.to_pylist(), *clients.counters])), clients.counters
    machine = np.pad(today, (0, messaging.clients - len(today)), constant_values=-1)
    flow = traffic(messaging, None, machine, len(names))[0]
    predicted = dict(zip(names, (flow.received + flow.sent).tolist(), strict=True))
    connected = np.bincount(today[today >= 0], minlength=len(names)).tolist()
    measured = {name: own.messages / (own.seconds or 1) for name, own in counters.items()}
    scale = period
    if period is None or any(own.seconds is None for own in counters.values()):
        measured = {name: float(own.messages) for name, own in counters.items()}
        scale = sum(predicted[name] for name in counters) / (sum(measured.values()) or 1)
    servers = [
        Server(name, count, predicted[name], None, None)
        if name not in counters
        else Server(
            name, count, predicted[name], measured[name] * (scale or 0), counters[name].messages
        )
        for name, count in zip(names, connected, strict=True)
    ]
    return sorted(servers, key=lambda each: (len(each.machine), each.machine))
