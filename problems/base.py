"""What every problem provides to the layers above."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

import numpy as np
import pyarrow as pa

from ..core.arrays import Flags, Ints
from ..core.arrow import from_numpy, ids_of
from ..core.errors import InputError
from ..core.pieces import Tables, whole
from ..core.table import Column, Table

Plan = TypeVar("Plan")
Schema = Mapping[str, Sequence[Column]]
TableSource = Callable[[str], Table | None]
"""Gives a table by name, or None where there is none. A table that is not asked for is not read."""

MOST_NAMED = 1000


@dataclass(frozen=True)
class Verdict:
    """What the checker found.

    Attributes
    ----------
    objective
        The plan's value, recomputed from the instance.
    violations
        A sentence for each broken constraint: up to 1,000 of a kind, then a count of the rest.
    metrics
        The problem's own measures of the plan.
    concessions
        A sentence for each soft limit that a valid plan exceeds. The optimum keeps them all.
    bound
        What the plan's certificate proves, recomputed from the instance. None without one.
    """

    objective: float
    violations: list[str] = field(default_factory=list)
    metrics: dict[str, Any] = field(default_factory=dict)
    concessions: list[str] = field(default_factory=list)
    bound: float | None = None

    @property
    def valid(self) -> bool:
        return not self.violations

    @property
    def strict(self) -> bool:
        """Whether the plan is one of those among which the optimum is defined."""
        return not (self.violations or self.concessions)


@dataclass(frozen=True)
class Infeasibility:
    """Why no plan exists: a sentence for people, and the same facts for programs.

    Of those found in the parts of one instance, the one of the highest `severity` is reported.
    """

    message: str
    facts: dict[str, Any]
    severity: float = 0.0


def name_each(culprits: Ints, sentence: Callable[[int], str], kind: str) -> list[str]:
    """A violation for each culprit, up to `MOST_NAMED`."""
    named = [sentence(int(culprit)) for culprit in culprits[:MOST_NAMED]]
    rest = len(culprits) - len(named)
    return [*named, f"and {rest:,} more {kind}"] if rest else named


def row_faults(table: Table, ids: Mapping[str, Any], causes: Mapping[str, Flags]) -> list[str]:
    """A violation for each row that a cause flags. A cause can name the row's `ids`, as {topic}."""

    def sentence(cause: str, row: int) -> str:
        cells = {name: repr(column[row].as_py()) for name, column in ids.items()}
        return f"{table.where(row)}: {cause.format(**cells)}"

    return [
        fault
        for cause, rows in causes.items()
        for fault in name_each(np.flatnonzero(rows), partial(sentence, cause), "such rows")
    ]


class Solvable(Protocol):
    """What an instance on Spark shares with an `Instance`: all that a search reads."""

    problem: str
    maximize: bool
    objective_step: float | None
    whole_objective: bool
    notes: list[str]
    recorded: Callable[[], dict[str, Any]]

    def costly_metrics(self, plan: Any) -> dict[str, Any]: ...


class Instance(ABC, Generic[Plan]):
    """One problem's data, as arrays, with the meaning of a plan for it."""

    problem: ClassVar[str]
    maximize: ClassVar[bool]
    schema: ClassVar[Schema]
    plan_schema: ClassVar[Schema]
    optional_schema: ClassVar[Schema] = {}
    """The tables that are part of a plan where it has them."""
    extra_schema: ClassVar[Schema] = {}
    """The tables that a plan may have besides, which follow from the others."""

    parameters: dict[str, Any]
    """The parameters in force, defaults included."""

    @classmethod
    @abstractmethod
    def from_tables(cls, table: TableSource, parameters: Mapping[str, Any]) -> Self:
        """Validate the input, and take the parameters that belong to this problem."""

    def settings(self) -> dict[str, Any]:
        """The parameters that, with `tables`, make this instance again."""
        return self.parameters

    def recorded(self) -> dict[str, Any]:
        """The parameters that make this instance from the tables that it was read from."""
        return self.settings()

    @abstractmethod
    def tables_in_pieces(self) -> Tables:
        """The tables for a writer, which holds no large one whole."""

    def tables(self) -> dict[str, pa.Table]:
        return whole(self.tables_in_pieces())

    @abstractmethod
    def plan_tables(self, plan: Plan) -> Tables: ...

    @abstractmethod
    def describe(self) -> str:
        """The size, in a few words."""

    def id_lists(self) -> Mapping[str, pa.Array]:
        """For each kind of thing that a model's keys name, the ids by their numbers."""
        return {}

    def ids(self, kind: str, numbers: np.ndarray) -> pa.Array:
        """Rented machines are m1, m2, and so on. Any other thing without ids is its number."""
        if (listed := self.id_lists().get(kind)) is not None:
            return listed.take(from_numpy(numbers))
        return ids_of("m", numbers) if kind == "machine" else from_numpy(numbers)

    def costly_metrics(self, plan: Plan) -> dict[str, Any]:
        """Measures of a valid plan that are taken once, and not at each check of a search."""
        return {}

    @abstractmethod
    def read_plan(self, tables: Mapping[str, Table]) -> tuple[Plan, list[str]]:
        """The plan that these tables hold, and a violation for each row that is part of none."""

    @cached_property
    @abstractmethod
    def objective_step(self) -> float | None:
        """An amount of which every plan's objective is a whole multiple, if one is known."""

    @cached_property
    @abstractmethod
    def whole_objective(self) -> bool:
        """Whether every objective is a whole number, so that a proof must meet it exactly."""

    @property
    def reads_machines_table(self) -> bool:
        """Whether its fleet is that of the table ``machines``, if the folder has one."""
        return "machines" in self.schema and "machines" not in self.parameters

    @property
    def notes(self) -> list[str]:
        """What reading the input did that its owner should know."""
        return []

    def require_answers(self) -> None:
        """Raise for a question that the tables and parameters leave open, such as the period."""

    def __repr__(self) -> str:
        return f"<{self.problem} instance: {self.describe()}>"


def is_on_spark(instance: object) -> bool:
    return hasattr(instance, "on_driver")


def require_instance(given: Any, function: str, on_spark_too: bool = False) -> None:
    if not hasattr(given, "require_answers"):
        raise InputError(f"{function} takes an instance, as load() returns, not {given!r}")
    if is_on_spark(given) and not on_spark_too:
        raise InputError(
            f"{function} needs an instance from load() or from_tables(), and this one is on Spark"
        )
