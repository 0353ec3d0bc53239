"""An instance of Subscriber Assignment."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from ...core.arrays import Floats, Ints
from ...core.errors import InputError
from ...core.numbers import LARGEST_EXACT, is_whole
from ...core.table import Table
from ..base import Instance, Schema, TableSource
from ..workload import needed
from .interests import INTERESTS, Interests, Reach
from .loads import Balanced, balance, sparse_transport
from .plan import PLAN, Assignment, plan_tables, read_plan
from .tree import BROKERS, Tree

_DEFAULTS = {"alpha": 3, "max_delay": 0.3, "lbf": 1.5, "max_lbf": 1.8}
_COUNTLESS = 2**31
_LARGEST_STEPPED = 2.0**40
"""Up to this total, sums of whole volumes are exact with room to spare."""


@dataclass(frozen=True, repr=False, eq=False)
class Sa(Instance[Assignment]):
    """Attach each subscriber to a leaf so that the filters' volumes add up to the least."""

    problem: ClassVar[str] = "sa"
    maximize: ClassVar[bool] = False
    schema: ClassVar[Schema] = {"brokers": BROKERS, "interests": INTERESTS}
    plan_schema: ClassVar[Schema] = PLAN

    tree: Tree
    interests: Interests
    parameters: dict[str, Any]

    @classmethod
    def from_tables(cls, table: TableSource, parameters: Mapping[str, Any]) -> Self:
        brokers, subscribers = needed(table, "brokers"), needed(table, "interests")
        tree, interests = Tree.from_table(brokers), Interests.from_table(subscribers)
        if tree.points.shape[1] != interests.points.shape[1]:
            raise InputError(
                f"{subscribers.source}: its places have {interests.points.shape[1]} dimensions, "
                f"and those of {brokers.source} have {tree.points.shape[1]}"
            )
        return cls.from_parts(tree, interests, parameters)

    @classmethod
    def from_parts(
        cls,
        tree: Tree,
        interests: Interests,
        parameters: Mapping[str, Any],
        defaults: Mapping[str, Any] | None = None,
    ) -> Self:
        """A load-balance factor that is not given makes way for one that is."""
        given = {name: parameters[name] for name in _DEFAULTS if name in parameters}
        own = {**_DEFAULTS, **(defaults or {}), **given}
        if own["lbf"] > own["max_lbf"]:
            if "lbf" in given and "max_lbf" in given:
                raise InputError(
                    f"lbf {own['lbf']} is above max_lbf {own['max_lbf']}: raise --max-lbf"
                )
            own["lbf"] = own["max_lbf"] = given.get("lbf", own["max_lbf"])
        return cls(tree, interests, own)

    @property
    def max_lbf(self) -> float:
        return float(self.parameters["max_lbf"])

    @cached_property
    def alpha(self) -> Ints:
        """The most rectangles in each node's filter. The publisher has none."""
        given = self.tree.given_alpha
        alpha = np.where(np.isnan(given), float(self.parameters["alpha"]), given)
        return np.minimum(alpha, _COUNTLESS).astype(np.int64) * (self.tree.parent >= 0)

    @cached_property
    def fair(self) -> Floats:
        """Each leaf's load under perfect balance."""
        return self.tree.share * len(self.interests)

    @cached_property
    def reach(self) -> Reach:
        return Reach.of(self.tree, self.interests, self.parameters["max_delay"])

    @cached_property
    def balanced(self) -> Balanced:
        reach, lbf = self.reach, self.parameters["lbf"]
        return balance(reach.sizes, reach.allowed, self.fair, lbf, sparse_transport)

    @property
    def load_cap(self) -> float:
        """`lbf`, or the least factor that is possible where that is higher."""
        return min(self.balanced.factor, self.max_lbf)

    @cached_property
    def objective_step(self) -> float | None:
        """Some optimal plan takes its coordinates from the interests."""
        return 1.0 if self.whole_objective else None

    @cached_property
    def whole_objective(self) -> bool:
        faces = self.interests.faces
        if len(faces) == 0:
            return True
        span = faces.max(axis=0).reshape(2, -1).sum(axis=0)
        small = np.prod(np.maximum(span, 1)) * len(self.tree) <= _LARGEST_STEPPED
        return bool(small and np.abs(faces).max() < LARGEST_EXACT / 2 and is_whole(faces))

    def tables_in_pieces(self) -> dict[str, pa.Table]:
        return {"brokers": self.tree.table(), "interests": self.interests.table()}

    def id_lists(self) -> dict[str, pa.Array]:
        return {"subscriber": self.interests.ids, "broker": self.tree.ids}

    def describe(self) -> str:
        levels = f" on {self.tree.depth.max()} levels" if self.tree.depth.max() > 1 else ""
        return f"{len(self.interests):,} subscribers, {len(self.tree) - 1:,} brokers{levels}"

    def plan_tables(self, plan: Assignment) -> dict[str, pa.Table]:
        return plan_tables(self.tree, self.interests, plan)

    def read_plan(self, tables: Mapping[str, Table]) -> tuple[Assignment, list[str]]:
        return read_plan(self.tree, self.interests, tables)
