"""The pattern model of MCSS: x[p] machines are filled by pattern p, and there are M in all.

    minimise    machine price · M + Σ (the price of p's copies) · x[p] + the price of the pairs
    subject to  Σ x[p] ≤ M
                Σ (p's pairs of t) · x[p] ≥ the pairs of t that are forced or chosen
                each undecided subscriber chooses pairs that cover its need

A subscriber with few open pairs has a column for each of its minimal covers, which is as tight as
rows for one subscriber can be. The others have a column for each pair.

An *item* is a topic, or else all the topics of equal loads whose pairs are forced and each need a
copy of their own. Those are alike to a machine, and one row for them all keeps the LP small.
"""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from ...core.arrays import Flags, Floats, Ints, offsets, ranks_within
from ...core.model import ModelBuilder
from ...core.numbers import common_unit
from ...problems.mcss.instance import Mcss
from ...problems.placement import Chunks
from ...problems.workload import pair_keys
from ..chunk_cuts import Pairs, chunk_cuts
from ..patterns import Cuts, Machines, Packing, Pattern, PatternModel
from .choices import Choices
from .merged import add_covers, limit_in_units

_FEW_PAIRS = 6


class McssPatterns:
    """For fleets of `fewest` to `most` machines. Without `traffic`, the cost is their number."""

    def __init__(
        self, instance: Mcss, choices: Choices, fewest: int, most: int, traffic: bool = True
    ) -> None:
        self.instance, self.choices = instance, choices
        self.item, packing, single = items_of(instance, choices)
        self.packing, prices, items = packing, instance.prices, len(packing.count)
        topics = np.flatnonzero(self.item >= 0)
        self.forced = np.bincount(self.item[topics], choices.forced[topics], items).astype(np.int64)
        machine = prices.machine if traffic else 1.0
        host, pair = (prices.host, prices.pair) if traffic else np.zeros((2, len(single)))
        copy = np.zeros(items)
        copy[self.item[topics]] = np.where(single, 0.0, host)[topics]

        builder = ModelBuilder(offset=float(choices.forced @ (pair + host * single)))
        machines = builder.columns("machines", 1, cost=machine, upper=most)
        fleet, served = builder.rows(1, upper=0), builder.rows(items, lower=self.forced)
        builder.add(fleet, machines, -1.0)
        pairs, columns = _add_subscribers(builder, choices, pair)
        builder.add(served[self.item[choices.topic[pairs]]], columns, -1.0)
        upper = np.minimum(packing.count[packing.topic], most)
        chunks = builder.columns("chunks", packing.chunks, cost=copy[packing.topic], upper=upper)
        builder.add(served[packing.topic], chunks, packing.pairs)
        builder.add(fleet, builder.columns("kinds", 1, upper=most))
        self.prices_traffic = bool(copy.any() or pair[choices.topic].any())
        if self.prices_traffic:  # else the row would only blur the duals
            builder.add(builder.rows(1, lower=fewest), machines)
        whole = builder.build()
        self._serves: Any = csr_array(
            (np.ones(len(pairs)), (pairs, columns)), (len(choices.topic), whole.columns)
        )
        guess = np.zeros(whole.rows)
        guess[fleet] = -machine
        guess[served] = (machine * _shares(packing) + copy) / packing.largest
        step = common_unit(np.concatenate([[machine], copy, pair[choices.topic]]))
        self.model = PatternModel(whole, packing, guess, step, rented=True)
        self._merged = np.bincount(self.item[topics], minlength=items) > 1
        self._charged: list[Any] = [
            csr_array(
                (
                    np.ones(len(choices.topic)),
                    (served[self.item[choices.topic]], np.arange(len(choices.topic))),
                ),
                (whole.rows, len(choices.topic)),
            )
        ]

    def taken(self, ordinary: Floats) -> Flags:
        """The open pairs that these values of the ordinary columns choose."""
        return self._serves[:, : len(ordinary)] @ ordinary > 0.5

    def chunks(self, taken: Flags, machines: Machines) -> Chunks:
        """Deal each item's pairs to its chunks, in order, for as long as there are any."""
        count = self.choices.counts(taken)
        topics = np.flatnonzero(count)
        topics = topics[np.argsort(self.item[topics], kind="stable")]
        topic = np.repeat(topics, count[topics])
        chunks, _ = self.packing.contents(machines).stretches()
        room = np.bincount(chunks.topic, chunks.count, len(self.forced)).astype(np.int64)
        item = self.item[topic]
        rank = ranks_within(np.bincount(item))
        placed = rank < room[item]
        machine = np.repeat(chunks.machine, chunks.count)[(offsets(room)[item] + rank)[placed]]
        machine = np.unique(machine, return_inverse=True)[1]
        return Chunks.merged(pair_keys(topic[placed], machine), np.ones(len(machine), np.int64))

    def hosted(self, patterns: Sequence[Pattern]) -> Chunks:
        """A machine for each pattern, on which one of its topics stands for each item."""
        chunks, topics = self.packing.contents(Counter(patterns)), np.flatnonzero(self.item >= 0)
        first = topics[np.unique(self.item[topics], return_index=True)[1]]
        return Chunks(first[chunks.topic], chunks.machine, chunks.count)

    def patterns_of(self, chunks: Chunks) -> list[Pattern]:
        """A plan's machines, without the pairs that the model lacks."""
        known = self.item[chunks.topic] >= 0
        keys = pair_keys(chunks.machine[known], self.item[chunks.topic[known]])
        keys, place = np.unique(keys, return_inverse=True)
        pairs = np.bincount(place, chunks.count[known], len(keys)).astype(np.int64)
        ends = np.flatnonzero(np.diff(keys >> 32)) + 1
        machines = zip(np.split(keys & 0xFFFFFFFF, ends), np.split(pairs, ends), strict=True)
        return [self.packing.pattern(0, items, pairs) for items, pairs in machines if len(items)]

    def multipliers(self, duals: Floats, value: Floats) -> tuple[Floats, Floats]:
        """For a certificate: rows of (topic, pairs, its chunk's value), and each pair's charge.

        A forced pair pays for a chunk of its own, and so is never left out in the recheck.
        """
        packing, workload, choices = self.packing, self.instance.workload, self.choices
        topics = np.flatnonzero(self.item >= 0)
        sizes = np.where(self._merged, 1, packing.largest)[self.item[topics]]
        topic, rank = np.repeat(topics, sizes), ranks_within(sizes)
        worth = np.maximum(value[packing.start[self.item[topic]] + rank], 0)
        alone = self.instance.prices.host.copy()
        alone[topics] += worth[rank == 0]
        charge = alone[workload.topic] * choices.is_forced
        charged: Any = vstack(self._charged, format="csr")
        charge[choices.pair] = duals @ charged[: len(duals)]
        return np.column_stack([topic, rank + 1, worth]).astype(np.float64)[worth > 0], charge

    def cuts(self, point: Floats, merged_too: bool = True) -> Cuts:
        """The most violated chunk cut of each item, on its forced and its most chosen pairs."""
        item, unserved = self.item[self.choices.topic], 1 - self._serves @ point
        order = np.lexsort((unserved, item))
        first = offsets(np.bincount(item, minlength=len(self.forced)))
        certain = self.forced * (merged_too | ~self._merged)
        pairs = Pairs(certain, np.zeros(len(self.forced)), first, unserved[order])
        items, sizes, cuts = chunk_cuts(self.model, point, pairs)
        optional = sizes - self.forced[items]
        members = order[np.repeat(first[items], optional) + ranks_within(optional)]
        shape = (len(items), len(item))
        counted = csr_array((np.ones(len(members)), members, offsets(optional)), shape)
        self._charged.append(counted)
        return Cuts(cuts.matrix - counted @ self._serves, cuts.least - optional)


