"""Counting each topic's pairs on each machine: the heart of both compact models.

A topic's subscribers are alike to a machine, so n[t, m] replaces a variable for each pair, and
y[t, m] says that m hosts t. Machines of one kind are alike too. Any plan can be renumbered so that
they come in this order, which leaves the solver fewer copies of each plan to refute:

* those that serve the first topic, by falling count: n[0, m] ≥ n[0, m + 1];
* the others by the first topic that they host. The first i topics are on no more machines than
  they have pairs, so topic i is barred from the machines past that number.
"""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Floats, Ints, ranks_within
from ..core.model import ModelBuilder
from ..problems.placement import Chunks


@dataclass(frozen=True)
class Counts:
    """Columns by topic and machine. Row i is topic ``topics[i]``; `kind` labels the machines."""

    topics: Ints
    kind: Ints
    pairs: Ints
    hosts: Ints

    def add_load(self, builder: ModelBuilder, rows: Ints, host: Floats, pair: Floats) -> None:
        """Add each machine's load to its row."""
        builder.add(rows, self.hosts, host[:, None])
        builder.add(rows, self.pairs, pair[:, None])

    def read(self, values: Floats) -> Chunks:
        return Chunks.from_matrix(self.topics, values[self.pairs].astype(np.int64))

    def write(self, values: Floats, chunks: Chunks) -> bool:
        """Write a plan with its machines in the model's order; False if the model lacks a part."""
        sorter = np.argsort(self.topics)
        if not np.isin(chunks.topic, self.topics).all() or np.any(chunks.machine >= len(self.kind)):
            return False
        count = np.zeros(self.pairs.shape)
        row = sorter[np.searchsorted(self.topics, chunks.topic, sorter=sorter)]
        np.add.at(count, (row, chunks.machine), chunks.count)
        if count.size:
            first = np.where(count.any(axis=0), np.argmax(count > 0, axis=0), len(count))
            ordered = np.lexsort((-count[0], first, self.kind))
            count[:, np.argsort(self.kind, kind="stable")] = count[:, ordered]
        values[self.pairs], values[self.hosts] = count, count > 0
        return True


def add_counts(
    builder: ModelBuilder, topics: Ints, total: Ints, most: Ints, kind: Ints, gain: Floats | float
) -> Counts:
    """Add n ≤ most · y for the topics, which have `total` pairs and earn `gain` for each.

    `most` is by topic, or by topic and machine. Large topics should come first.
    """
    by_kind = np.argsort(kind, kind="stable")
    rank = np.empty(len(kind), np.int64)
    rank[by_kind] = ranks_within(np.bincount(kind))
    most = (most[:, None] if most.ndim == 1 else most) * (rank < np.cumsum(total)[:, None])
    keys = {"topic": topics[:, None], "machine": np.arange(len(kind))}
    pairs = builder.columns("pairs", most.shape, cost=np.reshape(gain, (-1, 1)), upper=most, **keys)
    hosts = builder.columns("host", most.shape, upper=most > 0, **keys)
    hosted = builder.rows(most.shape, "hosted", upper=0, **keys)
    builder.add(hosted, pairs)
    builder.add(hosted, hosts, -most)
    later = np.flatnonzero(rank[by_kind] > 0)
    if len(topics):
        ordered = builder.rows(len(later), lower=0)
        builder.add(ordered, pairs[0, by_kind[later - 1]])
        builder.add(ordered, pairs[0, by_kind[later]], -1.0)
    return Counts(topics, kind, pairs, hosts)
