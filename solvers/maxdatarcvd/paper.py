"""The heuristics of Lambert and Sakellariou."""

from ...heuristics.maxdatarcvd.greedy import greedy_schedule
from ...heuristics.maxdatarcvd.knapsack_based import knapsack_schedule
from ...problems.maxdatarcvd.demand import Demand
from ...problems.maxdatarcvd.instance import MaxDataRcvd
from ..search import Search
from .plans import offer_chunks


def gs(search: Search[MaxDataRcvd]) -> None:
    offer_chunks(search, greedy_schedule(_untrimmed(search.instance)), "gs")


def mkpbs(search: Search[MaxDataRcvd]) -> None:
    instance = search.instance
    schedule = knapsack_schedule(_untrimmed(instance), search.deadline)
    search.log.cut_short(not schedule.finished)
    search.log.measure(unproven_knapsacks=schedule.unproven)
    offer_chunks(search, schedule.chunks, "mkpbs")


def both_heuristics(search: Search[MaxDataRcvd]) -> None:
    """The start of a search: GS in any case, and MKPBS as far as half the time takes it."""
    gs(search)
    if not search.deadline.expired:
        schedule = knapsack_schedule(_untrimmed(search.instance), search.deadline.part(0.5))
        offer_chunks(search, schedule.chunks, "mkpbs")


def _untrimmed(instance: MaxDataRcvd) -> Demand:
    workload = instance.workload
    return Demand.of(workload.rate, workload.audience, instance.capacity, trim=False)
