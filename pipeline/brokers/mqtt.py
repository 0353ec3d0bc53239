"""MQTT: a table of clients and their filters, or EMQX's list of subscriptions."""

import re
from functools import partial

import numpy as np

from ...core.errors import InputError
from ...instances.paths import AnyPath
from ..options import Options
from ..raw.columns import Role
from ..raw.documents import Node, opening, read_documents
from ..raw.held import Faults, HeldRows
from ..raw.source import open_source
from ..report import SubscriptionsRead
from .export import Export, Filter, Receiver, Subscription, require_pages, route_by
from .options import BrokerOptions, Overlap
from .wildcards import MQTT

_URL = "http://HOST:18083/api/v5/subscriptions"
_FETCH = f"Fetch '{_URL}?page=1&limit=10000'"
_EMQX = re.compile(rb'\{("code":0,)?"(data":\[|meta":\{)')

_Rows = tuple[list[tuple[str, str]], dict[str, str], int]
"""Each client and filter, the columns that they came from, and the number of malformed rows."""


def read_mqtt(options: Options, flags: BrokerOptions) -> Export:
    path = options.subscriptions
    rows, columns, malformed = (_listed if _EMQX.match(opening(path)) else _tabled)(options)
    if not rows:
        raise InputError(f"{path}: has no subscriptions")
    once = flags.overlap != Overlap.EACH
    subscriptions = list(dict.fromkeys(_subscription(*row, once) for row in rows))
    read = SubscriptionsRead(
        path=str(path),
        columns=columns,
        rows=len(rows) + malformed,
        malformed=malformed,
        duplicates_merged=len(rows) - len(set(rows)),
        reverses_added=0,
    )
    return Export(subscriptions, partial(route_by, MQTT, subscriptions), read)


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
    return (mark, rest) if text.startswith("$queue/") else (None, text)


def _fault(text: str) -> str | None:
    group, pattern = _shared(text)
    fault = MQTT.fault(pattern)
    if group is not None and (not group or not pattern or MQTT.has_wildcard(group)):
        fault = "a shared one is $share/GROUP/FILTER"
    return fault and f"filter {text!r} is not valid: {fault}"


def _tabled(options: Options) -> _Rows:
    roles = [
        Role("subscriber", "--subscriber-column", options.subscriber_column, 0),
        Role("filter", "--topic-column", options.topic_column, 1),
    ]
    rows = HeldRows(open_source(options.subscriptions, roles, options.header))
    rows.require("subscriber", "filter")
    faults = [_fault(text) or "" for text in rows.table.data.column("filter").to_pylist()]
    rows.refuse(np.array(list(map(bool, faults)), np.bool_), faults.__getitem__)
    clients, filters = rows.kept(options.skip_malformed).data.to_pydict().values()
    return list(zip(clients, filters, strict=True)), rows.source.columns, rows.faults.count


def _listed(options: Options) -> _Rows:
    if options.subscriber_column or options.topic_column:
        raise InputError("--subscriber-column and --topic-column have no effect on EMQX's JSON")
    pages = read_documents(options.subscriptions, _FETCH)
    _require_all(options.subscriptions, [page.object("meta") for page in pages])
    rows, faults = [], Faults()
    for entry in (entry for page in pages for entry in page.items("data")):
        client, text = entry.text("clientid"), entry.text("topic")
        if fault := _fault(text) if client and text else "clientid or topic is empty":
            faults.add(entry.place, fault)
        else:
            rows.append((client, text))
    faults.require_none(len(rows) + faults.count, options.skip_malformed)
    return rows, {}, faults.count


def _require_all(path: AnyPath, metas: list[Node]) -> None:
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
    require_pages(path, pages, last, f"'{_URL}?page={{}}&limit={limit}'")
