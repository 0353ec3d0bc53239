"""RabbitMQ: bindings and exchanges from its API or rabbitmqctl. A queue is a subscriber."""

import re
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from ...core.arrays import Indices
from ...core.errors import InputError
from ...instances.paths import AnyPath
from ...instances.text.dialect import Dialect
from ...instances.text.files import opening
from ...instances.text.objects import Node, read_documents
from ...instances.text.rows import Rows
from ...instances.text.source import Role, open_source
from ..options import Options
from ..report import Input
from .export import (
    Export,
    Filter,
    Matches,
    Receiver,
    Subscription,
    choose,
    require_pages,
    without_skipped,
)
from .wildcards import AMQP, LITERAL, match, require_room

_API = "http://HOST:15672/api"
_SYNTAX = {"topic": AMQP, "direct": LITERAL}
_BUILT_IN = {
    "amq.direct": "direct",
    "amq.fanout": "fanout",
    "amq.topic": "topic",
    "amq.headers": "headers",
    "amq.match": "headers",
    "amq.rabbitmq.trace": "topic",
    "amq.rabbitmq.log": "topic",
    "amq.rabbitmq.event": "topic",
}
"""The exchanges that no definitions list."""
_COLUMNS = {
    "bindings": {
        "source": "source_name",
        "destination": "destination_name",
        "destination_type": "destination_kind",
        "routing_key": "routing_key",
    },
    "exchanges": {key: key for key in ("name", "type", "arguments", "policy")},
}
"""For each key of the API, the column of rabbitmqctl."""
_NO_TOPICS: Indices = np.empty(0, np.int32)


class _Binding(NamedTuple):
    source: str
    key: str
    destination: str
    to_queue: bool


class _Exchange(NamedTuple):
    """Its `alternate` takes the messages that none of its `bindings` match."""

    entry: Node
    type: str
    alternate: str | None
    bindings: list[_Binding]
    unknown_policy: str


def read_rabbitmq(options: Options, keys: list[str]) -> Export:
    path = options.subscriptions
    entries, definitions = _entries(path, "bindings", "routing_key")
    if not options.exchanges and not definitions:
        raise InputError(
            f"{path}: bindings do not say how an exchange routes. Fetch '{_API}/exchanges', and "
            "pass it as --exchanges"
        )
    vhost, bindings = _bindings(path, entries, options)
    exchanges = _exchanges(vhost, bindings, definitions, options)
    entry = _entry_exchange(path, bindings, exchanges, options.exchange)
    reached = _reached(entry, exchanges, options)
    used = [binding for exchange in reached.values() for binding in exchange.bindings]
    streams = {
        queue.text("name")
        for queue in _listed(definitions, "queues", vhost)
        if queue.text("type", _argument(queue, "x-queue-type") or "") == "stream"
    }
    subscriptions = dict.fromkeys(
        Subscription(receiver, Filter(each.key, each.source))
        for each in used
        if each.to_queue
        for receiver in _receivers(each.destination, streams, options)
    )
    notes = [f"messages enter at the exchange {entry!r} of the vhost {vhost!r}"]
    declared_bindings = sum(bool(each.text("source")) for each in entries)
    if unused := declared_bindings - sum(bool(each.source) for each in used):
        notes.append(f"bindings that they cannot reach, left out: {unused:,}")
    if definitions:
        notes.append(f"definitions omit exclusive queues. '{_API}/bindings' has them")
    read = Input(path=str(path), columns={}, rows=len(entries), malformed=0)
    kept = without_skipped(subscriptions, AMQP, options)
    return Export(kept, _route(entry, reached, keys), read, notes)


def _receivers(queue: str, streams: set[str], options: Options) -> list[Receiver]:
    """The consumers of a queue share its messages, but each reader of a stream gets them all."""
    if queue not in streams:
        return [Receiver(queue, "queue", once=True)]
    if not 1 <= (readers := options.stream_readers or 0) <= 10_000:
        raise InputError(
            f"{options.subscriptions}: {queue!r} is a stream, whose readers each get every "
            "message. Say how many read a stream with --stream-readers, from 1 to 10,000"
        )
    return [Receiver(queue, f"reader {at + 1}", once=True) for at in range(readers)]


