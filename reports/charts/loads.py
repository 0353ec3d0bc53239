"""How full each machine is, against each of its limits."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ...core.arrays import Floats, Ints
from ...problems.maxdatarcvd.instance import MaxDataRcvd
from ...problems.mcss.instance import Mcss
from ...problems.placement import Chunks, Placement, chunks_of
from ...problems.units import Units
from ...solvers.result import Result
from ..wording import counted, label, percent
from .canvas import (
    BLUE,
    ORANGE,
    PALE,
    Chart,
    canvas,
    id_label,
    legend,
    panels,
    slant,
    spread,
    svg_of,
)

_MOST_BARS = 32
_MOST_STEPS = 200
_OUT, _IN = "Sent to subscribers", "Received from publishers"


@dataclass(frozen=True)
class Loads:
    """For each limit (rows) and machine (columns): the shares of the limit that go out and in.

    A limit is what the `headroom` leaves.
    """

    limits: tuple[str, ...]
    machine_ids: pa.Array
    sent: Floats
    received: Floats
    headroom: str | None


def loads_of(instance: Mcss | MaxDataRcvd, chunks: Chunks, ids: pa.Array) -> Loads:
    """`ids` names the plan's machines. MCSS pays only for those that it uses, and has no others."""
    if isinstance(instance, Mcss):
        limits, (used, machine) = instance.limits, np.unique(chunks.machine, return_inverse=True)
        names, ids, capacity = limits.names, ids.take(used), limits.capacity[:, None]
        host, pair = limits.host_load[chunks.topic].T, limits.pair_load[chunks.topic].T
    else:
        names, ids, capacity = ("capacity",), instance.machine_ids, instance.capacity
        machine, host = chunks.machine, instance.workload.rate[None, chunks.topic]
        pair = host

    def shares(loads: Floats) -> Floats:
        sums = np.array([np.bincount(machine, row, len(ids)) for row in loads])
        return sums / np.where(capacity > 0, capacity, np.inf)

    headroom = instance.parameters["headroom"] if Units(instance.parameters).usable < 1 else None
    return Loads(names, ids, shares(pair * chunks.count), shares(host), headroom)


def load_chart(result: Result) -> Chart | None:
    """Every panel has the machines in the same order: by the limit that each is nearest to."""
    instance, plan = result._instance, result._plan
    if isinstance(plan, Placement):
        loads = loads_of(instance, chunks_of(instance.workload, plan), plan.names())
    else:
        loads = loads_of(instance.on_driver, instance.chunks(plan), plan.machine_ids)
    machines, limits = len(loads.machine_ids), len(loads.limits)
    if machines == 0:
        return None
    fullness = (loads.sent + loads.received).max(axis=0)
    order = np.argsort(-fullness, kind="stable")
    with canvas(1.3 + 1.6 * limits**0.8) as figure:
        grid = panels(figure, limits, sharex=True)
        for axes, name, sent, received in zip(
            grid, loads.limits, loads.sent, loads.received, strict=True
        ):
            (_bars if machines <= _MOST_BARS else _steps)(axes, sent[order], received[order])
            axes.axhline(1, color=ORANGE, linestyle="--", linewidth=1.2, label="Limit")
            axes.set_ylim(0, 1.05 * max(1.0, fullness.max()))
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
            axes.set_ylabel(label(name))
        _name_machines(grid[-1], loads.machine_ids, order)
        legend(figure, *grid)
        return Chart("Machine loads", _caption(loads, fullness), svg_of(figure))


def _bars(axes: Axes, sent: Floats, received: Floats) -> None:
    at = np.arange(len(sent))
    axes.bar(at, sent, 0.7, color=BLUE, label=_OUT)
    axes.bar(at, received, 0.7, sent, color=PALE, label=_IN)
    margin = 0.6 + max(6 - len(sent), 0) / 2
    axes.set_xlim(-margin, len(sent) - 1 + margin)


def _steps(axes: Axes, sent: Floats, received: Floats) -> None:
    edges = spread(len(sent) + 1, _MOST_STEPS + 1)
    below, above = (np.add.reduceat(part, edges[:-1]) / np.diff(edges) for part in (sent, received))
    axes.stairs(below, edges, fill=True, color=BLUE, label=_OUT)
    axes.stairs(below + above, edges, baseline=below, fill=True, color=PALE, label=_IN)
    axes.set_xlim(0, len(sent))
    axes.xaxis.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]))


def _name_machines(axes: Axes, ids: pa.Array, order: Ints) -> None:
    if len(order) > _MOST_BARS:
        axes.set_xlabel("Machines, the fullest first")
        return
    names = [id_label(ids[int(machine)].as_py()) for machine in order]
    axes.set_xticks(range(len(names)), names, **slant(names))


def _caption(loads: Loads, fullness: Floats) -> str:
    most, mean, least = (percent(float(of(fullness))) for of in (np.max, np.mean, np.min))
    nearest = "its capacity" if loads.limits == ("capacity",) else "its nearest limit"
    nearest += f" after {loads.headroom} headroom" if loads.headroom else ""
    if len(fullness) == 1:
        return f"The one machine is at {most} of {nearest}."
    averaged = " Each step is the mean of several machines." if len(fullness) > _MOST_STEPS else ""
    return (
        f"{counted(len(fullness), 'machine')}. On average one is at {mean} of {nearest}; "
        f"the fullest is at {most} and the emptiest at {least}.{averaged}"
    )
