"""What each broker's reader gives: who has which filter, and the topics that reach each filter."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...core.arrays import Indices
from ...core.arrow import compute, from_numpy
from ...core.errors import InputError, unknown_name
from ...core.table import Table
from ...instances.paths import AnyPath
from ...problems.ids import number_ids
from ..options import Options
from ..report import Input
from .wildcards import Syntax, match


class Receiver(NamedTuple):
    """A client, a queue or a group. The `detail` tells it from others of the same name.

    It gets a message `once`, or else once for each of its subscriptions that match.
    """

    name: str
    detail: str
    once: bool


class Filter(NamedTuple):
    """In RabbitMQ, a pattern belongs to an `exchange`."""

    pattern: str
    exchange: str | None = None


class Subscription(NamedTuple):
    receiver: Receiver
    filter: Filter


class Connection(NamedTuple):
    """A client as a cluster sees it. Each of its `filters` comes with a queue group, or "".

    Its `name` may be shared. What `lasts` over a reconnect tells such clients apart. `sent` is the
    server's count of its messages.
    """

    name: str
    machine: str
    filters: list[tuple[str, str]]
    lasts: tuple[str, ...] = ()
    sent: int = 0


class Counters(NamedTuple):
    """A server's messages in plus out: between two snapshots, or else `since_start`."""

    messages: int
    seconds: float
    since_start: bool


Matches = Mapping[Filter, Indices]
"""The rows of the topics that reach each filter. One that none reaches may be left out."""


@dataclass(frozen=True)
class Export:
    """The `notes` say what was left out, or assumed. Only a cluster's have `connections`."""

    subscriptions: list[Subscription]
    matches: Matches
    read: Input
    notes: list[str] = field(default_factory=list)
    connections: list[Connection] = field(default_factory=list)
    counters: dict[str, Counters] = field(default_factory=dict)


def without_skipped(
    subscriptions: Iterable[Subscription], syntax: Syntax, options: Options
) -> list[Subscription]:
    """Less those of ``--skip-subscriber``, and those whose filter is under ``--skip-topic``."""
    listed = list(subscriptions)
    names = {each.receiver.name for each in listed}
    if unknown := [name for name in options.skip_subscriber if name not in names]:
        raise InputError(
            f"--skip-subscriber: {unknown_name('subscriber', unknown[0], sorted(names)[:30])}"
        )
    listed = [each for each in listed if each.receiver.name not in options.skip_subscriber]
    heads = tuple(skip[:-1] for skip in options.skip_topic if skip.endswith(str(syntax.many)))
    return [
        each
        for each in listed
        if not each.filter.pattern.startswith(heads)
        and each.filter.pattern not in options.skip_topic
    ]


def route_by(syntax: Syntax, subscriptions: Iterable[Subscription], topics: list[str]) -> Matches:
    """For a broker that offers every message to every filter."""
    found = match(syntax, (each.filter.pattern for each in subscriptions), topics)
    return {Filter(pattern): rows for pattern, rows in found.items()}


def require_pages(path: AnyPath, pages: Sequence[int], last: int, fetch: str) -> None:
    """Each page from 1 to `last` must be there once. `fetch` has ``{}`` for a page's number."""
    copies = Counter(pages)
    if (missing := next(page for page in count(1) if page not in copies)) <= last:
        raise InputError(
            f"{path}: page {missing} is missing. Fetch {fetch.format(missing)} and any later "
            "pages, and pass a folder that holds them all"
        )
    if repeated := [page for page, times in copies.items() if times > 1]:
        raise InputError(f"{path}: holds page {repeated[0]} twice. Keep the pages of one export")


def choose(kind: str, given: str | None, found: Collection[str], path: AnyPath) -> str:
    """The name that the flag ``--KIND`` gives, or else the only one there is."""
    if given in found or (given is None and len(found) == 1):
        return next(iter(found)) if given is None else given
    cause = f"has several {kind}s" if given is None else f"has nothing for the {kind} {given!r}"
    listed = ", ".join(map(repr, sorted(found)[:30]))
    raise InputError(f"{path}: {cause}. Pass --{kind} with one of {listed}")


def today_of(table: Table, role: str) -> pa.Table:
    """Each ``client`` of a column once, with the ``machine`` that its rows give."""
    (ids, client), machines = number_ids(table.ids(role)), table.ids("machine", empty=True)
    first = np.unique(client, return_index=True)[1]
    own = machines.take(from_numpy(first))
    differs = compute.not_equal(machines, own.take(from_numpy(client)))
    if (row := compute.index(differs, True).as_py()) >= 0:
        name, there = ids[client[row]].as_py(), table.where(int(first[client[row]]))
        cause = f"client {name!r} is on another machine than at {there}. A client has one machine"
        raise table.error(row, cause)
    return pa.Table.from_arrays([ids, own], ["client", "machine"])