def items_of(instance: Mcss, choices: Choices) -> tuple[Ints, Packing, Flags]:
    """Each topic's item or −1, the items from the heaviest down, and the topics that can merge."""
    count = choices.forced + choices.candidates
    topics, largest = np.flatnonzero(count), np.minimum(count, choices.per_copy)
    single = (largest == 1) & (choices.candidates == 0)
    host, pair, room = _loads(instance, topics)
    merging = single[topics, None]
    host, pair = np.where(merging, 0.0, host), np.where(merging, host + pair, pair)
    weight = ((host + pair) / np.maximum(room, 1e-200)).sum(axis=1)
    keys = np.column_stack([-weight, pair, np.where(single[topics], -1, topics)])
    _, first, place = np.unique(keys, axis=0, return_index=True, return_inverse=True)
    item = np.full(len(count), -1)
    item[topics] = place.ravel()
    total = np.bincount(item[topics], count[topics]).astype(np.int64)
    host, pair = host[first], pair[first]
    with np.errstate(over="ignore"):
        fitting = np.divide(room - host, pair, out=np.full(pair.shape, np.inf), where=pair > 0)
    largest = np.clip(fitting.min(axis=1), 1, total).astype(np.int64)
    return item, Packing(host, pair, total, largest, room[None, :]), single