def _entries(path: AnyPath, kind: str, mark: str) -> tuple[list[Node], list[Node]]:
    """The objects of a list, of its pages, or of the definitions, and any such definitions."""
    if kind in _COLUMNS and opening(path)[:1] not in (b"", b"[", b"{"):
        return _tabled(path, kind), []
    fetch = f"Fetch '{_API}/{kind}'"
    documents, entries = read_documents(path, fetch), []
    for document in documents:
        key = next((key for key in ("items", kind) if document.has(key)), None)
        found = document.items(key) if key or isinstance(document.value, list) else None
        if found is None or (found and not found[0].has(mark)):
            raise document.error(f"is not a list of RabbitMQ's {kind}. {fetch}")
        entries += found
    if pages := [document for document in documents if document.has("items")]:
        url = f"'{_API}/{kind}?page={{}}&page_size={pages[0].whole('page_size')}'"
        last = max(page.whole("page_count") for page in pages)
        require_pages(path, [page.whole("page") for page in pages], last, url)
    return entries, [document for document in documents if document.has(kind)]


def _tabled(path: AnyPath, kind: str) -> list[Node]:
    """A table of rabbitmqctl in the form of the API. Its arguments are a list of Erlang's pairs."""
    roles = [
        Role(column, optional=key in ("arguments", "policy"))
        for key, column in _COLUMNS[kind].items()
    ]
    source = open_source(path, roles, Dialect("\t", header=True, shared=True))
    rows = Rows(source).kept(None).data.to_pylist()
    entries = [{key: row.get(column) for key, column in _COLUMNS[kind].items()} for row in rows]
    for entry in entries:
        pairs = re.findall(r'\{(?:<<)?"([^"]*)"[^"{}]*"([^"]*)"', entry.get("arguments") or "")
        entry["arguments"] = dict(pairs)
    return Node(entries, path).items()


def _listed(definitions: list[Node], kind: str, vhost: str) -> list[Node]:
    entries = (each for whole in definitions if whole.has(kind) for each in whole.items(kind))
    return [each for each in entries if each.text("vhost", vhost) == vhost]


def _bindings(path: AnyPath, entries: list[Node], options: Options) -> tuple[str, list[_Binding]]:
    """The virtual host that is meant, and its bindings."""
    vhosts: dict[str, list[_Binding]] = defaultdict(list)
    for entry in entries:
        source, destination = entry.text("source"), entry.text("destination")
        kind = entry.text("destination_type")
        if kind not in ("queue", "exchange") or not destination:
            raise entry.error("its destination is neither a queue nor an exchange")
        binding = _Binding(source, entry.text("routing_key"), destination, kind == "queue")
        vhosts[entry.text("vhost", options.vhost or "/")].append(binding)
    if not vhosts:
        raise InputError(f"{path}: has no bindings")
    likely = [
        name for name, own in vhosts.items() if any(b.source == options.exchange for b in own)
    ]
    vhost = choose(
        "vhost", options.vhost, likely if likely and options.vhost is None else vhosts, path
    )
    return vhost, vhosts[vhost]


def _exchanges(
    vhost: str, bindings: list[_Binding], definitions: list[Node], options: Options
) -> dict[str, _Exchange]:
    path = options.exchanges or options.subscriptions
    declared, more = _entries(path, "exchanges", "type")
    built_in = Node([{"name": name, "type": kind} for name, kind in _BUILT_IN.items()], path)
    policies = _listed(more or definitions, "policies", vhost)
    if options.policies:
        policies = _entries(options.policies, "policies", "pattern")[0]
    by_source: dict[str, list[_Binding]] = defaultdict(list)
    for binding in bindings:
        by_source[binding.source].append(binding)
    exchanges = {}
    for each in (*built_in.items(), *declared):
        if each.text("vhost", vhost) == vhost:
            name, kind = each.text("name"), each.text("type")
            if kind == "x-delayed-message":
                kind = _argument(each, "x-delayed-type") or kind
            policy = _policy(name, vhost, policies)
            alternate = _argument(each, "alternate-exchange") or (
                policy and policy.object("definition").text("alternate-exchange", "")
            )
            unknown = "" if policy or alternate else each.text("policy", "")
            exchanges[name] = _Exchange(each, kind, alternate or None, by_source[name], unknown)
    return exchanges


