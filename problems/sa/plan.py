"""The plan of subscriber assignment: a leaf for each subscriber, and each broker's filter."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from ...core.arrays import Floats, Ints
from ...core.arrow import compute, from_numpy
from ...core.errors import InputError
from ...core.table import Column, Table
from ..base import Schema, name_each
from ..ids import positions
from .columns import RECTANGLE, rectangle_columns, rectangles
from .interests import Interests
from .tree import Tree

PLAN: Schema = {
    "attachments": (Column("subscriber"), Column("broker")),
    "filters": (Column("broker"), *RECTANGLE),
}
UNATTACHED = -1


@dataclass(frozen=True)
class Assignment:
    """`broker` has a node of the tree for each subscriber, and `owner` one for each rectangle."""

    broker: Ints
    owner: Ints
    faces: Floats

    @classmethod
    def of(cls, broker: Ints, filters: list[Floats]) -> "Assignment":
        """From the rectangles of each node in turn."""
        owner = np.repeat(np.arange(len(filters)), [len(faces) for faces in filters])
        return cls(broker, owner, np.concatenate(filters))


def plan_tables(tree: Tree, interests: Interests, plan: Assignment) -> dict[str, pa.Table]:
    attached = np.flatnonzero(plan.broker != UNATTACHED)
    subscribers = compute.take(interests.ids, from_numpy(attached))
    filters = {"broker": tree.names(plan.owner)} | rectangle_columns(plan.faces)
    return {
        "attachments": pa.Table.from_arrays(
            [subscribers, tree.names(plan.broker[attached])], ["subscriber", "broker"]
        ),
        "filters": pa.Table.from_arrays(list(filters.values()), list(filters)),
    }


def read_plan(
    tree: Tree, interests: Interests, tables: Mapping[str, Table]
) -> tuple[Assignment, list[str]]:
    """The plan of the tables' sound rows, and a violation for each other row."""
    attachments, filters = tables["attachments"], tables["filters"]
    faults: list[str] = []

    def numbers(table: Table, column: str, known: pa.Array) -> Ints:
        found = positions(table.ids(column), known).astype(np.int64)
        report(table, column, np.flatnonzero(found < 0), "unknown {column} {id}")
        return found

    def report(table: Table, column: str, rows: Ints, cause: str) -> None:
        ids = table.ids(column)

        def sentence(row: int) -> str:
            return f"{table.where(row)}: {cause.format(column=column, id=repr(ids[row].as_py()))}"

        faults.extend(name_each(rows, sentence, "such rows"))

    subscriber = numbers(attachments, "subscriber", interests.ids)
    node = numbers(attachments, "broker", tree.ids)
    rows = np.flatnonzero((subscriber >= 0) & (node >= 0))
    first = rows[np.unique(subscriber[rows], return_index=True)[1]]
    report(attachments, "subscriber", np.setdiff1d(rows, first), "{id} is attached a second time")
    broker = np.full(len(interests), UNATTACHED)
    broker[subscriber[first]] = node[first]
    owner, faces = numbers(filters, "broker", tree.ids), rectangles(filters)
    if faces.shape[1] != interests.faces.shape[1]:
        raise InputError(
            f"{filters.source}: its rectangles have {faces.shape[1] // 2} dimensions, "
            f"and the interests {interests.faces.shape[1] // 2}"
        )
    return Assignment(broker, owner[owner >= 0], faces[owner >= 0]), faults
