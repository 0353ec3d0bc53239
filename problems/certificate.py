"""Certificates: multipliers from which a bound follows, and what the problems' rechecks share.

A recheck reads the instance as it is stated and takes *any* multipliers. It shares no code with the
search that found them. docs/certificates.md has the proofs.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np
import pyarrow as pa
from numba import njit

from ..core.arrays import Floats, Indices, Ints, offsets
from ..core.arrow import from_numpy
from ..core.pieces import Pieces
from ..core.table import Column, Table
from .base import Schema
from .ids import positions
from .parameters import LARGEST_AMOUNT, SMALLEST_AMOUNT
from .workload import Workload

Multipliers = Mapping[str, Floats]
Layout = Mapping[str, Literal["single", "pair", "chunk"]]
"""What each array holds: one number, one for each pair, or rows of (topic, pairs, value).

A *chunk* is so many pairs of one topic on one machine. What is not listed has the value 0.
"""

_KEYS = {
    "single": (),
    "pair": (Column("subscriber"), Column("topic")),
    "chunk": (Column("topic"), Column("pairs", "number")),
}
_MOST_STEPS = 3000
_MOST_CELLS, _MOST_WORK = 2**20, 2**31


class Parts(Protocol):
    """An instance's subscribers in parts, which the Spark engine holds apart.

    At first each part is an instance with all topics and some subscribers, and its multipliers.
    """

    def map(self, function: Callable[[Any], Any]) -> "Parts": ...

    def total(self, function: Callable[[Any], Any]) -> Any:
        """The sum over the parts, of numbers or of arrays."""

    def by_topic(
        self, rows: Callable[[Any], tuple[Indices, Floats]], function: Callable[..., Any]
    ) -> Any:
        """The sum of ``function(topic, value)``, where a call has all `rows` of its topics."""


@dataclass(frozen=True)
class OnePart:
    part: Any

    def map(self, function: Callable[[Any], Any]) -> "OnePart":
        return OnePart(function(self.part))

    def total(self, function: Callable[[Any], Any]) -> Any:
        return function(self.part)

    def by_topic(
        self, rows: Callable[[Any], tuple[Indices, Floats]], function: Callable[..., Any]
    ) -> Any:
        return function(*rows(self.part))


def schema_of(layout: Layout) -> Schema:
    value = Column("value", "number")
    return {f"certificate_{name}": (*_KEYS[kind], value) for name, kind in layout.items()}


def completed(workload: Workload, layout: Layout, some: Multipliers) -> Multipliers:
    """With zeros for the arrays that are missing, and every number in range.

    Near the smallest floats, rounding errors are no longer relative, so those count as 0.
    """
    shapes = {"single": 1, "pair": workload.pairs, "chunk": (0, 3)}
    return {
        name: np.where(some[name] >= SMALLEST_AMOUNT, np.minimum(some[name], LARGEST_AMOUNT), 0.0)
        if name in some
        else np.zeros(shapes[kind])
        for name, kind in layout.items()
    }


def tables_of(
    workload: Workload, layout: Layout, some: Multipliers
) -> dict[str, Pieces | pa.Table]:
    def by_pair(values: Floats) -> Pieces:
        def make() -> Iterator[pa.Table]:
            for pairs, owner in workload.blocks():
                at = np.flatnonzero(values[pairs])
                table = workload.pairs_table(owner[at], workload.topic[pairs][at])
                yield table.append_column("value", from_numpy(values[pairs][at]))

        return Pieces(int(np.count_nonzero(values)), make)

    def by_chunk(rows: Floats) -> pa.Table:
        topic, pairs = (from_numpy(rows[:, at].astype(np.int64)) for at in (0, 1))
        return pa.table(
            {"topic": workload.topic_ids.take(topic), "pairs": pairs, "value": rows[:, 2]}
        )

    make = {"single": lambda value: pa.table({"value": value}), "pair": by_pair, "chunk": by_chunk}
    return {f"certificate_{name}": make[layout[name]](own) for name, own in some.items()}


def read_multipliers(
    workload: Workload, layout: Layout, tables: Mapping[str, Table]
) -> Multipliers:
    """Rows that name nothing in this instance are left out."""
    found = {}
    for name, kind in layout.items():
        if not (table := tables.get(f"certificate_{name}")):
            continue
        value = table.numbers("value")
        if kind == "single":
            found[name] = value[:1]
            continue
        topic = positions(table.ids("topic"), workload.topic_ids)
        if kind == "chunk":
            found[name] = np.column_stack([topic, table.numbers("pairs"), value])[topic >= 0]
        else:
            subscriber = positions(table.ids("subscriber"), workload.subscriber_ids)
            found[name] = _at_pairs(workload.start, workload.topic, subscriber, topic, value)
    return found


def terms_of(workload: Workload) -> int:
    """Its pairs and topics, also where the pairs are on Spark."""
    return int(workload.audience.sum()) + workload.topics


def rounding(terms: int) -> float:
    """More than the error of any sum of so many products, as a share of their magnitudes."""
    return (terms + 100) * 2.0**-50


def pairs_fitting(host: Floats, pair: Floats, ceiling: float, audience: Ints) -> Ints:
    """For each topic, the size of its largest chunk with host + size × pair ≤ ceiling."""
    with np.errstate(all="ignore"):
        most = np.where(pair > 0, (ceiling - host) / pair, np.where(host <= ceiling, np.inf, 0))
    return np.clip(most, 0, audience).astype(np.int64)


def chunk_values(rows: Floats, largest: Ints) -> tuple[Ints, Floats]:
    """Topic t's chunk of j pairs has ``value[start[t] + j − 1]``. A topic without rows has none."""
    topic, pairs, given = rows[(rows[:, 1] >= 1) & (rows[:, 2] > 0)].T
    fits = pairs <= largest[topic.astype(np.int64)]
    topic, pairs = topic[fits].astype(np.int64), pairs[fits].astype(np.int64)
    start = offsets(largest * (np.bincount(topic, minlength=len(largest)) > 0))
    value = np.zeros(start[-1])
    value[start[topic] + pairs - 1] = given[fits]
    return start, value


