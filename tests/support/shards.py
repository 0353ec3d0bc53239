"""The Spark engine without Spark: the same shards in this process, for many quick cases."""

import pickle
import zlib
from dataclasses import replace

import numpy as np
import pyarrow as pa

from pubsubopt.solvers.spark.instance import Sharded, ShardedPlacing
from pubsubopt.solvers.spark.workload import TopicIndex, make_shard, take_census

KINDS = {"mcss": ShardedPlacing, "maxdatarcvd": ShardedPlacing}


class InProcess:
    """Stands in for `Shards`. Items are pickled, so that no task sees another's changes."""

    def __init__(self, items, count):
        self._pickled, self.count = {n: pickle.dumps(items[n]) for n in sorted(items)}, count

    @staticmethod
    def made(spark, count, make):
        items = {number: make(number) for number in range(count)}
        return InProcess({n: item for n, item in items.items() if item is not None}, count)

    def _items(self):
        return {number: pickle.loads(item) for number, item in self._pickled.items()}

    def map(self, function):
        return InProcess({n: function(item) for n, item in self._items().items()}, self.count)

    def map_numbered(self, function):
        return InProcess({n: function(n, item) for n, item in self._items().items()}, self.count)

    def keep(self):
        return self

    def step(self, function):
        both = self.map(function)
        return both.map(lambda pair: pair[0]), both.map(lambda pair: pair[1])

    def regroup(self, split, count):
        inboxes = {}
        for sender, item in self._items().items():
            for number, part in split(item).items():
                inboxes.setdefault(number, {})[sender] = part
        return InProcess(inboxes, count)

    def zip(self, other):
        theirs = other._items()
        return InProcess({n: (own, theirs[n]) for n, own in self._items().items()}, self.count)

    def collect(self):
        return list(self._items().values())

    def rows(self, tables, schema):
        return pa.concat_tables(table for item in self.collect() for table in tables(item))


def in_shards(instance, count):
    workload = instance.workload
    rows = instance.tables()["subscriptions"]
    hashes = np.array([zlib.crc32(id.encode()) for id in workload.subscriber_ids.to_pylist()])
    at = hashes % count
    home = at[workload.subscriber_of_pairs()]
    listed = workload.traits.rows(workload.subscriber_ids, np.arange(workload.subscribers))

    def rows_of(n):
        return {"subscriptions": rows.filter(home == n), "subscribers": listed.filter(at == n)}

    made = {n: make_shard(TopicIndex(workload), rows_of(n)) for n in set(home.tolist())}
    none = {"subscriber_ids": workload.subscriber_ids[:0], "topic": workload.topic[:0]}
    none["traits"] = workload.traits.of(listed[:0], none["subscriber_ids"])
    shards = InProcess(made, count)
    census = take_census(shards, replace(workload, start=workload.start[:1], **none))
    on_driver = replace(instance, workload=census.topics)
    if hasattr(instance, "tau"):
        on_driver = replace(on_driver, tau=instance.tau[:0])
    return KINDS.get(instance.problem, Sharded)(None, on_driver, shards, census.subscribers, 0.0)
