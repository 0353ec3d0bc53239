"""The recheck of a certificate on Spark. The multipliers of pairs go to their subscribers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from ...core.arrays import Floats, Indices
from ...core.table import Table
from ...problems.certificate import Layout, Multipliers, completed, read_multipliers
from ...problems.workload import Workload
from ..certifying import rechecked
from .rows import Rows
from .shards import Shards
from .sums import range_count, reduced
from .workload import Shard

_Rows = tuple[Indices, Floats]


@dataclass(frozen=True)
class ShardedParts:
    """The `Parts` of a recheck."""

    shards: Shards[Any]

    def map(self, function: Callable[[Any], Any]) -> "ShardedParts":
        return ShardedParts(self.shards.map(function))

    def total(self, function: Callable[[Any], Any]) -> Any:
        return reduced(self.shards.map(function))

    def by_topic(self, rows: Callable[[Any], _Rows], function: Callable[..., Any]) -> Any:
        ranges = range_count(self.shards.count)
        gathered = self.shards.map(rows).regroup(partial(_split, ranges), ranges)
        return ShardedParts(gathered).total(partial(_joined, function))


def rechecked_on_spark(
    variants: Sequence[Any], layout: Layout, tables: Mapping[str, Any]
) -> Iterator[float]:
    """The bound for each of some instances that differ only in their parameters."""
    instance, whole = variants[0], variants[0].on_driver.workload
    small = {name: table for name, table in tables.items() if not isinstance(table, Rows)}
    multipliers = read_multipliers(whole, layout, small)
    if "pair" not in layout.values() or not hasattr(instance, "shards"):
        return (rechecked(own.on_driver, multipliers) for own in variants)
    large = {name: tables[name].with_number("value") for name in tables if name not in small}
    for rows in large.values():
        rows.require_sound()
    large = {name: rows.select("subscriber", "topic", "value") for name, rows in large.items()}
    shards = instance.beside(large, partial(_with_multipliers, whole, layout, [*large]))
    return (rechecked_in_shards(own.on_driver, layout, multipliers, shards) for own in variants)


def rechecked_in_shards(
    on_driver: Any,
    layout: Layout,
    multipliers: Multipliers,
    shards: Shards[tuple[Shard, Multipliers]],
) -> float:
    parts = ShardedParts(shards.map(partial(_part, on_driver, layout)))
    return rechecked(on_driver, multipliers, parts)


def _with_multipliers(
    whole: Workload, layout: Layout, names: list[str], shard: Shard, tables: Mapping[str, pa.Table]
) -> tuple[Shard, Multipliers]:
    """Of rows that repeat a pair, the largest counts, since they come in no fixed order."""
    own = {name: Table(tables[name].sort_by("value"), name) for name in names}
    return shard, read_multipliers(shard.within(whole), layout, own)


def _part(on_driver: Any, layout: Layout, item: tuple[Shard, Multipliers]) -> tuple[Any, Any]:
    shard, multipliers = item
    workload, tau = shard.within(on_driver.workload), shard.traits.taus(on_driver.parameters["tau"])
    return replace(on_driver, workload=workload, tau=tau), completed(workload, layout, multipliers)


def _split(ranges: int, rows: _Rows) -> dict[int, _Rows]:
    clerk = rows[0] % ranges
    order = np.argsort(clerk, kind="stable")
    cuts = np.searchsorted(clerk[order], np.arange(1, ranges))
    return {number: (rows[0][at], rows[1][at]) for number, at in enumerate(np.split(order, cuts))}


def _joined(function: Callable[..., Any], inbox: dict[int, _Rows]) -> Any:
    return function(*map(np.concatenate, zip(*inbox.values(), strict=True)))
