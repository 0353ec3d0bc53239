"""An instance of Minimum Cost Subscriber Satisfaction."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from ...core.arrays import Flags
from ...core.numbers import common_unit, is_whole, tolerance_for
from ...core.pieces import Tables, whole
from ...core.table import Column, Table
from ..base import Infeasibility, Instance, Schema, TableSource, Verdict
from ..parameters import required
from ..placement import ASSIGNMENTS, Placement, assignments_table, read_assignments
from ..workload import SUBSCRIPTIONS, TOPICS, Workload, needed
from .checker import check_placement
from .infeasibility import explain_infeasibility
from .limits import Limits, Prices

_DEFAULTS = {"tau": "all", "vm_cost": 1, "traffic_cost": 0}


@dataclass(frozen=True, repr=False, eq=False)
class Mcss(Instance[Placement]):
    """Give each subscriber min(`tau`, the sum of its rates) within the limits, at the least cost.

    `tau` is infinite for "all".
    """

    problem: ClassVar[str] = "mcss"
    maximize: ClassVar[bool] = False
    schema: ClassVar[Schema] = {
        "topics": (*TOPICS, Column("required", optional=True)),
        "subscriptions": SUBSCRIPTIONS,
    }
    plan_schema: ClassVar[Schema] = ASSIGNMENTS

    workload: Workload
    tau: float
    limits: Limits
    prices: Prices
    parameters: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_tables(cls, table: TableSource, parameters: Mapping[str, Any]) -> Self:
        required(parameters, "capacity", cls.problem)
        _refuse_required_topics(needed(table, "topics"))
        return cls.from_workload(Workload.from_tables(table), parameters)

    @classmethod
    def from_workload(cls, workload: Workload, parameters: Mapping[str, Any]) -> Self:
        names = ("capacity", "period", *_DEFAULTS)
        own = _DEFAULTS | {name: parameters[name] for name in names if name in parameters}
        price = own["traffic_cost"] * workload.rate
        return cls(
            workload,
            math.inf if own["tau"] == "all" else float(own["tau"]),
            Limits.of_bandwidth(workload.rate, own["capacity"]),
            Prices(float(own["vm_cost"]), price, price),
            own,
        )

    @cached_property
    def need_tolerance(self) -> float:
        return tolerance_for(self.workload.rate, self.tau)

    @cached_property
    def servable(self) -> Flags:
        """The topics worth serving that an empty machine can take: a copy and one pair."""
        limits = self.limits
        fits = limits.host_load + limits.pair_load <= limits.capacity * (1 + limits.tolerance)
        return fits.all(axis=1) & (self.workload.rate > 0)

    @cached_property
    def objective_step(self) -> float | None:
        prices = self.prices
        return common_unit(np.concatenate([[prices.machine], prices.host, prices.pair]))

    @cached_property
    def whole_objective(self) -> bool:
        return is_whole(self.prices.machine, self.prices.host, self.prices.pair)

    @property
    def notes(self) -> list[str]:
        return self.workload.notes

    def tables(self) -> dict[str, pa.Table]:
        return whole(self.tables_in_pieces())

    def tables_in_pieces(self) -> Tables:
        return self.workload.tables_in_pieces()

    def describe(self) -> str:
        return self.workload.describe()

    def check(self, plan: Placement) -> Verdict:
        return check_placement(self.workload, self.tau, self.limits, self.prices, plan)

    def infeasibility(self) -> Infeasibility | None:
        return explain_infeasibility(self.workload, self.tau, self.limits, self.servable)

    def plan_tables(self, plan: Placement) -> dict[str, pa.Table]:
        return whole(self.plan_in_pieces(plan))

    def plan_in_pieces(self, plan: Placement) -> Tables:
        return {"assignments": assignments_table(self.workload, plan.machine, plan.names())}

    def read_plan(self, tables: Mapping[str, Table]) -> tuple[Placement, list[str]]:
        return read_assignments(self.workload, tables["assignments"])


def _refuse_required_topics(topics: Table) -> None:
    if "required" not in topics.data.column_names:
        return
    for row, cell in enumerate(topics.data.column("required").to_pylist()):
        if str(cell or "").strip().lower() not in ("", "0", "false", "no"):
            raise topics.error(
                row, 'required topics are not supported. Remove the column, or use tau = "all"'
            )
