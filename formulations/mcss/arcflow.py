"""The arc-flow model of MCSS: the merged model, with its copies as chunks that a flow packs.

z[t, k] counts the copies of topic t that serve k pairs each. A machine sees only a chunk's weight,
host load + k · pair load. Two chunks of a topic on one machine are charged a copy too many, which
no optimum does.
"""

import math
from typing import Any

import numpy as np

from ...core.arrays import Flags, Floats, Ints, offsets, ranks_within
from ...core.model import ModelBuilder
from ...core.numbers import is_whole
from ...problems.mcss.instance import Mcss
from ...problems.placement import Chunks
from ..packing_graph import TABLE_CELLS, packing_graph
from .choices import Choices
from .merged import add_merged, limit_in_units, merged_size


class ArcFlowModel:
    """Exact for one limit with whole loads. It grows with the capacity, not with the fleet."""

    name = "arcflow"

    @staticmethod
    def size(instance: Mcss, choices: Choices, most: int) -> float:
        """Infinite where the model does not apply."""
        topics = np.flatnonzero(choices.forced + choices.candidates)
        host, pair, ceiling = limit_in_units(instance, 0, topics)
        kinds = _largest_chunks(choices, topics).sum()
        if len(instance.limits) > 1 or not is_whole(host, pair) or np.any(host + pair == 0):
            return math.inf
        if kinds > TABLE_CELLS or ceiling > TABLE_CELLS:
            return math.inf
        chunks = _Chunks(instance, choices, topics)
        if len(chunks.weights) * chunks.capacity > TABLE_CELLS:
            return math.inf
        arcs = len(packing_graph(chunks.weights, chunks.most, chunks.capacity).item)
        return merged_size(instance, choices) + 3 * (int(kinds) + arcs)

    def __init__(self, instance: Mcss, choices: Choices, fewest: int, most: int) -> None:
        builder = ModelBuilder()
        self.merged = merged = add_merged(builder, instance, choices, fewest, most)
        self.chunks = chunks = _Chunks(instance, choices, merged.topics)
        self.graph = packing_graph(chunks.weights, chunks.most, chunks.capacity)
        keys: dict[str, Any] = {"topic": merged.topics[chunks.place], "pairs": chunks.size}
        self.cut = builder.columns("chunks", len(chunks.size), upper=chunks.available, **keys)
        builder.add(merged.count_rows(builder)[chunks.place], self.cut, chunks.size)
        copies = builder.rows(len(merged.topics), lower=0, upper=0)
        builder.add(copies[chunks.place], self.cut)
        builder.add(copies, merged.copies, -1.0)
        packed = builder.rows(len(chunks.weights), lower=0)
        builder.add(packed[chunks.item], self.cut, -1.0)
        self.flow = self.graph.add_flow(builder, merged.machines, packed, most)
        self.model = builder.build()

    def read(self, values: Floats) -> tuple[Flags, Chunks]:
        chunks, waiting = self.chunks, [[] for _ in self.chunks.weights]
        for kind in np.repeat(np.arange(len(self.cut)), values[self.cut].astype(np.int64)):
            waiting[chunks.item[kind]].append(
                (self.merged.topics[chunks.place[kind]], chunks.size[kind])
            )
        rows = []
        for machine, items in enumerate(self.graph.fillings(values[self.flow])):
            for item in items:
                if waiting[item]:
                    topic, size = waiting[item].pop()
                    rows.append((topic, machine, size))
        return self.merged.read(values), Chunks.from_rows(np.array(rows, np.int64))

    def write(self, taken: Flags, plan: Chunks) -> Floats | None:
        """The point of a plan, or None if the model cannot express it."""
        chunks, merged = self.chunks, self.merged
        place = merged.place[plan.topic]
        if not np.isin(plan.topic, merged.topics).all() or np.any(
            plan.count > chunks.largest[place]
        ):
            return None
        kind = offsets(chunks.largest)[place] + plan.count - 1
        machines = [chunks.item[kind[plan.machine == m]].tolist() for m in np.unique(plan.machine)]
        flow = self.graph.flow_of(machines)
        if flow is None:
            return None
        values = np.zeros(self.model.columns)
        values[self.cut], values[self.flow] = np.bincount(kind, minlength=len(self.cut)), flow
        merged.write(
            values, taken, np.bincount(plan.topic, minlength=len(merged.place)), len(machines)
        )
        return values


class _Chunks:
    """Each kind of chunk: its topic's `place`, its `size` in pairs, and its `item` in `weights`."""

    def __init__(self, instance: Mcss, choices: Choices, topics: Ints) -> None:
        self.largest = _largest_chunks(choices, topics)
        self.place = np.repeat(np.arange(len(topics)), self.largest)
        self.size = ranks_within(self.largest) + 1
        self.available = (choices.forced + choices.candidates)[topics[self.place]] // self.size
        host, pair, ceiling = limit_in_units(instance, 0, topics)
        weight = (host[self.place] + self.size * pair[self.place]).astype(np.int64)
        unit = max(int(np.gcd.reduce(weight)), 1)
        negated, self.item = np.unique(-(weight // unit), return_inverse=True)
        self.weights, self.capacity = -negated, int(ceiling) // unit
        self.most = np.bincount(self.item, minlength=len(negated))  # one chunk a topic a machine


def _largest_chunks(choices: Choices, topics: Ints) -> Ints:
    return np.minimum(choices.forced + choices.candidates, choices.per_copy)[topics]
