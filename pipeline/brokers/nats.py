"""NATS: the monitoring endpoint ``connz``, of one server or of all in a cluster."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from ...core.arrays import Floats
from ...core.errors import InputError
from ...instances.paths import AnyPath
from ...instances.text.objects import Node, read_documents
from ..options import Options, parse_instant
from ..report import NatsRead
from .export import (
    Connection,
    Counters,
    Export,
    Filter,
    Receiver,
    Subscription,
    choose,
    route_by,
    without_skipped,
)
from .wildcards import NATS

_URL = "http://HOST:8222/connz?subs=detail&auth=1"
_FETCH = f"Fetch '{_URL}' from each server"
_GLOBAL_ACCOUNT = "$G"
_SECONDS = {"y": 365 * 86400, "d": 86400, "h": 3600, "m": 60, "s": 1}
_BEYOND_CHANCE = 5
"""A subscription that should have got this many messages is unlikely to have got none."""
_TOLERANCE = 0.01
"""The share of all deliveries that the counters and the rates may disagree about."""


def read_nats(options: Options, topics: list[str], rates: Floats) -> Export:
    path = options.subscriptions
    servers, varz = _connections(path)
    accounts: dict[str, list[Subscription]] = defaultdict(list)
    received: Counter[tuple[str, Subscription]] = Counter()
    uptime: Counter[Receiver] = Counter()
    for server, connections in servers.items():
        for connection in connections:
            account = connection.text("account", _GLOBAL_ACCOUNT)
            spans = re.findall(r"(\d{1,9})([ydhms])", connection.text("uptime", "1s"))
            seconds = max(1, sum(int(count) * _SECONDS[unit] for count, unit in spans))
            for each, msgs in _subscriptions(
                connection, f" on {server}" if len(servers) > 1 else ""
            ):
                accounts[account].append(each)
                received[account, each] += msgs
                uptime[each.receiver] = max(uptime[each.receiver], seconds)
    if not accounts:
        raise InputError(f"{path}: has no subscriptions")
    account = choose("account", options.account, accounts, path)
    own = without_skipped(accounts[account], NATS, options)
    of_groups = dict.fromkeys(each for each in own if each.receiver.once)
    subscriptions = [*(each for each in own if not each.receiver.once), *of_groups]
    matches = route_by(NATS, subscriptions, topics)
    flow = {each: float(rates[rows].sum()) for each, rows in matches.items()}
    counted = {each: received[account, each] for each in own}
    if not options.ignore_counters and any(flow.values()):
        planned = {each: flow[each.filter] * uptime[each.receiver] for each in own}
        _require_agreement(path, counted, planned)
    rows = sum(map(len, accounts.values()))
    read = NatsRead(
        path=str(path),
        rows=rows,
        malformed=0,
        servers=len(servers),
        counted=sum(counted.values()),
    )
    others = rows - len(accounts[account])
    notes = [f"subscriptions of other accounts, left out: {others:,}"] if others else []
    export = Export(subscriptions, matches, read, notes)
    if options.problem != "cluster":
        return export
    names = _server_names(servers, varz)
    connections = [
        _connection(connection, names[server])
        for server, own in servers.items()
        for connection in own
        if connection.text("account", _GLOBAL_ACCOUNT) == account
    ]
    counters = {names[server]: _counters(pages) for server, pages in varz.items()}
    return replace(export, connections=connections, counters=counters)


def _server_names(servers: Iterable[str], varz: Mapping[str, list[Node]]) -> dict[str, str]:
    """A server goes by its id unless a ``varz`` gives it a name that no other has."""
    names = {id: varz[id][0].text("server_name", id) if id in varz else id for id in servers}
    holders = Counter(names.values())
    return {id: name if name and holders[name] == 1 else id for id, name in names.items()}


def _connection(connection: Node, machine: str) -> Connection:
    """One without a name goes by its user, or else by its address."""
    listed = connection.has("subscriptions_list_detail")
    details = connection.items("subscriptions_list_detail") if listed else []
    filters = [(each.text("subject"), each.text("qgroup", "")) for each in details]
    user, address = connection.text("authorized_user", ""), connection.text("ip", "")
    name = connection.text("name", "") or user or address or "unnamed"
    steady = sorted(str(each) for each in filters if not each[0].startswith("_INBOX."))
    sent = connection.whole("in_msgs", 0)
    return Connection(name, machine, filters, ("".join(steady), user, address), sent)


def _counters(varz: list[Node]) -> Counters:
    """Two snapshots of a server give a rate."""
    first, *later = sorted(
        (parse_instant(page.text("now")), page.whole("in_msgs") + page.whole("out_msgs"))
        for page in varz
    )
    if later and later[-1][0] > first[0] and later[-1][1] >= first[1]:
        return Counters(later[-1][1] - first[1], (later[-1][0] - first[0]) / 1e6, False)
    now, messages = [first, *later][-1]
    started = max(parse_instant(page.text("start")) for page in varz)
    return Counters(messages, max(now - started, 1) / 1e6, True)


def _require_agreement(
    path: AnyPath, counted: dict[Subscription, int], planned: dict[Subscription, float]
) -> None:
    """Raise where a subscription has messages on the server's counter or by the rates, not both.

    The rates may be a peak's, or for any period, so they are first scaled to the counters' total.
    """
    total = sum(counted.values())
    scale = total / sum(planned.values())
    silent = {
        each: planned[each] * scale
        for each, msgs in counted.items()
        if not msgs and planned[each] * scale >= _BEYOND_CHANCE
    }
    unexplained = {each: msgs for each, msgs in counted.items() if msgs and not planned[each]}
    causes = []
    if sum(silent.values()) > _TOLERANCE * total:
        causes.append(
            f"{_most(silent)} got no message, although the rates say that it should. It may be "
            "in another account, which auth=1 shows, or lack the permission"
        )
    if sum(unexplained.values()) > _TOLERANCE * total:
        causes.append(
            f"{_most(unexplained)} got {max(unexplained.values()):,} messages that no rate "
            "explains. They may be replies, or come from JetStream, another account or a "
            "mapped subject: add their subjects to the rates"
        )
    if causes:
        raise InputError(
            f"{path}: the server's own counters contradict the rates. {'. '.join(causes)}. "
            "--skip-subscriber NAME and --skip-topic FILTER leave out such subscriptions, and "
            "--ignore-counters plans by the rates alone"
        )


def _most(messages: Mapping[Subscription, float]) -> str:
    receiver, subject = max(messages, key=messages.__getitem__)
    others = f" (one of {len(messages):,} such subscriptions)" if len(messages) > 1 else ""
    return f"Subscriber {receiver.name!r} on {subject.pattern!r}{others}"


def _connections(path: AnyPath) -> tuple[dict[str, list[Node]], dict[str, list[Node]]]:
    """By server, with any ``varz``. That, or a ``routez``, tells which servers there must be."""
    pages: dict[str, list[Node]] = defaultdict(list)
    witnesses = []
    for document in read_documents(path, _FETCH):
        page = document.object("data") if document.has("server") else document  # by nats request
        if page.has("num_subscriptions"):
            raise page.error(f"is from subsz, which names no clients. {_FETCH}")
        if page.has("num_routes") or page.has("remotes"):
            witnesses.append(page)
        elif page.has("num_connections"):
            pages[page.text("server_id")].append(page)
        else:
            raise page.error(f"is not from a NATS server's connz. {_FETCH}")
    for page in witnesses:
        routes = page.items("routes") if page.whole("num_routes", 0) else []
        known = {page.text("server_id"), *(route.text("remote_id") for route in routes)}
        size = max(len(known), page.whole("remotes", 0) + 1)
        if missing := max(len(known - pages.keys()), size - len(pages)):
            raise page.error(
                f"shows a cluster of {size} servers, and the connz of {missing} of them is "
                f"missing. {_FETCH}, and pass a folder that holds them all"
            )
    varz = defaultdict(list)
    for page in witnesses:
        if page.has("in_msgs"):
            varz[page.text("server_id")].append(page)
    return {server: _all_of(path, server, own) for server, own in pages.items()}, dict(varz)


def _all_of(path: AnyPath, server: str, pages: list[Node]) -> list[Node]:
    """The connections of one server's pages, which must follow each other to the end."""
    total = max(page.whole("total") for page in pages)
    at_once = f"'{_URL}&limit={2 * total}'"
    connections: list[Node] = []
    for page in sorted(pages, key=lambda page: page.whole("offset")):
        if page.whole("offset") < len(connections):
            raise page.error(f"overlaps another page of server {server}. Keep one snapshot")
        if page.whole("offset") == len(connections) and page.has("connections"):
            connections += page.items("connections")
    changed = any(page.whole("total") != total for page in pages)
    if changed or len({each.whole("cid") for each in connections}) < len(connections):
        raise InputError(
            f"{path}: the connections of server {server} changed between its pages. Fetch them "
            f"at once with {at_once}"
        )
    # Under user= or acc=, the total includes connections that no page lists.
    ended = len(pages) == 1 and not pages[0].whole("offset")
    if len(connections) < total and not (ended and len(connections) < pages[0].whole("limit", 0)):
        raise InputError(
            f"{path}: a page is missing: server {server} has {total:,} connections. Fetch "
            f"'{_URL}&offset={len(connections)}' too and pass a folder that holds all pages, or "
            f"fetch them at once with {at_once}"
        )
    return connections


def _subscriptions(connection: Node, server: str) -> Iterator[tuple[Subscription, int]]:
    """Each with the number of messages that it has got."""
    if connection.has("stop"):
        raise connection.error(f"is a closed connection. {_FETCH}, without state=")
    if not connection.has("subscriptions_list_detail"):
        if connection.whole("subscriptions", 0) or connection.has("subscriptions_list"):
            raise connection.error(f"lacks the subjects with their queue groups. {_FETCH}")
        return
    detail = f"cid {connection.whole('cid')}{server}"
    client = Receiver(connection.text("name", "") or detail, detail, once=False)
    for each in connection.items("subscriptions_list_detail"):
        subject, group = each.text("subject"), each.text("qgroup", "")
        if fault := NATS.fault(subject):
            raise each.error(f"subject {subject!r} is not valid: {fault}")
        receiver = Receiver(group, "group", once=True) if group else client
        yield Subscription(receiver, Filter(subject)), each.whole("msgs", 0)
