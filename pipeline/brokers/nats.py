"""NATS: the monitoring endpoint ``connz``, of one server or of all in a cluster."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from ...core.errors import InputError
from ...instances.paths import AnyPath
from ..options import Options
from ..raw.documents import Node, read_documents
from ..report import Input
from .export import Export, Filter, Receiver, Subscription, choose, route_by
from .options import BrokerOptions
from .wildcards import NATS

_URL = "http://HOST:8222/connz?subs=detail&auth=1"
_FETCH = f"Fetch '{_URL}' from each server"
_GLOBAL_ACCOUNT = "$G"


def read_nats(options: Options, flags: BrokerOptions) -> Export:
    path = options.subscriptions
    servers = _connections(path)
    accounts: dict[str, list[Subscription]] = defaultdict(list)
    for server, connections in servers.items():
        for connection in connections:
            for each in _subscriptions(connection, f" on {server}" if len(servers) > 1 else ""):
                accounts[connection.text("account", _GLOBAL_ACCOUNT)].append(each)
    if not accounts:
        raise InputError(f"{path}: has no subscriptions")
    own = accounts[choose("account", flags.account, accounts, path)]
    of_groups = dict.fromkeys(each for each in own if each.receiver.once)
    subscriptions = [*(each for each in own if not each.receiver.once), *of_groups]
    read = Input(path=str(path), columns={}, rows=sum(map(len, accounts.values())), malformed=0)
    others = read.rows - len(own)
    notes = [f"subscriptions of other accounts, left out: {others:,}"] if others else []
    return Export(subscriptions, partial(route_by, NATS, subscriptions), read, notes)


def _connections(path: AnyPath) -> dict[str, list[Node]]:
    """By server."""
    pages: dict[str, list[Node]] = defaultdict(list)
    for page in read_documents(path, _FETCH):
        if page.has("num_subscriptions"):
            raise page.error(f"is from subsz, which names no clients. {_FETCH}")
        if not page.has("num_connections"):
            raise page.error(f"is not from a NATS server's connz. {_FETCH}")
        pages[page.text("server_id")].append(page)
    return {server: _all_of(path, server, own) for server, own in pages.items()}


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
    if len(connections) < total:
        raise InputError(
            f"{path}: a page is missing: server {server} has {total:,} connections. Fetch "
            f"'{_URL}&offset={len(connections)}' too and pass a folder that holds all pages, or "
            f"fetch them at once with {at_once}"
        )
    return connections


def _subscriptions(connection: Node, server: str) -> Iterator[Subscription]:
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
        yield Subscription(receiver, Filter(subject))
