"""Grow an overlay a link at a time: the one loop behind TrMAW, GrMAW, GM and PdMAW.

Each takes the link of the lowest *price* among those that join two pieces of some topic. Joins only
raise prices, so an old price is a lower bound, and a link is priced again only when that bound is
about to be the lowest. A tournament tree holds each node's lowest bound.
"""

from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numba import njit

from ...core.arrays import Floats, Indices, Ints
from ...core.deadline import Deadline
from ...core.kernels import bare_kernel
from ...core.max_tree import largest_slot, new_tree, set_value
from ...problems.wtco.instance import Wtco
from ...problems.wtco.network import Links

_SLICE = 500_000
_LOOKAHEAD = 3.0
_TABLE_CELLS = 20


class Rule(IntEnum):
    """The price of a link of weight w that would make k joins."""

    TREES = 0
    """w: Kruskal's algorithm on all topics at once."""
    GREEDY = 1
    """w / k."""
    UNWEIGHTED = 2
    """1 / k."""
    PRIMAL_DUAL = 3
    """When w is paid off, if each topic pays 1 a unit of time until the ends are joined."""


class Pieces(NamedTuple):
    """The pieces of all topics, over the pairs of a workload.

    Each pair has the `label` of its piece, and the members of a piece form a `ring`. A label that
    is given up records its `heir` and the price at which it was `joined` to it.
    """

    start: Ints
    topic: Indices
    label: Indices
    ring: Indices
    size: Indices
    heir: Indices
    joined: Floats
    own: Indices
    """For each topic, the pair of the node in hand, or −1."""
    table: np.ndarray
    """Where most nodes follow a fair share of the topics, the pieces once more by node and topic.

    Each is named by one of its nodes, or is −1. Two rows then compare in a few vector operations.
    """
    node: Indices


