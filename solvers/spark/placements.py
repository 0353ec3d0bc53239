"""A table of assignments, read on Spark: each row meets its subscriber in a shard."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from ...core.arrays import Indices
from ...core.arrow import from_numpy
from ...core.table import Table
from ...problems.base import MOST_NAMED, row_faults
from ...problems.placement import UNSERVED, place_rows
from ...problems.workload import Workload
from .assigning import ShardedPlacement
from .rows import Rows, by_origin
from .shards import Shards
from .sums import Tally, add_up
from .workload import Shard

_IDS = ("subscriber", "topic", "machine")


class _Faulty(NamedTuple):
    """The rows that one cause flags: their number, and the first of them."""

    rows: int
    first: pa.Table


_Read = tuple[Shard, Indices, dict[str, _Faulty]]


def read_placement(
    beside: Callable[..., Shards[Any]], whole: Workload, rows: Rows, fleet: pa.Array | None
) -> tuple[ShardedPlacement, list[str]]:
    """As `read_assignments`. Only a table with a violation is read again, with its places."""
    names = rows.frame.select("machine", rows.frame["fault"].isNull()).distinct().toArrow()
    if not all(names.column(1).to_pylist()):
        rows.require_sound()
    fleet = _in_order(names.column(0)) if fleet is None else fleet

    def read(*columns: str) -> tuple[Shards[_Read], Tally]:
        shards = beside({"assignments": rows.select(*columns)}, partial(_place, whole, fleet))
        return shards, add_up(shards.map(_tally), whole.topics)

    (shards, tally), faults = read(*_IDS), []
    if tally.totals[0]:
        shards, tally = read(*_IDS, "origin")
        faults = [*_violations(rows, shards.map(itemgetter(2)).collect())]
    served = tally.dense(whole.topics)[0].astype(np.int64)
    return ShardedPlacement(shards.map(itemgetter(0, 1)), fleet, served), faults


def _in_order(names: pa.ChunkedArray) -> pa.Array:
    """With m9 before m10."""
    return pa.array(sorted(names.to_pylist(), key=lambda it: (len(it), it)), pa.large_string())


def _ids(rows: pa.Table) -> dict[str, pa.ChunkedArray]:
    return {name: rows[name].cast(pa.large_string()) for name in _IDS}


def _place(whole: Workload, fleet: pa.Array, shard: Shard, tables: Mapping[str, pa.Table]) -> _Read:
    rows = by_origin(tables["assignments"])
    plan, causes = place_rows(shard.within(whole), _ids(rows), fleet)
    flagged = {cause: np.flatnonzero(flags) for cause, flags in causes.items()}
    faulty = {
        cause: _Faulty(len(at), rows.take(from_numpy(at[:MOST_NAMED])))
        for cause, at in flagged.items()
    }
    return shard, plan.machine, faulty


def _tally(read: _Read) -> Tally:
    shard, machine, faulty = read
    served = np.bincount(shard.topic[machine != UNSERVED], minlength=len(shard.topics))
    return Tally.of(shard.topics, served, totals=[sum(own.rows for own in faulty.values())])


def _violations(rows: Rows, found: list[dict[str, _Faulty]]) -> Iterator[str]:
    for cause in found[0]:
        first = by_origin(pa.concat_tables(own[cause].first for own in found))[:MOST_NAMED]
        places = rows.places([[*origin.values()] for origin in first["origin"].to_pylist()])
        table = Table(first, "assignments", places.__getitem__)
        yield from row_faults(table, _ids(first), {cause: np.ones(len(first), np.bool_)})
        if rest := sum(own[cause].rows for own in found) - len(first):
            yield f"and {rest:,} more such rows"
