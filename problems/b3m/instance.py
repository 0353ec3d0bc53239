"""An instance of Budgeted Maximum Multiset Multicover."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from ...core.arrays import Flags, Floats
from ...core.arrow import compute, from_numpy
from ...core.numbers import LARGEST_EXACT, is_whole, tolerance_for
from ...core.pieces import Tables
from ...core.table import Column, Table
from ..amounts import refuse_tiny
from ..base import Instance, Schema, TableSource, row_faults
from ..ids import positions
from ..parameters import LARGEST_AMOUNT, required
from ..subscribers import SUBSCRIBERS
from ..units import TIMING
from ..workload import SUBSCRIPTIONS, TOPICS, Workload, needed


@dataclass(frozen=True, repr=False, eq=False)
class B3m(Instance[Flags]):
    """Select topics within the `budget`, so that most subscribers get min(`tau`, all their rates).

    Each counts with its weight. A plan has a flag for each topic. `tau` has an entry for each
    subscriber, or one for all, and is infinite for "all".
    """

    problem: ClassVar[str] = "b3m"
    maximize: ClassVar[bool] = True
    fractional: ClassVar[bool] = False
    schema: ClassVar[Schema] = {
        "topics": (*TOPICS, Column("cost", "number", optional=True)),
        "subscriptions": SUBSCRIPTIONS,
        "subscribers": SUBSCRIBERS,
    }
    plan_schema: ClassVar[Schema] = {"selected": (Column("topic"),)}

    workload: Workload
    tau: Floats
    cost: Floats
    budget: float
    parameters: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_tables(cls, table: TableSource, parameters: Mapping[str, Any]) -> Self:
        required(parameters, "budget", cls.problem)
        cost = _own_costs(needed(table, "topics"))
        workload = Workload.from_tables(table).with_traits(table("subscribers"))
        return cls.from_workload(workload, parameters, cost)

    @classmethod
    def from_workload(
        cls, workload: Workload, parameters: Mapping[str, Any], cost: Floats | None = None
    ) -> Self:
        workload.refuse_required(cls.problem)
        names = ("tau", "budget", *TIMING)
        own = {"tau": "all"} | {name: parameters[name] for name in names if name in parameters}
        cost = workload.rate * workload.audience if cost is None else cost
        tau = workload.traits.taus(own["tau"])
        return cls(workload, tau, cost, _budget(own["budget"], cost), own)

    @cached_property
    def normalized(self) -> bool:
        """Whether each topic costs its rate for each of its subscribers."""
        return np.array_equal(self.cost, self.workload.rate * self.workload.audience)

    @cached_property
    def need_tolerance(self) -> float:
        return self.workload.need_tolerance(self.tau)

    @cached_property
    def cost_tolerance(self) -> float:
        return tolerance_for(self.cost, self.budget)

    @cached_property
    def objective_step(self) -> float | None:
        return None if self.fractional else self.workload.traits.weight_step

    @cached_property
    def whole_objective(self) -> bool:
        return not self.fractional and self.workload.traits.whole_weights

    @property
    def notes(self) -> list[str]:
        return self.workload.notes

    def tables_in_pieces(self) -> Tables:
        tables = self.workload.tables_in_pieces()
        if not self.normalized:
            tables["topics"] = self.workload.topics_table().append_column(
                "cost", from_numpy(self.cost)
            )
        return tables

    def id_lists(self) -> dict[str, pa.Array]:
        return self.workload.id_lists()

    def describe(self) -> str:
        return self.workload.describe()

    def plan_tables(self, plan: Flags) -> dict[str, pa.Table]:
        topics = compute.take(self.workload.topic_ids, from_numpy(np.flatnonzero(plan)))
        return {"selected": pa.Table.from_arrays([topics], ["topic"])}

    def read_plan(self, tables: Mapping[str, Table]) -> tuple[Flags, list[str]]:
        table = tables["selected"]
        ids = table.ids("topic")
        topic = positions(ids, self.workload.topic_ids)
        selected, repeats = np.zeros(self.workload.topics, np.bool_), topic >= 0
        selected[topic[topic >= 0]] = True
        repeats[np.unique(topic, return_index=True)[1]] = False
        causes = {"unknown topic {id}": topic < 0, "topic {id} is selected a second time": repeats}
        return selected, row_faults(table, {"id": ids}, causes)


def _own_costs(topics: Table) -> Floats | None:
    if "cost" not in topics.data.column_names:
        return None
    cost = topics.amounts("cost")
    refuse_tiny(topics, "cost", cost)
    limit = LARGEST_EXACT if is_whole(cost) else LARGEST_AMOUNT
    if np.minimum(cost, limit).sum() >= limit:
        row = int(np.argmax(cost))
        raise topics.error(
            row,
            f"with cost {cost[row]:g}, the costs add up to more than {limit:.3g}, "
            "which cannot be summed exactly. Use a larger unit",
        )
    return cost


def _budget(given: float | str, cost: Floats) -> float:
    """A percentage of whole costs is rounded down, which keeps their comparison exact."""
    if not isinstance(given, str):
        return float(given)
    budget = Fraction(given.removesuffix("%")) / 100 * Fraction(float(cost.sum()))
    return float(math.floor(budget) if is_whole(cost) else budget)
