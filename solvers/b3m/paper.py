"""GreedyB3M and ModifiedGreedyFB3M of Setty et al."""

import numpy as np

from ...core.arrays import Flags
from ...core.deadline import Deadline
from ...core.numbers import plain
from ...formulations.b3m.coverage import as_stated, followers_of
from ...heuristics.b3m.greedy import Run, greedy, satisfaction_curve
from ...problems.b3m.instance import B3m
from ..search import Search

_RISE = 3e-9
"""About the seconds that it takes to raise one score."""


def paper_greedy(search: Search[B3m], type: str = "both", updates: str = "lazy") -> None:
    runs = greedy_runs(search.instance, search.deadline, type, updates == "eager")
    search.best.offer(best_selection(search.instance, runs), "greedy")
    search.log.cut_short(not all(run.finished for run in runs))
    reach = max(search.instance.budget, *(run.spent[-1] for run in runs))
    curve = satisfaction_curve(runs, reach).tolist()
    search.log.measure(curve=[[plain(cost), plain(value)] for cost, value in curve])


def start_greedily(search: Search[B3m]) -> Run:
    """The start of a search: the quick bounds and the greedy. Returns its run of type R.

    Where subscribers of very many topics could keep GreedyB3M busy to the end, it gets half.
    """
    instance, deadline = search.instance, search.deadline
    search.bound_quickly()
    rises = 0.0 if instance.fractional else np.sum(np.diff(instance.workload.start) ** 2.0)
    runs = greedy_runs(instance, deadline.part(0.5 if rises * _RISE > deadline.remaining else 1.0))
    search.best.offer(best_selection(instance, runs), "greedy")
    return runs[0]


def greedy_runs(
    instance: B3m, deadline: Deadline, type: str = "both", eager: bool = False
) -> list[Run]:
    """B3M has type R alone. That one runs first, as it is nearly always the better."""
    coverage = as_stated(instance)
    followers = followers_of(coverage, instance.workload.audience)
    types = "r" if not instance.fractional else "rg" if type == "both" else type
    return [greedy(coverage, followers, deadline, per_cost=t == "r", eager=eager) for t in types]


def best_selection(instance: B3m, runs: list[Run]) -> Flags:
    """Algorithm 7 gives a tie to type G."""
    return max(reversed(runs), key=lambda run: run.value[-1]).selection(instance.workload.topics)
