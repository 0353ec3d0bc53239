"""The heuristics of Lambert and Sakellariou."""

from ...heuristics.maxdatarcvd.greedy import greedy_schedule
from ...heuristics.maxdatarcvd.knapsack_based import knapsack_schedule
from ...heuristics.spread import spread
from ...problems.maxdatarcvd.demand import Demand
from ...problems.maxdatarcvd.instance import MaxDataRcvd
from ..search import Search


def gs(search: Search[MaxDataRcvd]) -> None:
    instance = search.instance
    search.offer(spread(instance.workload, greedy_schedule(_untrimmed(instance))), "gs")


def mkpbs(search: Search[MaxDataRcvd]) -> None:
    instance = search.instance
    schedule = knapsack_schedule(_untrimmed(instance), search.deadline)
    search.cut_short = not schedule.finished
    search.metrics["unproven_knapsacks"] = schedule.unproven
    search.offer(spread(instance.workload, schedule.chunks), "mkpbs")


def both_heuristics(search: Search[MaxDataRcvd]) -> None:
    """The start of a search: GS in any case, and MKPBS as far as half the time takes it."""
    gs(search)
    if not search.deadline.expired:
        schedule = knapsack_schedule(_untrimmed(search.instance), search.deadline.part(0.5))
        search.offer(spread(search.instance.workload, schedule.chunks), "mkpbs")


def _untrimmed(instance: MaxDataRcvd) -> Demand:
    workload = instance.workload
    return Demand.of(workload.rate, workload.audience, instance.capacity, trim=False)
