"""`auto` for MaxDataRcvd."""

from ...formulations.maxdatarcvd.compact import CompactModel
from ...problems.maxdatarcvd.instance import MaxDataRcvd
from ..search import Search
from .ilp import solve_exactly
from .paper import both_heuristics

_LARGEST_MODEL = 500_000


def auto(search: Search[MaxDataRcvd]) -> None:
    search.bound_quickly()
    both_heuristics(search)
    demand = search.instance.demand
    size = CompactModel.size(demand)
    if size <= _LARGEST_MODEL and search.has_time_for(size, search.deadline):
        solve_exactly(search, CompactModel(demand), search.while_improving())
