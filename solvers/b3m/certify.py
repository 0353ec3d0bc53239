"""The multipliers of a certificate for B3M and F-B3M."""

import numpy as np

from ...problems.b3m.instance import B3m
from ..search import Search
from .paper import greedy_runs
from .stages import Stages


def find_multipliers(search: Search[B3m]) -> None:
    if not search.best.multipliers:
        search.best.multipliers["prices"] = lambda: {"budget": np.zeros(1)}
        greedy = greedy_runs(search.instance, search.deadline.part(0.3), "r")[0]
        Stages(search, greedy).share_costs(search.deadline)
