"""MaxDataRcvd on Spark. Its methods need only each topic's count, so they run on the driver."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...core.errors import InputError
from ...problems.maxdatarcvd.checker import check_chunks
from ..incumbent import Incumbent
from ..maxdatarcvd import PROBLEM
from ..maxdatarcvd.plans import Counted
from ..search import Search
from .assigning import Selection, assign_pairs
from .instance import ShardedMaxDataRcvd, keeping_back
from .workload import Shard


def by_counts(search: Search[ShardedMaxDataRcvd]) -> None:
    if search.settings.formulation == "paper":
        raise InputError("the paper's model has a variable for each pair. Use --engine local")
    on_counts(search, Search.run_method)


def on_counts(search: Search[ShardedMaxDataRcvd], method: Callable[[Search[Any]], None]) -> None:
    """Run a method of the local engine on counts, then assign the pairs and check that on Spark."""
    instance, local = search.instance, search.instance.on_driver
    counted = Counted(local.workload, local.machine_ids, local.capacity, local.parameters)
    best = Incumbent(counted, check_chunks, search.best.gap)
    search.log.watch(best)
    counting = keeping_back(search, instance.sharding_seconds).child(problem=PROBLEM, best=best)
    method(counting)
    search.log.cut_short(counting.settings.method.searches and counting.deadline.ran_out)
    counting.bound_quickly()
    search.best.history += best.history
    search.best.take_bound(best)
    selections = instance.shards.map(_every_pair)
    plan = assign_pairs(selections, local.workload.audience, best.plan, local.machine_ids)
    search.best.offer(plan, "counts, assigned")


def _every_pair(shard: Shard) -> Selection:
    return shard, np.ones(len(shard.topic), np.bool_)
