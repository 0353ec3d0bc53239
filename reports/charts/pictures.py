"""Each problem's own picture of a plan."""

from typing import Any, cast

from ...problems.b3m.instance import B3m
from ...problems.base import Instance
from ...problems.maxdatarcvd.instance import MaxDataRcvd
from ...problems.mcss.instance import Mcss
from ...problems.placement import chunks_of
from ...problems.sa.instance import Sa
from ...problems.wtco.instance import Wtco
from ...solvers.result import Result
from .budget import budget_chart
from .canvas import Chart
from .filters import filters_chart
from .loads import load_chart, loads_of
from .overlay import overlay_chart


def picture(result: Result) -> Chart | None:
    """None where there is nothing to draw."""
    instance, plan = result._instance, result._plan
    if instance.engine == "spark":
        from ...pipeline.engine.instance import Sharded

        if isinstance(instance, Sharded):
            return _sharded_picture(instance.held, result)
        instance = cast(Any, instance).held
    match instance:
        case Mcss() | MaxDataRcvd():
            return load_chart(loads_of(instance, chunks_of(instance.workload, plan), plan.names()))
        case B3m():
            return budget_chart(instance, result)
        case Wtco():
            return overlay_chart(instance, plan)
        case Sa():
            return filters_chart(instance, plan)
    return None


def _sharded_picture(held: Instance[Any], result: Result) -> Chart | None:
    """The driver has no subscriber, so Spark counts the loads, and no greedy can draw a curve."""
    from ...pipeline.engine.checking import count_chunks
    from ...pipeline.session import plain_errors

    if not isinstance(held, Mcss | MaxDataRcvd):
        return None
    with plain_errors():
        chunks = count_chunks(held.workload.topics, result._plan)
    return load_chart(loads_of(held, chunks, result._plan.machine_ids))
