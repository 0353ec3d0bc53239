"""The tables of a cluster's plan."""

import math

import numpy as np
import pyarrow as pa

from ...core.arrays import Indices, Ints
from ...core.arrow import from_numpy, text_column, with_nulls
from ..units import BYTE_LIMITS
from .fleet import CONNECTIONS
from .messaging import as_arrow
from .plan import Connections
from .usage import NO_FAILURE, Usage


def plan_tables(usage: Usage) -> dict[str, pa.Table]:
    instance, plan, fleet = usage.instance, usage.plan, usage.instance.fleet
    client_ids = instance.messaging.client_ids
    tables = {
        "connections": connections_table(client_ids, plan),
        "loads": _loads(usage),
        "routes": _routes(usage),
    }
    described = {"zone": (fleet.zones, usage.zone), "vm": (fleet.types, usage.kind)}
    columns = {name: _named(*own) for name, own in described.items() if own[0]}
    if columns and fleet.listed is None:
        tables["fleet"] = as_arrow({"machine": text_column(plan.names), **columns})
    if instance.start is not None:
        moved = instance.moved(plan)
        ends = {"from": _named(fleet.names, instance.start.home[moved])}
        ends["to"] = _named(plan.names, plan.machine[moved])
        tables["moves"] = as_arrow({"client": client_ids.take(from_numpy(moved)), **ends})
    return tables


def connections_table(client_ids: pa.Array, plan: Connections) -> pa.Table:
    placed = np.flatnonzero(plan.machine >= 0)
    columns = {"client": client_ids.take(from_numpy(placed))}
    columns["machine"] = _named(plan.names, plan.machine[placed])
    if (plan.backup >= 0).any():
        columns["backup"] = _named(plan.names, plan.backup[placed])
    return as_arrow(columns)


def _named(names: tuple[str, ...], numbers: Ints | Indices) -> pa.Array:
    """The name of −1 is empty."""
    return text_column([*names, ""]).take(from_numpy(numbers % (len(names) + 1)))


def _loads(usage: Usage) -> pa.Table:
    """A row for each machine and limit."""
    instance, fleet = usage.instance, usage.instance.fleet
    machine, limit = np.divmod(np.arange(usage.load.size), len(fleet.limits))
    units = [_unit(name, float(instance.units.period)) for name in fleet.limits]
    factor, room = np.array([factor for _, factor in units]), usage.room * fleet.full

    def column(values: np.ndarray) -> pa.Array:
        return with_nulls(np.where(room < math.inf, values, np.nan).ravel())

    columns = {
        "machine": _named(usage.plan.names, machine),
        "limit": _named(fleet.limits, limit),
        "unit": _named(tuple(name for name, _ in units), limit),
        "load": from_numpy((usage.load * factor).ravel()),
        "allowed": column(np.where(room > 1e-100, room, 0) * factor),
        "share": column(usage.load / room),
    }
    if instance.survive:
        failures = [
            "" if down == NO_FAILURE else usage.failure(down)
            for down in usage.down.ravel().tolist()
        ]
        columns["worst_load"] = from_numpy((usage.worst * factor).ravel())
        columns["worst_share"] = column(usage.worst / room)
        columns["worst_failure"] = text_column(failures)
    return as_arrow(columns)


def _unit(limit: str, period: float) -> tuple[str, float]:
    """A limit's own unit, and how many of it one of a period's load makes."""
    if limit in BYTE_LIMITS:
        return "bit/s", 8 / period
    if limit == "max_messages":
        return "messages/s", 1 / period
    return "connections" if limit == CONNECTIONS else "messages", 1.0


def _routes(usage: Usage) -> pa.Table:
    routes, names = usage.messages.all_routes().sorted_indices().tocoo(), usage.plan.names
    data = np.full(routes.nnz, np.nan)
    if usage.instance.size is not None and routes.nnz:
        data = usage.data.all_routes()[routes.row, routes.col]
    ends = {"from": _named(names, routes.row), "to": _named(names, routes.col)}
    return as_arrow(ends | {"messages": from_numpy(routes.data), "bytes": with_nulls(data)})