def best_fillings(start: Ints, value: Floats, host: Floats, pair: Floats, rooms: Floats) -> Floats:
    """For each room, no less than the value of any chunks of different topics that fit into it.

    This is the knapsack's dynamic programme, on a grid to which every load is rounded down.
    """
    room, topics = rooms.max(initial=0), np.flatnonzero(np.diff(start))
    cells = int(np.clip(_MOST_WORK // (len(value) + 1), 100, _MOST_CELLS))
    whole = room <= cells and not np.any(np.r_[host[topics], pair[topics]] % 1)
    scale, down = (1.0, 1.0) if whole or room == 0 else (cells / room, 1 - 1e-12)
    best = np.zeros(int(room * scale) + 1)
    for topic in topics:
        before = best.copy()
        for pairs, gain in enumerate(value[start[topic] : start[topic + 1]], 1):
            load = int(min((host[topic] + pairs * pair[topic]) * scale * down, len(best)))
            np.maximum(best[load:], before[: len(best) - load] + gain, out=best[load:])
    return best[(rooms * scale).astype(np.int64)] * (1 + rounding(len(topics)))


@njit(cache=True)
def cheapest_covers(start: Ints, rate: Floats, price: Floats, need: Floats, fine: Floats) -> Floats:
    """For each subscriber, no more than the least that it pays: for pairs, and for unmet need.

    Each pair has a `rate` and a `price`, and each unit of need that is not met costs the `fine`.
    """
    least = np.zeros(len(need))
    longest = np.max(start[1:] - start[:-1]) if len(need) else 0
    items, path = np.empty((longest, 3)), np.empty((longest, 3))
    for v in range(len(need)):
        count, missing = 0, need[v]
        for pair in range(start[v], start[v + 1]):
            missing -= rate[pair] if price[pair] == 0 else 0.0
        for pair in range(start[v], start[v + 1] if missing > 0 else 0):
            weight = min(rate[pair], missing)
            if weight > 0 and 0 < price[pair] < fine[v] * weight:
                _insert(items, count, price[pair], weight)
                count += 1
        least[v] = _branch(items, count, path, missing, fine[v]) if missing > 0 else 0.0
    return least


@njit(cache=True, inline="always")
def _insert(items: Floats, at: int, price: float, weight: float) -> None:
    """Keep the rows (price for a unit, price, weight) in ascending order."""
    while at > 0 and items[at - 1, 0] > price / weight:
        items[at, 0], items[at, 1], items[at, 2] = (
            items[at - 1, 0],
            items[at - 1, 1],
            items[at - 1, 2],
        )
        at -= 1
    items[at, 0], items[at, 1], items[at, 2] = price / weight, price, weight


@njit(cache=True)
def _branch(items: Floats, count: int, path: Floats, need: float, fine: float) -> float:
    """Depth first: take the next item, and later leave it. If that takes long, the LP's value."""
    best, depth, at, paid, missing = np.inf, 0, 0, 0.0, need
    for _ in range(_MOST_STEPS):
        best = min(best, paid + fine * missing if missing > 0 else paid)
        if missing > 0 and at < count and paid + _relaxed(items, at, count, missing, fine) < best:
            path[depth, 0], path[depth, 1], path[depth, 2] = at + 1, paid, missing
            depth, at, paid, missing = (
                depth + 1,
                at + 1,
                paid + items[at, 1],
                missing - items[at, 2],
            )
        elif depth == 0:
            return best
        else:
            depth -= 1
            at, paid, missing = int(path[depth, 0]), path[depth, 1], path[depth, 2]
    return _relaxed(items, 0, count, need, fine)


@njit(cache=True, inline="always")
def _relaxed(items: Floats, first: int, count: int, missing: float, fine: float) -> float:
    """What the items from `first` on would cost, if parts of them could be bought."""
    paid = 0.0
    for at in range(first, count):
        paid += items[at, 0] * min(items[at, 2], max(missing, 0.0))
        missing -= items[at, 2]
        if missing <= 0:
            break
    return paid + fine * missing if missing > 0 else paid


@njit(cache=True)
def _at_pairs(
    start: Ints, followed: Indices, who: Indices, topic: Indices, value: Floats
) -> Floats:
    values = np.zeros(len(followed))
    for row, v in enumerate(who):
        if v >= 0:
            pair = start[v] + np.searchsorted(followed[start[v] : start[v + 1]], topic[row])
            if pair < start[v + 1] and followed[pair] == topic[row]:
                values[pair] = value[row]
    return values


def needs(workload: Workload, rate: Floats, tau: Floats) -> Floats:
    """For each subscriber, from the `rate` of each pair."""
    return np.minimum(np.bincount(workload.subscriber_of_pairs(), rate, workload.subscribers), tau)
