"""MaxDataRcvd on Spark. Its methods need only each topic's count, so they run on the driver."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...pipeline.engine.dealing import Selection, deal
from ...pipeline.engine.instance import ShardedMaxDataRcvd
from ...pipeline.engine.workload import Shard
from ..maxdatarcvd import bounds
from ..maxdatarcvd.plans import Counted
from ..search import Search
from .driver import keeping_back, on_driver


def by_counts(search: Search[ShardedMaxDataRcvd]) -> None:
    if search.settings.formulation == "paper":
        raise InputError("the paper's model has a variable for each pair. Use --engine local")
    on_counts(search, search.settings.method.load())


def on_counts(search: Search[ShardedMaxDataRcvd], method: Callable[[Search[Any]], None]) -> None:
    """Run a method of the local engine, then deal the pairs and check the plan on Spark.

    Counts are no plan that a watcher could save, so the watchers hear only of the dealt one.
    """
    instance, held = search.instance, search.instance.held
    counted = Counted(held.workload, held.machine_ids, held.capacity, held.parameters)
    watchers, search.watchers = search.watchers, []
    with keeping_back(search, instance.sharding_seconds), on_driver(search, counted):
        method(search)
    selections = instance.shards.map(_every_pair)
    search.report(deal(selections, held.workload.audience, search.plan, held.machine_ids))
    search.watchers = watchers
    for watcher in watchers:
        watcher()


def quick_bounds(instance: ShardedMaxDataRcvd) -> dict[str, float]:
    return bounds.quick_bounds(instance.held)


def _every_pair(shard: Shard) -> Selection:
    return shard, np.ones(len(shard.topic), np.bool_)
