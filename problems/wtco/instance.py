"""An instance of WTCO. A plan is an overlay: the ascending keys of its links."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from ...core.arrays import Ints
from ...core.numbers import LARGEST_EXACT, common_unit, is_whole
from ...core.table import Column, Table
from ..base import Instance, Schema, TableSource, row_faults
from ..ids import number_ids, positions
from ..workload import SUBSCRIPTIONS, Workload, needed
from .forwarding import diameter_metrics, diameters_are_cheap, trees_table
from .network import ENDS, LINKS, NODES, Network, link_keys


@dataclass(frozen=True, repr=False, eq=False)
class Wtco(Instance[Ints]):
    """Choose the lightest links that connect each topic's subscribers among themselves.

    Every topic of the `workload` has a subscriber, and its rates mean nothing.
    """

    problem: ClassVar[str] = "wtco"
    maximize: ClassVar[bool] = False
    schema: ClassVar[Schema] = {"subscriptions": SUBSCRIPTIONS, "links": LINKS, "nodes": NODES}
    plan_schema: ClassVar[Schema] = {"overlay": ENDS}
    extra_schema: ClassVar[Schema] = {"trees": (Column("topic"), *ENDS)}

    workload: Workload
    network: Network
    parameters: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def from_tables(cls, table: TableSource, parameters: Mapping[str, Any]) -> Self:
        subscriptions = needed(table, "subscriptions")
        subscriber_ids, subscriber = number_ids(subscriptions.ids("subscriber"))
        topic_ids, topic = number_ids(subscriptions.ids("topic"))
        rate = np.ones(len(topic_ids))
        workload = Workload.from_pairs(topic_ids, rate, subscriber_ids, subscriber, topic)
        network = Network.from_tables(subscriber_ids, table("links"), table("nodes"))
        return cls.from_parts(workload, network, parameters)

    @classmethod
    def from_parts(
        cls, workload: Workload, network: Network, parameters: Mapping[str, Any]
    ) -> Self:
        names = ("diameters", "trees", "period")
        own = {name: parameters[name] for name in names if name in parameters}
        return cls(workload, network, own)

    @property
    def nodes(self) -> int:
        """Those that subscribe to something: no other is of use to an overlay."""
        return self.workload.subscribers

    @property
    def joins(self) -> int:
        """How many times two pieces of a topic must become one."""
        return self.workload.pairs - self.workload.topics

    @cached_property
    def objective_step(self) -> float | None:
        if self.network.listed is not None:
            return common_unit(self.network.listed.weight)
        return 1.0 if self.network.points is None else None

    @cached_property
    def whole_objective(self) -> bool:
        if (listed := self.network.listed) is not None:
            return is_whole(listed.weight) and bool(listed.weight.sum() < LARGEST_EXACT)
        return self.network.points is None

    @property
    def notes(self) -> list[str]:
        idle = len(self.network.node_ids) - self.nodes
        unused = [f"nodes without a subscription, left out of the averages: {idle:,}"]
        return [*self.workload.notes, *self.network.notes, *(unused if idle else [])]

    def tables_in_pieces(self) -> dict[str, pa.Table]:
        return {"subscriptions": self.workload.tables()["subscriptions"]} | self.network.tables()

    def id_lists(self) -> dict[str, pa.Array]:
        return self.workload.id_lists() | dict.fromkeys("ab", self.network.node_ids)

    def describe(self) -> str:
        network, workload = self.network, self.workload
        weights = "unit weights" if network.points is None else "weights from coordinates"
        weights = weights if network.listed is None else f"{len(network.listed):,} links"
        return (
            f"{self.nodes:,} nodes, {workload.topics:,} topics, {workload.pairs:,} pairs, {weights}"
        )

    def costly_metrics(self, plan: Ints) -> dict[str, Any]:
        wanted = self.parameters.get("diameters", "auto")
        if wanted == "yes" or (wanted == "auto" and diameters_are_cheap(self.workload)):
            return diameter_metrics(self.workload, self.network.links(plan))
        return {}

    def plan_tables(self, plan: Ints) -> dict[str, pa.Table]:
        tables = {"overlay": self.network.ends_table(plan)}
        if self.parameters.get("trees") == "yes":
            tables["trees"] = trees_table(self.workload, self.network, plan)
        return tables

    def read_plan(self, tables: Mapping[str, Table]) -> tuple[Ints, list[str]]:
        table = tables["overlay"]
        ids = {end: table.ids(end) for end in ("a", "b")}
        a, b = (positions(column, self.network.node_ids) for column in ids.values())
        repeats = (a >= 0) & (b >= 0) & (a != b)
        sound = np.flatnonzero(repeats)
        overlay, first = np.unique(link_keys(a[sound], b[sound]), return_index=True)
        repeats[sound[first]] = False
        causes = {
            "unknown node {a}": a < 0,
            "unknown node {b}": b < 0,
            "links {a} to itself": (a >= 0) & (a == b),
            "links {a} and {b} a second time": repeats,
        }
        return overlay, row_faults(table, ids, causes)
