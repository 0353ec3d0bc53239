"""MQTT: a table of clients and their filters, or EMQX's or NanoMQ's list of subscriptions."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa

from ...core.arrow import text_column
from ...core.errors import InputError
from ...core.table import Table
from ...instances.paths import AnyPath
from ...instances.text.files import opening
from ...instances.text.objects import Node, read_documents
from ...instances.text.rows import Checked, Rows
from ...instances.text.source import Role, open_source
from ..options import DollarQueue, Options, Overlap
from ..report import SubscriptionsRead
from .export import (
    Connection,
    Export,
    Filter,
    Receiver,
    Subscription,
    require_pages,
    route_by,
    today_of,
    without_skipped,
)
from .wildcards import MQTT, match

_URL = "http://HOST:18083/api/v5/subscriptions"
_FETCH = f"Fetch '{_URL}?page=1&limit=10000'"
_EMQX = re.compile(rb'\{("code":0,)?"(data":\[|meta":\{)')


def read_mqtt(options: Options, topics: list[str]) -> Export:
    path = options.subscriptions
    found, nodes = _listed(options) if _EMQX.match(opening(path)) else (_tabled(options), {})
    found.require("subscriber", "filter")
    faults = [_fault(text) or "" for text in found.table.data["filter"].to_pylist()]
    found.refuse(np.array(list(map(bool, faults)), np.bool_), faults.__getitem__)
    columns = (table := found.kept(options.skip_malformed)).data.to_pydict()
    rows: list[tuple[str, str]] = list(zip(columns["subscriber"], columns["filter"], strict=True))
    if not rows:
        raise InputError(f"{path}: has no subscriptions")
    queues = _named_queues(
        {text for _, text in rows if text.startswith("$queue/")}, topics, options
    )
    once = options.overlap == Overlap.ONE
    listed = (_subscription(client, queues.get(text, text), once) for client, text in rows)
    subscriptions = without_skipped(dict.fromkeys(listed), MQTT, options)
    read = SubscriptionsRead(**found.summary, duplicates_merged=len(rows) - len(set(rows)))
    export = Export(subscriptions, route_by(MQTT, subscriptions, topics), read)
    if options.problem != "cluster":
        return export
    if any(columns.get("group", ())):
        raise InputError(f"{path}: has a column of groups. Write those as $share/GROUP/FILTER")
    if "machine" in columns:
        nodes = dict(zip(*today_of(table, "subscriber").to_pydict().values(), strict=True))
    filters: dict[str, list[tuple[str, str]]] = {client: [] for client in nodes}
    for client, text in dict.fromkeys(rows):
        group, pattern = _shared(queues.get(text, text))
        filters.setdefault(client, []).append((pattern, f"{group}/{pattern}" if group else ""))
    connections = [Connection(name, nodes.get(name, ""), own) for name, own in filters.items()]
    return replace(export, connections=connections)


def _named_queues(texts: set[str], topics: list[str], options: Options) -> dict[str, str]:
    """Each ``$queue/NAME/FILTER`` of EMQX 6 as a shared subscription, if that is what they are.

    Before EMQX 6, all that follows ``$queue/`` is the filter. The topics may rule out one reading.
    """
    if not texts or options.dollar_queue == DollarQueue.SHARED:
        return {}
    shared = {text: text.removeprefix("$queue/") for text in sorted(texts)}
    named = {text: rest.partition("/")[::2] for text, rest in shared.items()}
    filters = {name: pattern for name, pattern in named.values() if pattern}
    if options.dollar_queue is None:
        found = match(MQTT, [*shared.values(), *filters.values()], topics)
        as_shared = any(len(found[pattern]) for pattern in shared.values())
        as_named = any(len(found[pattern]) for pattern in filters.values())
        if as_shared and not as_named:
            return {}
        if as_shared or not as_named:
            raise InputError(
                f"{options.subscriptions}: {min(texts)!r} has two readings. Pass --dollar-queue "
                "shared if all after $queue/ is the filter, as up to EMQX 5, or --dollar-queue "
                "named if a queue's name comes first, as in EMQX 6"
            )
    if bare := [text for text, (name, _) in named.items() if name not in filters]:
        raise InputError(
            f"{options.subscriptions}: {bare[0]!r} names a queue, but not the topics that it "
            f"takes. Write it as {bare[0]}/FILTER"
        )
    return {text: f"$share/{name}/{filters[name]}" for text, (name, _) in named.items()}


def _subscription(client: str, text: str, once: bool) -> Subscription:
    """A group gets a copy for each of its different filters, whatever a client gets."""
    group, pattern = _shared(text)
    receiver = (
        Receiver(client, "client", once) if group is None else Receiver(group, "group", False)
    )
    return Subscription(receiver, Filter(pattern))


def _shared(text: str) -> tuple[str | None, str]:
    """The group of a shared subscription, and the filter without it."""
    mark, _, rest = text.partition("/")
    if mark == "$share":
        group, _, pattern = rest.partition("/")
        return group, pattern
    if mark in ("$queue", "$q") and mark != text:
        return mark, rest
    return None, text.removeprefix("$exclusive/")


def _fault(text: str) -> str | None:
    group, pattern = _shared(text)
    fault = MQTT.fault(pattern)
    if group is not None and (not group or not pattern or MQTT.has_wildcard(group)):
        fault = "a shared one is $share/GROUP/FILTER"
    return fault and f"filter {text!r} is not valid: {fault}"


def _tabled(options: Options) -> Rows:
    roles = [
        Role("subscriber", "--subscriber-column", options.subscriber_column, 0),
        Role("filter", "--topic-column", options.topic_column, 1),
    ]
    if options.problem == "cluster":
        roles += [Role("machine", optional=True), Role("group", optional=True)]
    return Rows(open_source(options.subscriptions, roles, options.dialect))


def _listed(options: Options) -> tuple[Checked, dict[str, str]]:
    """With each client's node. Pages of ``/clients`` add those that only publish."""
    if options.subscriber_column or options.topic_column:
        raise InputError("--subscriber-column and --topic-column have no effect on EMQX's JSON")
    documents = read_documents(options.subscriptions, _FETCH)
    clients = [it for it in documents if any(own.has("connected") for own in it.items("data")[:1])]
    pages = [page for page in documents if page not in clients]
    for own, url in ((pages, _URL), (clients, _URL.replace("subscriptions", "clients"))):
        if any(page.has("meta") or not page.has("code") for page in own):  # NanoMQ has no pages
            _require_all(options.subscriptions, [page.object("meta") for page in own], url)
    entries = [entry for page in pages for entry in page.items("data")]
    placed = [*entries, *(entry for page in clients for entry in page.items("data"))]
    nodes = {entry.text("clientid"): entry.text("node", "") for entry in placed}
    cells = [text_column([entry.text(key) for entry in entries]) for key in ("clientid", "topic")]
    data = pa.Table.from_arrays(cells, ["subscriber", "filter"])
    return Checked(Table(data, str(options.subscriptions), lambda row: entries[row].place)), nodes


def _require_all(path: AnyPath, metas: list[Node], url: str) -> None:
    """A page says that another follows, or how many rows there are in all."""
    limit, *others = {meta.whole("limit") for meta in metas}
    if others or limit < 1:
        raise InputError(f"{path}: the pages must all have one positive limit. {_FETCH}")
    last = max(
        meta.whole("page") + bool(meta.value["hasnext"])
        if meta.has("hasnext")
        else -(-meta.whole("count") // limit)
        for meta in metas
    )
    pages = [meta.whole("page") for meta in metas]
    require_pages(path, pages, last, f"'{url}?page={{}}&limit={limit}'")
