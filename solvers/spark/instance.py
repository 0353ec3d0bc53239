"""Instances on Spark. Each is `Solvable`, and writes its plans there."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any, Generic, TypeVar, cast

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from ...core.arrays import Indices
from ...core.pieces import whole
from ...instances.paths import parse_path
from ...instances.plans import require_plan_format, write_plan
from ...pipeline.session import plain_errors
from ...problems.b3m.instance import B3m
from ...problems.base import Instance
from ...problems.delivery import dropped_tables, joined_losses, losses
from ...problems.maxdatarcvd.instance import MaxDataRcvd
from ...problems.mcss.instance import Mcss
from ...problems.placement import Chunks, Placement, assignments_table
from ...problems.workload import Workload
from ..search import Search
from .assigning import ShardedPlacement
from .checking import count_chunks
from .folders import Location, plan_writer
from .shards import Shards
from .tables import ShardedTable, frame_of
from .workload import Shard

Local = TypeVar("Local", bound=Instance[Any])
Placing = TypeVar("Placing", bound=Mcss | MaxDataRcvd)


_Placed = tuple[Shard, Indices]


class OnSpark(Generic[Local]):
    """An instance with a Spark session. `on_driver` is what the driver has: here, all of it."""

    def __init__(self, spark: SparkSession, on_driver: Local) -> None:
        self.spark, self.on_driver = spark, on_driver
        self.problem, self.maximize = on_driver.problem, on_driver.maximize
        self.parameters, self.notes = on_driver.parameters, on_driver.notes
        self.objective_step = on_driver.objective_step
        self.whole_objective = on_driver.whole_objective
        self.recorded, self.require_answers = on_driver.recorded, on_driver.require_answers

    def describe(self) -> str:
        return self.on_driver.describe()

    def costly_metrics(self, plan: Any) -> dict[str, Any]:
        return self.on_driver.costly_metrics(plan)

    def plan_tables(self, plan: Any) -> dict[str, DataFrame]:
        return {name: frame_of(table) for name, table in self._tables(plan).items()}

    def _tables(self, plan: Any) -> Mapping[str, DataFrame | ShardedTable]:
        tables = whole(self.on_driver.plan_tables(plan))
        return {name: self.spark.createDataFrame(table) for name, table in tables.items()}

    def save_plan(
        self, out: Location, plan: Any, result: dict[str, Any], format: str | None
    ) -> None:
        require_plan_format(format, "spark")
        counts = ("pairs_served", "pairs_dropped", "topics_selected", "links")
        rows = max(result["metrics"].get(name, 0) for name in counts)
        tables = partial(self._tables, plan)
        with plain_errors():
            write_plan(parse_path(out), tables, result, format, plan_writer(rows))

    def __repr__(self) -> str:
        return f"<{self.problem} instance on Spark: {self.describe()}>"


class Sharded(OnSpark[Local]):
    """The pairs are in the `shards`. The driver's workload has topics and audiences, and no pair.

    So `on_driver` serves any code that works topic by topic, and no checker. Assigning and checking
    a plan take no longer than the `sharding_seconds` that making the shards took.
    """

    def __init__(
        self,
        spark: SparkSession,
        on_driver: Local,
        shards: Shards[Shard],
        subscribers: int,
        sharding_seconds: float,
    ) -> None:
        super().__init__(spark, on_driver)
        self.shards, self.subscribers, self.sharding_seconds = shards, subscribers, sharding_seconds

    def describe(self) -> str:
        workload = cast(Any, self.on_driver).workload
        return (
            f"{workload.topics:,} topics, {self.subscribers:,} subscribers, "
            f"{int(workload.audience.sum()):,} pairs in {self.shards.count:,} partitions"
        )

    @plain_errors()
    def gather(self, function: Callable[[Workload, Indices], Any]) -> list[Any]:
        """The function of each shard's workload, and of the numbers of its topics in the whole."""
        return self.shards.map(lambda shard: function(shard.workload(), shard.topics)).collect()


class ShardedPlacing(Sharded[Placing]):
    @plain_errors()
    def chunks(self, plan: ShardedPlacement) -> Chunks:
        return count_chunks(self.on_driver.workload.topics, plan)

    def costly_metrics(self, plan: ShardedPlacement) -> dict[str, Any]:
        if not self._drops(plan):
            return {}
        ids = self.on_driver.workload.topic_ids
        return joined_losses(plan.shards.map(partial(_losses, ids)).collect())

    def _tables(self, plan: ShardedPlacement) -> dict[str, ShardedTable]:
        ids, pair = self.on_driver.workload.topic_ids, ("subscriber", "topic")
        assigned = plan.shards.map(partial(_assigned, ids, plan.machine_ids))
        tables = {"assignments": ShardedTable(assigned, (*pair, "machine"))}
        if self._drops(plan):
            dropped = plan.shards.map(partial(_dropped, ids))
            tables["dropped"] = ShardedTable(dropped, pair, ("rate",))
        return tables

    def _drops(self, plan: ShardedPlacement) -> bool:
        workload = self.on_driver.workload
        return bool(np.any((plan.served < workload.audience) & (workload.rate > 0)))


ShardedB3m = Sharded[B3m]
ShardedMcss = ShardedPlacing[Mcss]
ShardedMaxDataRcvd = ShardedPlacing[MaxDataRcvd]


def keeping_back(search: Search[Any], seconds: float) -> Search[Any]:
    """A nested search that ends so much earlier, but has at least half of the time."""
    left = search.deadline.remaining
    return search.child(deadline=search.deadline.part(at_most=max(left - seconds, left / 2)))


def _losses(topic_ids: pa.Array, placed: _Placed) -> dict[str, Any]:
    return losses(placed[0].workload(topic_ids), Placement(placed[1]))


def _assigned(topic_ids: pa.Array, machine_ids: pa.Array, placed: _Placed) -> Iterator[pa.Table]:
    return assignments_table(placed[0].workload(topic_ids), placed[1], machine_ids).make()


def _dropped(topic_ids: pa.Array, placed: _Placed) -> Iterator[pa.Table]:
    for pieces in dropped_tables(placed[0].workload(topic_ids), Placement(placed[1])).values():
        yield from pieces.make()
