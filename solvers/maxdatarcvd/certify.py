"""The multipliers of a certificate for MaxDataRcvd."""

import numpy as np

from ...bounds.maxdatarcvd.merged import capacity_price
from ...core.deadline import Deadline
from ...problems.maxdatarcvd.instance import MaxDataRcvd
from ..search import Search
from .stages import Stages


def find_multipliers(search: Search[MaxDataRcvd]) -> None:
    """The price of capacity alone, unless the prices of patterns do better."""
    if search.best.multipliers:
        return
    stages = Stages(search)
    search.best.multipliers["prices"] = lambda: {"load": np.array([capacity_price(stages.demand)])}
    search.bound_quickly()
    if stages.demand.count.any() and stages.can_merge and not search.deadline.expired:
        from .patterns import PatternStage

        PatternStage(stages).generate(search.deadline, Deadline(0))
