"""The stages that `auto` and `ilp` are made of."""

import numpy as np

from ...bounds.sa.regions import regions_bound
from ...core.deadline import Deadline, clock
from ...heuristics.sa.baselines import best_balanced, closest_leaves, greedy
from ...heuristics.sa.covering import Pool, complete
from ...heuristics.sa.filters import Filters, as_plan, filters_of
from ...heuristics.sa.fitting import tighten
from ...heuristics.sa.price_search import price_search
from ...problems.sa.instance import Sa
from ...problems.sa.loads import load_limits
from ...problems.sa.plan import Assignment
from ..search import Search
from .paper import fitted, last_resort, offer, overtime
from .slp import without_lp

_CELLS = 1 << 13
_COMPLETIONS = 8
"""The time kept for completing a search's filters, in multiples of that of the first plan."""


class Stages:
    """Starts with a plan that keeps the cap, however short the time."""

    def __init__(self, search: Search[Sa]) -> None:
        self.search, self.instance = search, search.instance
        self.limits = load_limits(self.instance.fair, self.instance.load_cap)
        self._rng, self._runs = np.random.default_rng(search.settings.seed), 0
        start = greedy(self.instance, overtime(search), sort=True)
        offer(search, start, "gr-star")
        began = clock()
        if start is not None and (search.best.plan is None or not search.deadline.expired):
            self._finish(filters_of(self.instance, start), "gr-star, completed", overtime(search))
        self._reserve = _COMPLETIONS * (clock() - began)
        if search.best.plan is None:
            offer(search, last_resort(search), "balance")
        search.bound_quickly(deadline=overtime(search, 0.3))

    def grow_and_prune(self, share: float) -> None:
        """A start that is mostly better than Gr*'s."""
        deadline = self.search.deadline.part(share)
        if deadline.remaining > self._reserve:
            offer(self.search, without_lp(self.search, deadline), "enlarging and pruning")

    def baselines(self) -> None:
        """The paper's other plans, in case one is better."""
        search, instance = self.search, self.instance
        for name, plan in (
            ("gr", lambda: greedy(instance, search.deadline)),
            ("gr-no-latency", lambda: greedy(instance, search.deadline, latency=False)),
            ("balance", lambda: fitted(search, best_balanced(instance))),
            ("closest", lambda: fitted(search, closest_leaves(instance, True))),
            ("closest-no-balance", lambda: fitted(search, closest_leaves(instance, False))),
        ):
            if search.deadline.remaining > self._reserve:
                offer(search, plan(), name)

    def refine_bound(self, deadline: Deadline) -> bool:
        """Whether there was time for all the cells."""
        if not deadline.expired:
            bound = regions_bound(self.instance, self.limits, _CELLS, deadline)
            self.search.best.prove(bound, "regions")
            self.search.log.cut_short(deadline.expired)
        return not deadline.expired

    def search_prices(self, sweeps: int, share: float = 1.0) -> float:
        """One run from the best plan, in a `share` of the time. Returns the share that it saves."""
        search, earlier = self.search, self.search.best.objective or 0.0
        seconds = search.deadline.remaining
        deadline = search.deadline.part(share, seconds - min(self._reserve, seconds / 2))
        if deadline.expired or earlier == 0:
            return 0.0
        filters, self._runs = filters_of(self.instance, search.best.plan), self._runs + 1
        expected = earlier / 2 if self._runs == 1 else earlier
        arguments = (filters, self.limits, expected, sweeps, self._rng, deadline)
        search.log.cut_short(not price_search(self.instance, *arguments))
        self._finish(filters, "price search", search.deadline)
        return 1 - (search.best.objective or 0.0) / earlier

    def _finish(self, filters: Filters, source: str, deadline: Deadline) -> None:
        offer(self.search, completed(self.instance, filters, self._rng, deadline), source)


def completed(
    instance: Sa, filters: Filters, rng: np.random.Generator, deadline: Deadline
) -> Assignment | None:
    """A plan within the cap, from these filters. None if time runs out."""
    limits = load_limits(instance.fair, instance.load_cap)
    leaf = complete(Pool.everyone(instance), filters, limits, rng, deadline)
    if leaf is None:
        return None
    broker = instance.tree.leaves[leaf]
    tighten(instance, filters, broker)
    return as_plan(filters, broker)
