"""From counts per topic and machine to a machine for each pair, without gathering any topic.

A topic's selected pairs stand in one line: those of shard 0, then those of shard 1, and so on. Each
chunk takes a stretch of that line. So all that a shard needs is where each stretch ends, in which
shard and after how many of its pairs, and only for the topics that no machine serves in full.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ...core.arrays import Flags, Indices, Ints
from ...heuristics.mcss.selection import count_selected
from ...heuristics.spread import spread
from ...problems.placement import UNSERVED, Chunks
from .shards import Shards
from .sums import Tally, add_up, range_count
from .workload import Shard

Selection = tuple[Shard, Flags]
"""A shard, and which of its pairs are to be served."""

_Counts = tuple[Ints, Ints]
"""Some of the split topics, by their rank among those, and a number of pairs for each."""


@dataclass(frozen=True)
class ShardedPlacement:
    """A placement on Spark: each shard with the machine of each of its pairs, or `UNSERVED`.

    `served` counts the placed pairs of each topic.
    """

    shards: Shards[tuple[Shard, Indices]]
    machine_ids: pa.Array
    served: Ints


class _Ends(NamedTuple):
    """Some chunks end after so many `pairs` of their topic in this `shard`."""

    chunk: Ints
    shard: Ints
    pairs: Ints


def count_selections(selections: Shards[Selection], topics: int) -> Ints:
    """The selected pairs of each topic."""
    return add_up(selections.map(_tally), topics).dense(topics)[0].astype(np.int64)


def assign_pairs(
    selections: Shards[Selection], count: Ints, chunks: Chunks, machine_ids: pa.Array
) -> ShardedPlacement:
    """Assign the selected pairs, `count` of each topic, to the chunks. The rest go unserved."""
    whole = chunks.count >= count[chunks.topic]
    whole &= np.bincount(chunks.topic, minlength=len(count))[chunks.topic] == 1
    home = np.full(len(count), UNSERVED, np.int32)
    home[chunks.topic[whole]] = chunks.machine[whole]
    split, begin = chunks[~whole].stretches()
    ends = _find_ends(selections, split.topic, begin + split.count)
    placed = selections.map_numbered(partial(_place, home, split, ends))
    places = np.bincount(chunks.topic, chunks.count, len(count)).astype(np.int64)
    return ShardedPlacement(placed.keep(), machine_ids, np.minimum(count, places))


def _selected_counts(selection: Selection) -> Ints:
    shard, selected = selection
    return count_selected(shard.topic, selected, len(shard.topics))


def _tally(selection: Selection) -> Tally:
    return Tally.of(selection[0].topics, _selected_counts(selection))


def _find_ends(selections: Shards[Selection], topic: Ints, end: Ints) -> _Ends:
    """For each chunk. One that takes the last pair of its line ends beyond all shards."""
    ends = _Ends(np.arange(len(end)), np.full(len(end), selections.count), np.zeros_like(end))
    if len(end):
        (split, rank), ranges = np.unique(topic, return_inverse=True), range_count(selections.count)
        asked = selections.regroup(partial(_ask, split, ranges), ranges)
        for found in asked.map_numbered(partial(_answer, rank, end, ranges)).collect():
            ends.shard[found.chunk], ends.pairs[found.chunk] = found.shard, found.pairs
    return ends


def _among(topics: Indices, wanted: Ints) -> tuple[Ints, Ints]:
    """Which of the `wanted` are among a shard's topics, and where."""
    place = np.searchsorted(topics, wanted.astype(np.int32))
    found = np.flatnonzero(np.append(topics, -1)[place] == wanted)
    return found, place[found]


def _ask(split: Ints, ranges: int, selection: Selection) -> dict[int, _Counts]:
    rank, place = _among(selection[0].topics, split)
    pairs, clerk = _selected_counts(selection)[place], rank % ranges
    return {number: (rank[clerk == number], pairs[clerk == number]) for number in range(ranges)}


def _answer(rank: Ints, end: Ints, ranges: int, number: int, asked: dict[int, _Counts]) -> _Ends:
    line, found = np.zeros(rank.max() + 1, np.int64), []
    own = np.flatnonzero(rank % ranges == number)
    for shard, (ranks, pairs) in asked.items():
        within = end[own] - line[rank[own]]
        line[ranks] += pairs
        here = (within >= 0) & (end[own] < line[rank[own]])
        found.append((own[here], np.full(np.count_nonzero(here), shard), within[here]))
    return _Ends(*map(np.concatenate, zip(*found, strict=True)))


def _place(
    home: Indices, split: Chunks, ends: _Ends, number: int, selection: Selection
) -> tuple[Shard, Indices]:
    (shard, selected), workload = selection, selection[0].workload()
    rows, topic = _among(shard.topics, split.topic)
    before, beyond = ends.shard[rows] < number, ends.shard[rows] > number
    end = np.select([before, beyond], [0, workload.audience[topic]], ends.pairs[rows])
    begin = np.where(np.diff(topic, prepend=-1) == 0, np.roll(end, 1), 0)
    own_home = home[shard.topics].astype(np.int64)
    whole = np.flatnonzero(own_home != UNSERVED)
    chunks = Chunks(
        np.r_[whole, topic],
        np.r_[own_home[whole], split.machine[rows]],
        np.r_[workload.audience[whole], end - begin],
    )
    return shard, spread(workload, chunks, selected).machine
