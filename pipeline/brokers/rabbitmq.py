"""RabbitMQ: bindings and exchanges from the management API. A queue is a subscriber."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...core.arrays import Indices
from ...core.errors import InputError
from ...core.table import Table
from ...instances.paths import AnyPath
from ..options import Options
from ..raw.documents import Node, read_documents
from ..report import Input
from .export import Export, Filter, Matches, Receiver, Subscription, choose, require_pages
from .options import BrokerOptions
from .wildcards import AMQP, LITERAL, match

_API = "http://HOST:15672/api"
_SYNTAX = {"topic": AMQP, "direct": LITERAL}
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


def read_rabbitmq(options: Options, flags: BrokerOptions) -> Export:
    path = options.subscriptions
    entries, from_definitions = _entries(path, "bindings", "routing_key")
    if not flags.exchanges and not from_definitions:
        raise InputError(
            f"{path}: bindings do not say how an exchange routes. Fetch '{_API}/exchanges', and "
            "pass it as --exchanges"
        )
    vhost, bindings = _bindings(path, entries, flags)
    declared = _entries(flags.exchanges or path, "exchanges", "internal")[0]
    named = {each.text("name"): each for each in declared if each.text("vhost", vhost) == vhost}
    entry = _entry_exchange(path, bindings, named, flags.exchange)
    reached = _reached(flags.exchanges or path, entry, bindings, named)
    used = [binding for exchange in reached.values() for binding in exchange.bindings]
    subscriptions = dict.fromkeys(
        Subscription(Receiver(each.destination, "queue", once=True), Filter(each.key, each.source))
        for each in used
        if each.to_queue
    )
    notes = [f"messages enter at the exchange {entry!r} of the vhost {vhost!r}"]
    declared_bindings = sum(bool(each.text("source")) for each in entries)
    if unused := declared_bindings - sum(bool(each.source) for each in used):
        notes.append(f"bindings that they cannot reach, left out: {unused:,}")
    if from_definitions:
        notes.append(f"definitions omit exclusive queues. '{_API}/bindings' has them")
    if any(exchange.entry.has("policy") for exchange in reached.values()):
        notes.append("an exchange has a policy. An alternate exchange set there is not followed")
    read = Input(path=str(path), columns={}, rows=len(entries), malformed=0)
    return Export(list(subscriptions), _Router(entry, reached).route, read, notes)


def _entries(path: AnyPath, kind: str, mark: str) -> tuple[list[Node], bool]:
    """The objects of a list, of its pages, or of the definitions, and whether it was those."""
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
    return entries, any(document.has(kind) for document in documents)


def _bindings(
    path: AnyPath, entries: list[Node], flags: BrokerOptions
) -> tuple[str, list[_Binding]]:
    """The virtual host that is meant, and its bindings."""
    vhosts: dict[str, list[_Binding]] = defaultdict(list)
    for entry in entries:
        source, destination = entry.text("source"), entry.text("destination")
        kind = entry.text("destination_type")
        if kind not in ("queue", "exchange") or not destination:
            raise entry.error("its destination is neither a queue nor an exchange")
        binding = _Binding(source, entry.text("routing_key"), destination, kind == "queue")
        vhosts[entry.text("vhost", flags.vhost or "/")].append(binding)
    if not vhosts:
        raise InputError(f"{path}: has no bindings")
    likely = [name for name, own in vhosts.items() if any(b.source == flags.exchange for b in own)]
    vhost = choose("vhost", flags.vhost, likely if likely and flags.vhost is None else vhosts, path)
    return vhost, vhosts[vhost]


def _entry_exchange(
    path: AnyPath, bindings: list[_Binding], named: dict[str, Node], given: str | None
) -> str:
    """The exchange that the rates' messages are published to. The default one has no name."""
    alternates = {name: _argument(entry, "alternate-exchange") for name, entry in named.items()}
    sources = {each.source for each in bindings} | {name for name in named if alternates[name]}
    if given is not None:
        return choose("exchange", "" if given == "amq.default" else given, sources, path)
    fed = {each.destination for each in bindings if not each.to_queue} | set(alternates.values())
    return choose("exchange", None, sources - fed - {""} or sources, path)


def _reached(
    path: AnyPath, entry: str, bindings: list[_Binding], named: dict[str, Node]
) -> dict[str, _Exchange]:
    """The exchanges that bindings and alternates lead to from the `entry`."""
    by_source: dict[str, list[_Binding]] = defaultdict(list)
    for binding in bindings:
        by_source[binding.source].append(binding)
    reached: dict[str, _Exchange] = {}
    waiting = [entry]
    while waiting:
        if (name := waiting.pop()) in reached:
            continue
        if name not in named:
            raise InputError(f"{path}: lacks the exchange {name!r}. Fetch '{_API}/exchanges'")
        declared, alternate = named[name], _argument(named[name], "alternate-exchange")
        kind = declared.text("type")
        if kind == "x-delayed-message":
            kind = _argument(declared, "x-delayed-type") or kind
        # RabbitMQ drops what it would pass to an alternate that does not exist.
        alternate = alternate if alternate in named or alternate in by_source else None
        reached[name] = _Exchange(declared, kind, alternate, by_source[name])
        waiting += [each.destination for each in by_source[name] if not each.to_queue]
        waiting += filter(None, [alternate])
    return reached


def _argument(exchange: Node, name: str) -> str | None:
    """No arguments at all may be written as an empty list."""
    if not exchange.has("arguments") or not exchange.value["arguments"]:
        return None
    return exchange.object("arguments").text(name, "") or None


@dataclass(frozen=True)
class _Router:
    entry: str
    exchanges: dict[str, _Exchange]

    def route(self, topics: Table) -> Matches:
        """A message passes each exchange once, so bindings may form cycles."""
        keys = topics.data.column("topic").to_pylist()
        found: dict[Filter, list[Indices]] = defaultdict(list)
        seen = dict.fromkeys(self.exchanges, _NO_TOPICS)
        waiting = {self.entry: [np.arange(len(keys), dtype=np.int32)]}
        while waiting:
            name = next(iter(waiting))
            fresh = np.setdiff1d(np.concatenate(waiting.pop(name)), seen[name])
            if not len(fresh):
                continue
            exchange, seen[name] = self.exchanges[name], np.concatenate([seen[name], fresh])
            matched = _matched(name, exchange, keys, fresh)
            for key, rows in matched.items():
                found[Filter(key, name)].append(rows)
            for binding in exchange.bindings:
                if not binding.to_queue:
                    waiting.setdefault(binding.destination, []).append(matched[binding.key])
            if exchange.alternate:
                rest = np.setdiff1d(fresh, np.concatenate([_NO_TOPICS, *matched.values()]))
                waiting.setdefault(exchange.alternate, []).append(rest)
        return {each: np.concatenate(pieces) for each, pieces in found.items()}


def _matched(name: str, exchange: _Exchange, keys: list[str], rows: Indices) -> dict[str, Indices]:
    """For each binding key of an exchange, those of the `rows` that it passes on."""
    patterns = {binding.key for binding in exchange.bindings}
    if exchange.type == "fanout" or not patterns:
        return dict.fromkeys(patterns, rows)
    if exchange.type not in _SYNTAX:
        raise exchange.entry.error(
            f"routing key {keys[rows[0]]!r} reaches the exchange {name!r}, of type "
            f"{exchange.type}. Only topic, direct and fanout exchanges can be followed"
        )
    found = match(_SYNTAX[exchange.type], patterns, [keys[row] for row in rows.tolist()])
    return {pattern: rows[positions] for pattern, positions in found.items()}
