"""Instances on Spark. Each is `Solvable`, and writes its plans there."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from functools import partial
from typing import Any, Generic, Self, TypeVar, cast

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from ...core.arrays import Indices
from ...core.pieces import whole
from ...core.table import Column
from ...instances.paths import AnyPath, parse_path
from ...instances.plans import read_exactly, require_plan_format, write_plan
from ...pipeline.session import plain_errors
from ...problems.b3m.instance import B3m
from ...problems.base import Instance
from ...problems.delivery import dropped_tables, joined_losses, losses
from ...problems.maxdatarcvd.instance import MaxDataRcvd
from ...problems.mcss.instance import Mcss
from ...problems.placement import Chunks, Placement, assignments_table
from ...problems.workload import Workload
from ..machine_types import EachType
from ..search import Search
from .assigning import ShardedPlacement
from .checking import count_chunks
from .folders import Location, plan_writer
from .placements import read_placement
from .rows import Rows, collected
from .shards import Shards
from .tables import ShardedTable, frame_of
from .workload import Shard, shards_beside

Item = TypeVar("Item")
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
        self.plan_schema, self.extra_schema = on_driver.plan_schema, on_driver.extra_schema
        self.optional_schema = on_driver.optional_schema

    def with_on_driver(self, on_driver: Local) -> Self:
        """The same data under other parameters."""
        other = copy(self)
        OnSpark.__init__(other, self.spark, on_driver)
        return other

    def describe(self) -> str:
        return self.on_driver.describe()

    def costly_metrics(self, plan: Any) -> dict[str, Any]:
        return self.on_driver.costly_metrics(plan)

    def table_in_file(self, path: AnyPath, columns: Sequence[Column], escaped: bool) -> Any:
        """A table of a plan: as `Rows` if it `stays` on Spark, and otherwise read."""
        if not self.stays(columns):
            return read_exactly(path, columns, escaped)
        rows = Rows.read(self.spark, path, columns)
        return rows.unescaped() if escaped else rows

    def table_in_memory(self, name: str, given: Any, columns: Sequence[Column]) -> Any:
        convert = partial(Rows.of, self.spark) if self.stays(columns) else collected
        return convert(name, given, columns)

    def stays(self, columns: Sequence[Column]) -> bool:
        return False

    def read_plan(self, tables: Mapping[str, Any]) -> tuple[Any, list[str]]:
        return self.on_driver.read_plan(tables)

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

    def stays(self, columns: Sequence[Column]) -> bool:
        return columns[0].name == "subscriber"

    def beside(
        self, tables: Mapping[str, Rows], make: Callable[[Shard, dict[str, pa.Table]], Item]
    ) -> Shards[Item]:
        """Share the subscribers out anew, and `make` an item of each shard and its `tables`."""
        whole = cast(Any, self.on_driver).workload
        frames = {name: rows.frame for name, rows in tables.items()}
        return shards_beside(self.shards, whole, frames, make).keep(self.shards, *tables.values())

    @plain_errors()
    def gather(self, function: Callable[[Workload, Indices], Any]) -> list[Any]:
        """The function of each shard's workload, and of the numbers of its topics in the whole."""
        return self.shards.map(lambda shard: function(shard.workload(), shard.topics)).collect()


class ShardedPlacing(Sharded[Placing]):
    @plain_errors()
    def chunks(self, plan: ShardedPlacement) -> Chunks:
        return count_chunks(self.on_driver.workload.topics, plan)

    def read_plan(self, tables: Mapping[str, Any]) -> tuple[ShardedPlacement, list[str]]:
        fleet = self.on_driver.id_lists().get("machine")
        return read_placement(self.beside, self.on_driver.workload, tables["assignments"], fleet)

    def costly_metrics(self, plan: ShardedPlacement) -> dict[str, Any]:
        if not self._drops(plan):
            return {}
        ids = self.on_driver.workload.topic_ids
        return joined_losses(plan.shards.map(partial(_losses, ids)).collect())

    def _tables(self, plan: ShardedPlacement) -> dict[str, ShardedTable]:
        ids, pair = self.on_driver.workload.topic_ids, ("subscriber", "topic")
        assigned = partial(_assigned, ids, plan.machine_ids)
        tables = {"assignments": ShardedTable(plan.shards, assigned, (*pair, "machine"))}
        if self._drops(plan):
            tables["dropped"] = ShardedTable(plan.shards, partial(_dropped, ids), pair, ("rate",))
        return tables

    def _drops(self, plan: ShardedPlacement) -> bool:
        workload = self.on_driver.workload
        return bool(np.any((plan.served < workload.audience) & (workload.rate > 0)))


class EachTypeOnSpark(EachType):
    """All the types share the shards."""

    def __init__(self, each: EachType, sharded: Any) -> None:
        super().__init__(sharded.on_driver, each.parameters, each.types)
        self.on_driver = EachType(sharded.on_driver, each.parameters, each.types)
        self.first, self.describe = sharded, sharded.describe

    def on(self, name: str) -> Any:
        return cast(Any, self.first).with_on_driver(self.on_driver.on(name))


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
