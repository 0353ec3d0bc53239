"""An instance of Minimum Cost Subscriber Satisfaction."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from ...core.arrays import Flags, Floats
from ...core.arrow import text_column
from ...core.errors import InputError
from ...core.numbers import common_unit, is_whole
from ...core.pieces import Tables
from ...core.table import Table
from ..base import Instance, Schema, TableSource
from ..delivery import dropped_tables, losses
from ..parameters import TYPES, flag
from ..placement import ASSIGNMENTS, Placement, assignments_table, read_assignments
from ..subscribers import SUBSCRIBERS
from ..units import LIMITS, PRICES, TIMING, Units
from ..workload import SUBSCRIPTIONS, TOPICS, Workload
from .limits import Limits, Prices

_COSTS = {"vm_cost": 1, "traffic_cost": 0}
_TYPE = ("vm", "catalogue")


@dataclass(frozen=True, repr=False, eq=False)
class Mcss(Instance[Placement]):
    """Give each subscriber min(`tau`, the sum of its rates) within the limits, at the least cost.

    `tau` has an entry for each subscriber, or one for all, and is infinite for "all". `data` has
    each topic's bytes in a period, where known.
    """

    problem: ClassVar[str] = "mcss"
    maximize: ClassVar[bool] = False
    schema: ClassVar[Schema] = {
        "topics": TOPICS,
        "subscriptions": SUBSCRIPTIONS,
        "subscribers": SUBSCRIBERS,
    }
    plan_schema: ClassVar[Schema] = ASSIGNMENTS

    workload: Workload
    tau: Floats
    limits: Limits
    prices: Prices
    parameters: dict[str, Any] = field(default_factory=dict)
    data: Floats | None = None

    @classmethod
    def from_tables(cls, table: TableSource, parameters: Mapping[str, Any]) -> Self:
        _own_parameters(parameters)  # fails before a large workload is read
        workload = Workload.from_tables(table).with_traits(table("subscribers"))
        return cls.from_workload(workload, parameters)

    @classmethod
    def from_workload(cls, workload: Workload, parameters: Mapping[str, Any]) -> Self:
        own = _own_parameters(parameters)
        units, tau = Units(own), workload.traits.taus(own["tau"])
        data = units.bytes_of(workload) if units.timed else None
        amounts = (units, workload.rate, data)
        return cls(workload, tau, Limits.of(*amounts), Prices.of(*amounts), own, data)

    def settings(self) -> dict[str, Any]:
        """A type is recorded as its limits and price, which outlast a change of the catalogue."""
        return {k: v for k, v in self.parameters.items() if k not in _TYPE}

    @cached_property
    def need_tolerance(self) -> float:
        return self.workload.need_tolerance(self.tau)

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
        return self.workload.notes + _silent_required(self.workload)

    def require_answers(self) -> None:
        self.limits.units.require_period()

    def tables_in_pieces(self) -> Tables:
        return self.workload.tables_in_pieces()

    def id_lists(self) -> dict[str, pa.Array]:
        return self.workload.id_lists() | {"limit": text_column(self.limits.names)}

    def describe(self) -> str:
        return self.workload.describe()

    def costly_metrics(self, plan: Placement) -> dict[str, Any]:
        return losses(self.workload, plan)

    def plan_tables(self, plan: Placement) -> Tables:
        assignments = assignments_table(self.workload, plan.machine, plan.names())
        return {"assignments": assignments, **dropped_tables(self.workload, plan)}

    def read_plan(self, tables: Mapping[str, Table]) -> tuple[Placement, list[str]]:
        return read_assignments(self.workload, tables["assignments"])


def _silent_required(workload: Workload) -> list[str]:
    if workload.required is None:
        return []
    silent = np.flatnonzero(workload.required & (workload.rate == 0) & (workload.audience > 0))
    return [
        f"required topics that have rate 0, and so need no machine: {len(silent):,}, such as "
        f"{workload.topic_id(topic)!r}. Give them a rate to have them placed"
        for topic in silent[:1].tolist()
    ]


def _own_parameters(given: Mapping[str, Any]) -> dict[str, Any]:
    """Prices take the place of the paper's costs."""
    if TYPES in given:
        raise InputError("a fleet of mcss has one type: use --vm best, or --problem cluster")
    if "vm" in given and "max_connections" in given:
        raise InputError("mcss cannot keep a type's max_connections: use --problem cluster")
    if "vm" not in given and not Units(given).limits:
        raise InputError(
            "mcss needs capacity: give --capacity, or set it in instance.toml. "
            f"Any of {', '.join(map(flag, LIMITS[1:]))} and --vm can stand in for it"
        )
    priced = "vm" in given or "vm_price" in given
    if not priced and (stray := given.keys() & PRICES):
        raise InputError(f"{min(stray)} needs the price of a machine too: give --vm-price or --vm")
    defaults = {"tau": "all"} | ({} if priced else _COSTS)
    names = (*defaults, *LIMITS, *TIMING, "message_size", "headroom", *PRICES)
    names += _TYPE if "vm" in given else ()
    return defaults | {name: given[name] for name in names if name in given}
