"""An instance of MaxDataRcvd."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from ...core.arrays import Floats
from ...core.arrow import from_numpy, numbered
from ...core.errors import InputError
from ...core.numbers import common_unit, is_whole
from ...core.pieces import Tables, whole
from ...core.table import Column, Table
from ..base import Instance, Schema, TableSource, Verdict
from ..ids import unique_ids
from ..parameters import required
from ..placement import ASSIGNMENTS, Placement, assignments_table, read_assignments
from ..workload import SUBSCRIPTIONS, TOPICS, Workload
from .checker import check_placement
from .demand import Demand


@dataclass(frozen=True, repr=False, eq=False)
class MaxDataRcvd(Instance[Placement]):
    """Place pairs on a given fleet so that their rates add up to the most."""

    problem: ClassVar[str] = "maxdatarcvd"
    maximize: ClassVar[bool] = True
    schema: ClassVar[Schema] = {
        "topics": TOPICS,
        "subscriptions": SUBSCRIPTIONS,
        "machines": (Column("machine"), Column("capacity", "number")),
    }
    plan_schema: ClassVar[Schema] = ASSIGNMENTS

    workload: Workload
    machine_ids: pa.Array
    capacity: Floats
    parameters: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_tables(cls, table: TableSource, parameters: Mapping[str, Any]) -> Self:
        """The parameter `machines`, where given, wins over the table of that name."""
        if "machines" in parameters:
            required(parameters, "capacity", "a fleet given by its number of machines")
            return cls.from_workload(Workload.from_tables(table), parameters)
        fleet = table("machines")
        if fleet is None:
            raise InputError("maxdatarcvd needs --machines and --capacity, or a machines table")
        ids, capacity = unique_ids(fleet, "machine"), fleet.amounts("capacity")
        own = {name: value for name, value in parameters.items() if name == "period"}
        return cls(Workload.from_tables(table), ids, capacity, own)

    @classmethod
    def from_workload(cls, workload: Workload, parameters: Mapping[str, Any]) -> Self:
        names = ("machines", "capacity", "period")
        own = {name: parameters[name] for name in names if name in parameters}
        capacity = np.full(own["machines"], float(own["capacity"]))
        return cls(workload, numbered("m", own["machines"]), capacity, own)

    @cached_property
    def demand(self) -> Demand:
        return Demand.of(self.workload.rate, self.workload.audience, self.capacity)

    @cached_property
    def objective_step(self) -> float | None:
        return common_unit(self.workload.rate)

    @cached_property
    def whole_objective(self) -> bool:
        return is_whole(self.workload.rate)

    @property
    def notes(self) -> list[str]:
        return self.workload.notes

    def settings(self) -> dict[str, Any]:
        if np.all(self.capacity == self.parameters.get("capacity")):
            return self.parameters
        return {name: value for name, value in self.parameters.items() if name == "period"}

    def tables(self) -> dict[str, pa.Table]:
        return whole(self.tables_in_pieces())

    def tables_in_pieces(self) -> Tables:
        if "machines" in self.settings():
            return self.workload.tables_in_pieces()
        fleet = [self.machine_ids, from_numpy(self.capacity)]
        machines = pa.Table.from_arrays(fleet, ["machine", "capacity"])
        return self.workload.tables_in_pieces() | {"machines": machines}

    def describe(self) -> str:
        return f"{self.workload.describe()}, {len(self.capacity):,} machines"

    def check(self, plan: Placement) -> Verdict:
        return check_placement(self.workload, self.machine_ids, self.capacity, plan)

    def plan_tables(self, plan: Placement) -> dict[str, pa.Table]:
        return whole(self.plan_in_pieces(plan))

    def plan_in_pieces(self, plan: Placement) -> Tables:
        return {"assignments": assignments_table(self.workload, plan.machine, self.machine_ids)}

    def read_plan(self, tables: Mapping[str, Table]) -> tuple[Placement, list[str]]:
        return read_assignments(self.workload, tables["assignments"], self.machine_ids)
