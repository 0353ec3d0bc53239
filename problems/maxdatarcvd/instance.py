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
from ...core.pieces import Tables
from ...core.table import Column, Table
from ..amounts import in_range
from ..base import Instance, Schema, TableSource
from ..delivery import dropped_tables, losses
from ..ids import unique_ids
from ..parameters import required
from ..placement import ASSIGNMENTS, Placement, assignments_table, read_assignments
from ..units import TIMING, Units
from ..workload import SUBSCRIPTIONS, TOPICS, Workload
from .demand import Demand
from .limits import binding_limit, own_parameters, usable_capacity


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
            if not Units(own_parameters(parameters)).limits:
                required(parameters, "capacity", "a fleet given by its number of machines")
            return cls.from_workload(Workload.from_tables(table), parameters)
        fleet = table("machines")
        if fleet is None:
            raise InputError("maxdatarcvd needs --machines and --capacity, or a machines table")
        ids, capacity = unique_ids(fleet, "machine"), in_range(fleet, "capacity")
        given = {name: value for name, value in parameters.items() if name != "capacity"}
        return cls._on_fleet(Workload.from_tables(table), ids, capacity, given)

    @classmethod
    def from_workload(cls, workload: Workload, parameters: Mapping[str, Any]) -> Self:
        count = parameters["machines"]
        return cls._on_fleet(
            workload, numbered("m", count), np.broadcast_to(np.inf, count), parameters
        )

    @classmethod
    def _on_fleet(
        cls, workload: Workload, ids: pa.Array, capacity: Floats, given: Mapping[str, Any]
    ) -> Self:
        workload.refuse_required(cls.problem)
        own = own_parameters(given)
        return cls(workload, ids, usable_capacity(workload, capacity, Units(own)), own)

    @cached_property
    def demand(self) -> Demand:
        return Demand.of(self.workload.rate, self.workload.audience, self.capacity)

    @cached_property
    def binding(self) -> dict[str, str]:
        return binding_limit(self.workload, self.capacity, Units(self.parameters))

    @cached_property
    def objective_step(self) -> float | None:
        return common_unit(self.workload.rate)

    @cached_property
    def whole_objective(self) -> bool:
        return is_whole(self.workload.rate)

    @property
    def notes(self) -> list[str]:
        return self.workload.notes

    def require_answers(self) -> None:
        Units(self.parameters).require_period()

    def settings(self) -> dict[str, Any]:
        """Where the parameters do not make this fleet, its table does, with the limits applied."""
        own, unlimited = self.parameters, np.broadcast_to(np.inf, len(self.capacity))
        made = usable_capacity(self.workload, unlimited, Units(own))
        if "machines" in own and np.array_equal(self.capacity, made):
            return own
        self.require_answers()
        return {name: own[name] for name in own if name in TIMING}

    def recorded(self) -> dict[str, Any]:
        return self.settings() if "machines" in self.parameters else self.parameters

    def tables_in_pieces(self) -> Tables:
        if "machines" in self.settings():
            return self.workload.tables_in_pieces()
        fleet = [self.machine_ids, from_numpy(self.capacity)]
        machines = pa.Table.from_arrays(fleet, ["machine", "capacity"])
        return self.workload.tables_in_pieces() | {"machines": machines}

    def id_lists(self) -> dict[str, pa.Array]:
        return self.workload.id_lists() | {"machine": self.machine_ids}

    def describe(self) -> str:
        return f"{self.workload.describe()}, {len(self.capacity):,} machines"

    def costly_metrics(self, plan: Placement) -> dict[str, Any]:
        return losses(self.workload, plan)

    def plan_tables(self, plan: Placement) -> Tables:
        assignments = assignments_table(self.workload, plan.machine, self.machine_ids)
        return {"assignments": assignments, **dropped_tables(self.workload, plan)}

    def read_plan(self, tables: Mapping[str, Table]) -> tuple[Placement, list[str]]:
        return read_assignments(self.workload, tables["assignments"], self.machine_ids)