def _shares(packing: Packing) -> Floats:
    """Each item's largest chunk, as a share of the limit that all of them fill the most."""
    share = packing.load[packing.start[1:] - 1] / np.maximum(packing.rooms, 1e-200)
    return share[:, np.argmax(packing.count / packing.largest @ share)]


def _loads(instance: Mcss, topics: Ints) -> tuple[Floats, Floats, Floats]:
    """The topics' host and pair loads and the ceilings, as small whole numbers where possible."""
    limits = [limit_in_units(instance, at, topics) for at in range(len(instance.limits))]
    host, pair, room = (np.array(amounts).T for amounts in zip(*limits, strict=True))
    return host, pair, room


def _add_subscribers(builder: ModelBuilder, choices: Choices, price: Floats) -> tuple[Ints, Ints]:
    """Add their columns and rows. Returns each open pair, once with each column that serves it."""
    sizes, price = np.diff(choices.start), price[choices.topic]
    many = np.flatnonzero(np.repeat(sizes > _FEW_PAIRS, sizes))
    serve = builder.columns("serve", len(many), cost=price[many])
    start, need = offsets(sizes[sizes > _FEW_PAIRS]), choices.need[sizes > _FEW_PAIRS]
    add_covers(builder, start, choices.weight[many], need, serve)
    pairs, columns = [many], [serve]
    for size in np.unique(sizes[sizes <= _FEW_PAIRS]).tolist():
        who = np.flatnonzero(sizes == size)
        own = choices.start[who, None] + np.arange(size)
        need = choices.need[who] * (1.0 if choices.whole else 1 - 1e-14)
        subscriber, members = _minimal_covers(choices.weight[own], need)
        cost = np.sum(price[own[subscriber]] * members, axis=1)
        covers = builder.columns(f"covers_of_{size}", len(subscriber), cost=cost)
        builder.add(builder.rows(len(who), lower=1, upper=1)[subscriber], covers)
        pairs.append(own[subscriber][members])
        columns.append(np.repeat(covers, members.sum(axis=1)))
    return np.concatenate(pairs), np.concatenate(columns)


def _minimal_covers(weight: Floats, need: Floats) -> tuple[Ints, Flags]:
    """The row and the members of each set of a row's weights that just meets the row's need."""
    sets, bits = np.arange(2 ** weight.shape[1]), 2 ** np.arange(weight.shape[1])
    members = sets[:, None] & bits > 0
    covers = weight @ members.T >= need[:, None]
    covers[:, -1] = True
    reducible = (covers[:, sets[:, None] ^ bits] & members).any(axis=2)
    row, chosen = np.nonzero(covers & ~reducible)
    return row, members[chosen]