def _policy(exchange: str, vhost: str, policies: list[Node]) -> Node | None:
    """Of the policies that match an exchange, only the one of highest priority applies."""
    matching = []
    for each in policies:
        applies = each.text("apply-to", "all") in ("all", "exchanges")
        try:
            if applies and each.text("vhost", vhost) == vhost and exchange:
                matching += [each] if re.search(each.text("pattern"), exchange) else []
        except re.error as error:
            raise each.error(f"its pattern cannot be read: {error}") from None
    return max(matching, key=lambda each: each.whole("priority", 0), default=None)


def _entry_exchange(
    path: AnyPath, bindings: list[_Binding], exchanges: dict[str, _Exchange], given: str | None
) -> str:
    """The exchange that the rates' messages are published to. The default one has no name."""
    sources = {each.source for each in bindings}
    passing_on = {name for name, each in exchanges.items() if each.alternate}
    if given is not None:
        return choose(
            "exchange", "" if given == "amq.default" else given, sources | passing_on, path
        )
    sources |= passing_on - _BUILT_IN.keys()
    fed = {each.destination for each in bindings if not each.to_queue}
    fed |= {each.alternate for each in exchanges.values()}
    return choose("exchange", None, sources - fed - {""} or sources, path)


def _reached(entry: str, exchanges: dict[str, _Exchange], options: Options) -> dict[str, _Exchange]:
    """The exchanges that bindings and alternates lead to from the `entry`."""
    reached: dict[str, _Exchange] = {}
    waiting = [entry]
    while waiting:
        if (name := waiting.pop()) in reached:
            continue
        if name not in exchanges:
            path = options.exchanges or options.subscriptions
            raise InputError(f"{path}: lacks the exchange {name!r}. Fetch '{_API}/exchanges'")
        exchange = reached[name] = exchanges[name]
        if exchange.unknown_policy:
            raise exchange.entry.error(
                f"the exchange {name!r} has the policy {exchange.unknown_policy!r}, which may set "
                f"an alternate exchange. Fetch '{_API}/policies', and pass it as --policies"
            )
        waiting += [each.destination for each in exchange.bindings if not each.to_queue]
        if exchange.alternate in exchanges:  # RabbitMQ drops what it would pass to a missing one
            waiting.append(str(exchange.alternate))
    return reached


def _argument(exchange: Node, name: str) -> str | None:
    """No arguments at all may be written as an empty list."""
    if not exchange.has("arguments") or not exchange.value["arguments"]:
        return None
    return exchange.object("arguments").text(name, "") or None


def _route(entry: str, exchanges: dict[str, _Exchange], keys: list[str]) -> Matches:
    """A message passes each exchange once, so bindings may form cycles."""
    found: dict[Filter, list[Indices]] = defaultdict(list)
    seen = dict.fromkeys(exchanges, _NO_TOPICS)
    waiting = {entry: [np.arange(len(keys), dtype=np.int32)]}
    while waiting:
        name = next(iter(waiting))
        fresh = np.setdiff1d(np.concatenate(waiting.pop(name)), seen[name])
        if not len(fresh):
            continue
        exchange, seen[name] = exchanges[name], np.concatenate([seen[name], fresh])
        matched = _matched(name, exchange, keys, fresh)
        for key, rows in matched.items():
            found[Filter(key, name)].append(rows)
        for binding in exchange.bindings:
            if not binding.to_queue:
                waiting.setdefault(binding.destination, []).append(matched[binding.key])
        if exchange.alternate in exchanges:
            rest = np.setdiff1d(fresh, np.concatenate([_NO_TOPICS, *matched.values()]))
            waiting.setdefault(str(exchange.alternate), []).append(rest)
    return {each: np.concatenate(pieces) for each, pieces in found.items()}


def _matched(name: str, exchange: _Exchange, keys: list[str], rows: Indices) -> dict[str, Indices]:
    """For each binding key of an exchange, those of the `rows` that it passes on."""
    patterns = {binding.key for binding in exchange.bindings}
    if exchange.type == "fanout" or not patterns:
        require_room(len(patterns) * len(rows))
        return dict.fromkeys(patterns, rows)
    if exchange.type not in _SYNTAX:
        raise exchange.entry.error(
            f"routing key {keys[rows[0]]!r} reaches the exchange {name!r}, of type "
            f"{exchange.type}. Only topic, direct and fanout exchanges can be followed"
        )
    found = match(_SYNTAX[exchange.type], patterns, [keys[row] for row in rows.tolist()])
    return {pattern: rows[positions] for pattern, positions in found.items()}
