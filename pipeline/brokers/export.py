"""What each broker's reader gives: who has which filter, and a way to match the filters."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import NamedTuple

from ...core.arrays import Indices
from ...core.errors import InputError
from ...core.table import Table
from ...instances.paths import AnyPath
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


Matches = Mapping[Filter, Indices]
"""The rows of the topics that reach each filter. One that none reaches may be left out."""


@dataclass(frozen=True)
class Export:
    """The `notes` say what was left out, or assumed."""

    subscriptions: list[Subscription]
    route: Callable[[Table], Matches]
    read: Input
    notes: list[str] = field(default_factory=list)


def route_by(syntax: Syntax, subscriptions: Sequence[Subscription], topics: Table) -> Matches:
    """For a broker that offers every message to every filter."""
    names = topics.data.column("topic").to_pylist()
    for row, name in enumerate(names):
        if syntax.has_wildcard(name):
            cause = "holds a wildcard. Rates are for the topics that messages are published to"
            raise topics.error(row, f"topic {name!r} {cause}")
    found = match(syntax, (each.filter.pattern for each in subscriptions), names)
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
