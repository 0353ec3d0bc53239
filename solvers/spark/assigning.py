"""From counts per topic and machine to a machine for each pair, without gathering any topic.

A topic's selected pairs stand in one line: those of shard 0, then those of shard 1, and so on. Each
chunk takes a stretch of that line. So all that a shard needs is how many pairs stand before its
own, and only for the topics that are not served by one machine in full.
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


class _Stretches(NamedTuple):
    """The places from `begin` to `end` in a topic's line go to `machine`."""

    topic: Ints
    machine: Ints
    begin: Ints
    end: Ints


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
    stretches = _stretches(chunks, np.flatnonzero(~whole))
    split, ranges = np.unique(stretches.topic), range_count(selections.count)
    asked = selections.regroup(partial(_ask, split, ranges), ranges)
    before = asked.regroup(partial(_answer, len(split)), selections.count)
    placed = selections.zip(before).map(partial(_place, home, split, stretches))
    places = np.bincount(chunks.topic, chunks.count, len(count)).astype(np.int64)
    return ShardedPlacement(placed.keep(), machine_ids, np.minimum(count, places))


def _selected_counts(selection: Selection) -> Ints:
    shard, selected = selection
    return count_selected(shard.topic, selected, len(shard.topics))


def _tally(selection: Selection) -> Tally:
    return Tally.of(selection[0].topics, _selected_counts(selection))


def _stretches(chunks: Chunks, rows: Ints) -> _Stretches:
    own, begin = Chunks(chunks.topic[rows], chunks.machine[rows], chunks.count[rows]).stretches()
    return _Stretches(own.topic, own.machine, begin, begin + own.count)


def _among(topics: Indices, wanted: Ints) -> tuple[Ints, Ints]:
    """Which of the `wanted` are among a shard's topics, and where."""
    place = np.searchsorted(topics, wanted.astype(np.int32))
    found = np.flatnonzero(np.append(topics, -1)[place] == wanted)
    return found, place[found]


def _ask(split: Ints, ranges: int, selection: Selection) -> dict[int, _Counts]:
    rank, place = _among(selection[0].topics, split)
    pairs, clerk = _selected_counts(selection)[place], rank % ranges
    return {number: (rank[clerk == number], pairs[clerk == number]) for number in range(ranges)}


def _answer(split: int, asked: dict[int, _Counts]) -> dict[int, _Counts]:
    line, answers = np.zeros(split, np.int64), {}
    for shard, (rank, pairs) in asked.items():
        answers[shard] = (rank, line[rank])
        line[rank] += pairs
    return answers


def _place(
    home: Indices, split: Ints, stretches: _Stretches, item: tuple[Selection, dict[int, _Counts]]
) -> tuple[Shard, Indices]:
    (shard, selected), answers = item
    before = np.zeros(len(split), np.int64)
    for rank, pairs in answers.values():
        before[rank] = pairs
    rows, topic = _among(shard.topics, stretches.topic)
    skipped = before[np.searchsorted(split, stretches.topic[rows])]
    left = np.maximum(stretches.end[rows] - np.maximum(stretches.begin[rows], skipped), 0)
    own_home = home[shard.topics].astype(np.int64)
    whole, workload = np.flatnonzero(own_home != UNSERVED), shard.workload()
    chunks = Chunks(
        np.r_[whole, topic],
        np.r_[own_home[whole], stretches.machine[rows]],
        np.r_[workload.audience[whole], left],
    )
    return shard, spread(workload, chunks, selected).machine
