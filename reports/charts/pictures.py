"""Each problem's own picture of a plan."""

from typing import Any

from ...problems.b3m.instance import B3m
from ...problems.base import Instance
from ...problems.maxdatarcvd.instance import MaxDataRcvd
from ...problems.mcss.instance import Mcss
from ...problems.sa.instance import Sa
from ...problems.wtco.instance import Wtco
from ...solvers.result import Result
from .budget import budget_chart
from .canvas import Chart
from .filters import filters_chart
from .loads import load_chart, loads_of
from .overlay import overlay_chart


def picture(instance: Instance[Any], result: Result) -> Chart | None:
    """None where there is nothing to draw."""
    plan = result._plan
    match instance:
        case Mcss() | MaxDataRcvd():
            return load_chart(loads_of(instance, plan))
        case B3m():
            return budget_chart(instance, result)
        case Wtco():
            return overlay_chart(instance, plan)
        case Sa():
            return filters_chart(instance, plan)
    return None