class Growth:
    """An overlay under construction, with the joins that it is still `missing`."""

    def __init__(self, instance: Wtco) -> None:
        workload = instance.workload
        label, ring, heir = (np.arange(workload.pairs, dtype=np.int32) for _ in range(3))
        size, joined = np.ones(workload.pairs, np.int32), np.full(workload.pairs, np.inf)
        own = np.full(workload.topics, -1, np.int32)
        node, width = workload.subscriber_of_pairs(), -(-workload.topics // 64) * 64
        table = np.empty((0, 0), np.int16)
        if instance.nodes < 2**15 and instance.nodes * width <= _TABLE_CELLS * workload.pairs:
            table = np.full((instance.nodes, width), -1, np.int16)
            table[node, workload.topic] = node
        state = label, ring, size, heir, joined, own, table, node
        self.pieces = Pieces(workload.start, workload.topic, *state)
        self.instance, self.missing = instance, instance.joins
        self._taken = [np.empty(0, np.int64)]

    @property
    def in_order(self) -> Ints:
        """The keys of the links, as they were taken."""
        return np.concatenate(self._taken)

    @property
    def overlay(self) -> Ints:
        return np.sort(self.in_order)

    def dual_value(self) -> float:
        """After `Rule.PRIMAL_DUAL` alone, the value of its dual solution, less a rounding margin.

        The dual objective grows by one for each missing join and unit of time.
        """
        times = self.pieces.joined[np.isfinite(self.pieces.joined)]
        return float(times.sum() + self.missing * times.max(initial=0)) * (1 - 1e-11)

    def grow(self, links: Links, rule: Rule, deadline: Deadline) -> None:
        """Take links by the rule, until none joins anything or the deadline."""
        rows = np.r_[0, np.flatnonzero(np.diff(links.keys >> 32)) + 1, len(links)]
        tree, price = new_tree(np.zeros(len(rows) - 1), len(rows) - 1), np.zeros(len(links))
        while len(links) and self.missing and tree[1] > -np.inf and not deadline.expired:
            arrays = (links.keys, links.weight, rows, price, tree)
            self._record(*_grow(self.pieces, *arrays, int(rule), self.missing))

    def take(self, keys: Ints) -> None:
        """Take each of these links that joins something when its turn comes."""
        self._record(*_take_in_order(self.pieces, keys, self.missing))

    def finish(self) -> None:
        """Make the missing joins at once, with no regard to weight."""
        if not self.missing:
            return
        if (listed := self.instance.network.listed) is not None:
            self.take(listed.keys)
        else:
            self._record(*_link_to_first_members(self.pieces))

    def _record(self, taken: Ints, joins: int) -> None:
        self._taken.append(taken)
        self.missing -= joins


@njit(cache=True, nogil=True)
def _grow(
    pieces: Pieces,
    keys: Ints,
    weight: Floats,
    rows: Ints,
    price: Floats,
    tree: Floats,
    rule: int,
    missing: int,
) -> tuple[Ints, int]:
    """One slice of the work: the links taken, and their joins. `tree` holds negated prices."""
    taken, joins, work = [0][:0], 0, 0
    while work < _SLICE and joins < missing and tree[1] > -np.inf:
        row, level = largest_slot(tree), -tree[1]
        node = int(keys[rows[row]] >> 32)
        _hold(pieces, node, True)
        first, last, cap = rows[row], rows[row + 1], _LOOKAHEAD * level
        best, lowest, priced = _cheapest(pieces, keys, weight, price, first, last, cap, rule)
        work += 1 + priced + (last - first) // 32
        set_value(tree, row, -lowest)
        if lowest <= cap and lowest < np.inf and largest_slot(tree) == row:
            joins += _join(pieces, keys[best] & 0xFFFFFFFF, lowest)
            taken.append(int(keys[best]))
            price[best] = np.inf
        _hold(pieces, node, False)
    return np.array(taken, np.int64), joins


@bare_kernel()
def _cheapest(
    pieces: Pieces,
    keys: Ints,
    weight: Floats,
    price: Floats,
    first: int,
    last: int,
    cap: float,
    rule: int,
) -> tuple[int, float, int]:
    """Of a node's links: the cheapest, its price if within the `cap`, and the number priced."""
    node, best, lowest, priced = int(keys[first] >> 32), 0, np.inf, 0
    for link in range(np.uint64(first), np.uint64(last)):
        if price[link] < lowest:
            if price[link] <= cap:
                fresh = _price(pieces, node, keys[link] & 0xFFFFFFFF, weight[link], rule)
                price[link] = max(fresh, price[link])
                priced += 1
            if price[link] < lowest:
                best, lowest = int(np.int64(link)), float(price[link])
    return best, lowest, priced


@njit(cache=True)
def _hold(pieces: Pieces, node: int, held: bool) -> None:
    """Take a node in hand, or put it down."""
    for pair in range(pieces.start[node], pieces.start[node + 1]):
        pieces.own[pieces.topic[pair]] = pair if held else -1


@bare_kernel(inline="always")
def _price(pieces: Pieces, node: int, other: int, weight: float, rule: int) -> float:
    """Of the link from the node in hand to another."""
    label, joins = pieces.label, 0
    first, last = np.uint64(pieces.start[other]), np.uint64(pieces.start[other + 1])
    if len(pieces.table):
        joins = _apart(pieces.table, node, other)
    else:
        for pair in range(first, last):
            own = pieces.own[np.uint32(pieces.topic[pair])]
            joins += (own >= 0) & (label[np.uint32(max(own, 0))] != label[pair])
    if joins == 0:
        return np.inf
    if rule == Rule.PRIMAL_DUAL:
        for pair in range(first, last):
            own = pieces.own[pieces.topic[pair]]
            if own >= 0 and label[own] == label[pair]:
                weight -= _joined_at(pieces.heir, pieces.joined, int(own), int(np.int32(pair)))
    return (1.0 if rule == Rule.UNWEIGHTED else weight) / (1 if rule == Rule.TREES else joins)


@bare_kernel()
def _apart(table: np.ndarray, node: int, other: int) -> int:
    count = np.int32(0)
    for topic in range(table.shape[1]):
        one, two = table[node, topic], table[other, topic]
        count = np.int32(count + ((min(one, two) >= 0) & (one != two)))
    return int(count)


@bare_kernel()
def _joined_at(heir: Indices, joined: Floats, one: int, other: int) -> float:
    """The price at which two pairs came to be in one piece: that of the last step to their heir."""
    last = 0.0
    while one != other:
        if joined[one] > joined[other] or heir[one] == one:
            one, other = other, one
        last, one = max(last, joined[one]), heir[one]
    return last


@njit(cache=True)
def _join(pieces: Pieces, other: int, price: float) -> int:
    """Link the node in hand to another, and count the joins. The smaller piece is relabelled."""
    label, ring, joins = pieces.label, pieces.ring, 0
    for pair in range(pieces.start[other], pieces.start[other + 1]):
        own = pieces.own[pieces.topic[pair]]
        if own < 0 or label[own] == label[pair]:
            continue
        kept, gone = label[own], label[pair]
        if pieces.size[kept] < pieces.size[gone]:
            kept, gone = gone, kept
        member = gone
        while label[member] == gone:
            if len(pieces.table):
                pieces.table[pieces.node[member], pieces.topic[pair]] = pieces.node[kept]
            label[member], member = kept, ring[member]
        ring[kept], ring[gone] = ring[gone], ring[kept]
        pieces.size[kept] += pieces.size[gone]
        pieces.heir[gone], pieces.joined[gone] = kept, price
        joins += 1
    return joins


@njit(cache=True)
def _link(pieces: Pieces, a: int, b: int) -> int:
    _hold(pieces, a, True)
    joins = _join(pieces, b, 0.0)
    _hold(pieces, a, False)
    return joins


@njit(cache=True)
def _take_in_order(pieces: Pieces, keys: Ints, missing: int) -> tuple[Ints, int]:
    taken, joins = [0][:0], 0
    for key in keys:
        a, b = key >> 32, key & 0xFFFFFFFF
        made = _link(pieces, a, b) if joins < missing and b < len(pieces.start) - 1 else 0
        if made:
            taken.append(key)
            joins += made
    return np.array(taken, np.int64), joins


@njit(cache=True)
def _link_to_first_members(pieces: Pieces) -> tuple[Ints, int]:
    taken, joins = [0][:0], 0
    first_node, first_pair = np.full(len(pieces.own), -1), np.full(len(pieces.own), -1)
    for node in range(len(pieces.start) - 1):
        for pair in range(pieces.start[node], pieces.start[node + 1]):
            topic = pieces.topic[pair]
            if first_node[topic] < 0:
                first_node[topic], first_pair[topic] = node, pair
            elif pieces.label[pair] != pieces.label[first_pair[topic]]:
                joins += _link(pieces, int(first_node[topic]), node)
                taken.append(int(first_node[topic] << 32 | node))
    return np.array(taken, np.int64), joins
