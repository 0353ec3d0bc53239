"""Instances whose plans are checked and written on Spark."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, SparkSession

from ...core.arrays import Flags, Indices
from ...core.errors import InputError
from ...core.pieces import Pieces
from ...core.table import Table
from ...instances.paths import parse_path
from ...instances.plans import require_plan_format, write_plan
from ...problems.b3m.instance import B3m
from ...problems.base import Infeasibility, Instance, TableSource, Verdict
from ...problems.delivery import dropped_tables, joined_losses, losses
from ...problems.maxdatarcvd.instance import MaxDataRcvd
from ...problems.maxdatarcvd.limits import binding_limit
from ...problems.mcss.instance import Mcss
from ...problems.placement import Placement, assignments_table
from ...problems.units import Units
from ..session import plain_errors
from . import checking
from .dealing import Dealt
from .folders import Location, plan_writer
from .shards import Shards
from .workload import Shard

Held = TypeVar("Held", bound=Instance[Any])
Placing = TypeVar("Placing", bound=Mcss | MaxDataRcvd)

_NEEDS_LOCAL = "needs an instance from load() or from_tables(), and this one is on Spark"


@dataclass(frozen=True, repr=False, eq=False)
class OnSpark(Instance[Any], Generic[Held]):
    """An instance with a Spark session. `held` is what the driver has of it: here, all of it."""

    engine: ClassVar[str] = "spark"

    spark: SparkSession
    held: Held

    def __post_init__(self) -> None:
        shared = ("problem", "maximize", "schema", "plan_schema", "parameters")
        vars(self).update({name: getattr(self.held, name) for name in shared})

    @classmethod
    def from_tables(cls, table: TableSource, parameters: Mapping[str, Any]) -> Self:
        raise TypeError("an instance on Spark comes from on_spark()")

    @cached_property
    def objective_step(self) -> float | None:
        return self.held.objective_step

    @cached_property
    def whole_objective(self) -> bool:
        return self.held.whole_objective

    @property
    def notes(self) -> list[str]:
        return self.held.notes

    def settings(self) -> dict[str, Any]:
        return self.held.settings()

    def recorded(self) -> dict[str, Any]:
        return self.held.recorded()

    def describe(self) -> str:
        return self.held.describe()

    def check(self, plan: Any) -> Verdict:
        return self.held.check(plan)

    def costly_metrics(self, plan: Any) -> dict[str, Any]:
        return self.held.costly_metrics(plan)

    def infeasibility(self) -> Infeasibility | None:
        return self.held.infeasibility()

    def tables(self) -> dict[str, pa.Table]:
        raise InputError(f"saving an instance or listing its tables {_NEEDS_LOCAL}")

    def read_plan(self, tables: Mapping[str, Table]) -> tuple[Any, list[str]]:
        raise InputError(f"reading a plan {_NEEDS_LOCAL}")

    def plan_tables(self, plan: Any) -> dict[str, DataFrame]:  # pyright: ignore[reportIncompatibleMethodOverride]
        tables = self.held.plan_tables(plan)
        return {name: self.spark.createDataFrame(table) for name, table in tables.items()}

    def save_plan(
        self, out: Location, plan: Any, result: dict[str, Any], format: str | None
    ) -> None:
        require_plan_format(format, self.engine)
        counts = ("pairs_served", "pairs_dropped", "topics_selected", "links")
        rows = max(result["metrics"].get(name, 0) for name in counts)
        tables = partial(self.plan_tables, plan)
        with plain_errors():
            write_plan(parse_path(out), tables, result, format, plan_writer(rows))


@dataclass(frozen=True, repr=False, eq=False)
class Sharded(OnSpark[Held]):
    """The pairs are in the `shards`. The workload of `held` has topics and audiences, and no pair.

    So `held` serves any code that works topic by topic, and its own `check` must not be used.
    """

    shards: Shards[Shard]
    subscribers: int
    sharding_seconds: float
    """What making the shards took. Dealing and checking a plan takes no longer."""

    def costly_metrics(self, plan: Any) -> dict[str, Any]:
        return {}

    def describe(self) -> str:
        held: Any = self.held
        pairs = int(held.workload.audience.sum())
        return (
            f"{held.workload.topics:,} topics, {self.subscribers:,} subscribers, "
            f"{pairs:,} pairs in {self.shards.count:,} partitions"
        )


class ShardedB3m(Sharded[B3m]):
    """A plan is a flag for each topic, as on one machine."""

    def check(self, plan: Flags) -> Verdict:
        return checking.check_b3m(self.held, self.shards, plan)


_Placed = tuple[Shard, Indices]


class _ShardedPlacement(Sharded[Placing]):
    def costly_metrics(self, plan: Dealt) -> dict[str, Any]:
        if not self._drops(plan):
            return {}
        ids = self.held.workload.topic_ids
        return joined_losses(plan.shards.map(partial(_losses, ids)).collect())

    def plan_tables(self, plan: Dealt) -> dict[str, DataFrame]:
        ids, pair = self.held.workload.topic_ids, "subscriber string, topic string"
        assigned = partial(_assigned, ids, plan.machine_ids)
        tables = {"assignments": plan.shards.rows(assigned, f"{pair}, machine string")}
        if self._drops(plan):
            tables["dropped"] = plan.shards.rows(partial(_dropped, ids), f"{pair}, rate double")
        return tables

    def _drops(self, plan: Dealt) -> bool:
        workload = self.held.workload
        return bool(np.any((plan.served < workload.audience) & (workload.rate > 0)))


class ShardedMcss(_ShardedPlacement[Mcss]):
    def check(self, plan: Dealt) -> Verdict:
        return checking.check_mcss(self.held, plan)

    def infeasibility(self) -> Infeasibility | None:
        return checking.explain_mcss(self.held, self.shards)


class ShardedMaxDataRcvd(_ShardedPlacement[MaxDataRcvd]):
    def check(self, plan: Dealt) -> Verdict:
        return checking.check_maxdatarcvd(self.held, plan)

    def costly_metrics(self, plan: Dealt) -> dict[str, Any]:
        binding = binding_limit(self.held.workload, self.held.capacity, Units(self.parameters))
        return binding | super().costly_metrics(plan)


def _losses(topic_ids: pa.Array, placed: _Placed) -> dict[str, Any]:
    return losses(placed[0].workload(topic_ids), Placement(placed[1]))


def _assigned(topic_ids: pa.Array, machine_ids: pa.Array, placed: _Placed) -> Iterator[pa.Table]:
    return _for_spark(assignments_table(placed[0].workload(topic_ids), placed[1], machine_ids))


def _dropped(topic_ids: pa.Array, placed: _Placed) -> Iterator[pa.Table]:
    for pieces in dropped_tables(placed[0].workload(topic_ids), Placement(placed[1])).values():
        yield from _for_spark(pieces)


def _for_spark(pieces: Pieces) -> Iterator[pa.Table]:
    for table in pieces.make():
        names = table.column_names
        yield table.cast(
            pa.schema((n, pa.float64() if n == "rate" else pa.string()) for n in names)
        )
