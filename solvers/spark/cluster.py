"""A cluster on Spark, for `check`. Its traffic is a sum over topics, so a shard has whole topics.

The driver holds the topics, the clients and the plan. A shard is read by the local engine's code,
from its own rows of the topics, the subscriptions and the publications.
"""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession
from scipy.sparse import csr_array

from ...core.arrays import Flags, Floats, Ints
from ...core.arrow import compute, from_numpy, to_numpy
from ...core.errors import InputError
from ...core.table import Table
from ...problems.cluster.instance import Cluster
from ...problems.cluster.messaging import Messaging, Sparse
from ...problems.ids import positions
from .rows import Rows, by_origin
from .shards import Shards
from .sums import Tally, add_up, reduced
from .workload import shard_count

_CLIENT_IN = {"subscriptions": "subscriber", "publications": "publisher"}
_NUMBER_IN = {"subscriptions": "copies", "publications": "rate"}
_PLACE = re.compile("\0(.*?)\0")
"""A task cannot find a row's line, so its message holds the table and the origin, as JSON."""


class _Part(NamedTuple):
    """Its `messaging` has a column for every client, and the `topics` of these numbers."""

    messaging: Messaging
    topics: Ints


@dataclass(frozen=True)
class ShardedMessaging(Messaging):
    """Its sparse arrays are empty, since the `parts` have them."""

    parts: Shards[_Part] = field(kw_only=True)
    subscriptions: int = field(kw_only=True)

    def summed(self, function: Callable[..., Any], size: Floats | None) -> Any:
        return reduced(self.parts.map(partial(_of_part, function, size)))

    @cached_property
    def idle(self) -> Flags:  # pyright: ignore[reportIncompatibleMethodOverride]
        return ~self.summed(lambda part, _: ~part.idle, None)

    def describe(self) -> str:
        return (
            f"{len(self.rate):,} topics, {self.clients:,} clients, {self.subscriptions:,} "
            f"subscriptions in {self.parts.count:,} partitions"
        )


def with_messaging(
    spark: SparkSession, bare: Cluster, tables: Mapping[str, Rows], source: str, count: int | None
) -> Cluster:
    """From an instance that lacks the `tables`. Its topics are listed in the `source`."""
    tables = {name: _with_numbers(name, rows) for name, rows in tables.items()}
    own = bare.messaging
    client_ids = _clients(own.client_ids, tables)
    listed = {"topic": own.topic_ids, "rate": own.rate, "number": np.arange(len(own.rate))}
    topics = spark.createDataFrame(pa.table(listed))
    count = int(count or shard_count(tables["subscriptions"].frame.count()))

    def read(*unwanted: str) -> Shards[_Part | InputError]:
        frames = {name: rows.frame.drop(*unwanted) for name, rows in tables.items()}
        make = partial(_read, client_ids, source)
        return Shards.build({"topics": topics, **frames}, "topic", count, make)

    parts: Shards[Any] = read("fault", "origin").keep(tables)
    census = add_up(parts.map(_count), len(own.rate))
    faults, subscriptions, repeats = map(int, census.totals)
    if faults:
        raise _placed(next(filter(None, read("fault").map(_fault).collect())), tables)
    whole = {"client_ids": client_ids, "uncovered": census.dense(len(own.rate))[0]}
    whole |= {"repeated_rows": repeats, "parts": parts, "subscriptions": subscriptions}
    unlisted = 0, len(client_ids) - own.clients
    zone, pin = (np.pad(of, unlisted, constant_values=-1) for of in (bare.client_zone, bare.pin))
    return replace(bare, messaging=ShardedMessaging(**vars(own) | whole), client_zone=zone, pin=pin)


def _with_numbers(name: str, rows: Rows) -> Rows:
    if _NUMBER_IN[name] in rows.frame.columns:
        rows = rows.with_number(_NUMBER_IN[name])
    rows.require_sound()
    return rows


def _clients(listed: pa.Array, tables: Mapping[str, Rows]) -> pa.Array:
    """Those of the table of clients, and then the others in the order of their ids."""
    columns: list[DataFrame] = [rows.frame.select(_CLIENT_IN[n]) for n, rows in tables.items()]
    named = reduce(lambda a, b: a.union(b), columns).distinct().toArrow().column(0)
    named = named.cast(pa.large_string())
    others = compute.take(named, from_numpy(np.flatnonzero(positions(named, listed) < 0)))
    return pa.concat_arrays([listed, *others.sort().chunks])


def _read(client_ids: pa.Array, source: str, rows: Mapping[str, pa.Table]) -> _Part | InputError:
    topics = rows["topics"].sort_by("number")
    tables = {name: _table(name, by_origin(rows[name])) for name in _CLIENT_IN if name in rows}
    try:
        own = Messaging.from_tables({"topics": Table(topics, source), **tables}.get)
    except InputError as error:
        return error
    client = positions(pa.chunked_array([own.client_ids]), client_ids)

    def widened(matrix: Sparse) -> Sparse:
        shape = matrix.shape[0], len(client_ids)
        return csr_array((matrix.data, client[matrix.indices], matrix.indptr), shape)

    matrices = {name: widened(getattr(own, name)) for name in ("plain", "members", "published")}
    everyone = pa.nulls(len(client_ids))
    return _Part(replace(own, client_ids=everyone, **matrices), to_numpy(topics["number"]))


def _table(name: str, rows: pa.Table) -> Table:
    def locate(row: int) -> str:
        return f"\0{json.dumps([name, rows['origin'][row].as_py()])}\0"

    return Table(rows, name, locate if "origin" in rows.column_names else None)


def _placed(message: str, tables: Mapping[str, Rows]) -> InputError:
    def place(found: re.Match[str]) -> str:
        name, origin = json.loads(found[1])
        own = tables[name].frame.select("origin.*").columns  # the tables' union has more
        return tables[name].places([[origin[field] for field in own]])[0]

    return InputError(_PLACE.sub(place, message))


def _fault(part: _Part | InputError) -> str:
    return str(part) if isinstance(part, InputError) else ""


def _count(part: _Part | InputError) -> Tally:
    if isinstance(part, InputError):
        return Tally.of(np.empty(0, np.int64), [], totals=[1, 0, 0])
    own = part.messaging
    totals = [0, own.plain.nnz + own.members.nnz, own.repeated_rows]
    return Tally.of(part.topics, own.uncovered, totals=totals)


def _of_part(function: Callable[..., Any], size: Floats | None, part: _Part) -> Any:
    return function(part.messaging, None if size is None else size[part.topics])
