"""What `auto` and `ilp` are made of: first plans, the Lagrangian bound, and annealing."""

from functools import partial

import numpy as np

from ...bounds.wtco.nearest import nearest_bound
from ...bounds.wtco.shares import Shares, most
from ...core.arrays import Flags, Ints
from ...core.deadline import Deadline, Pace, clock
from ...heuristics.wtco.annealing import anneal
from ...heuristics.wtco.division import divide_and_conquer, neighbourhoods
from ...heuristics.wtco.growth import Growth, Rule
from ...heuristics.wtco.regions import contracted, mended, split_links
from ...heuristics.wtco.reverse_delete import reverse_delete
from ...problems.wtco.candidates import candidates, shortlist
from ...problems.wtco.instance import Wtco
from ...problems.wtco.layers import layers_of, shared_topics
from ...problems.wtco.network import Links
from ..search import Search
from .paper import candidates_fit, work_of_growth
from .parallel import ParallelSearch

HOT, COLD = 0.26, 0.035

_GROWTH_SECONDS = 4e-9
"""For each unit of `work_of_growth`. A guess, on the low side, at what is worth a try."""
_MOST_FOR_STARS = 100_000
_SEARCHED_PER_NODE = 13
_REGION_LINKS = 700, 2500
"""The fewest chosen links worth a thread of their own, and the most that suit one."""
_MOST_REGIONS = 16
_ROUNDS = 30
_ROUND_SECONDS = 1e-7
"""For each vertex and edge: the part of a round that no deadline can interrupt."""
_MOVES_A_SECOND, _EFFORT_TO_RECOVER = 50_000, 2000
"""With time for fewer moves a link than this, the cooling starts lower."""


class Stages:
    """`links` are all the candidates, where there was time and room for them."""

    def __init__(self, search: Search[Wtco]) -> None:
        self.search, self.instance, self.parallel = search, search.instance, ParallelSearch(search)
        self.rng = np.random.default_rng(search.settings.seed)
        self.links: Links | None = None
        self.shares: Shares | None = None
        self._growth_seconds = _GROWTH_SECONDS * work_of_growth(self.instance)
        self._promising = np.empty(0, np.int64)

    def begin(self, steps: int) -> None:
        """The paper's algorithms that fit the time, a bound, and the links worth searching."""
        search, deadline = self.search, self.search.deadline
        quick = self._growth_seconds < min(1.0, deadline.remaining / 10)
        if not quick:
            self._divide(deadline)
            search.bound_quickly()
        if quick or (self._growth_seconds < deadline.remaining and candidates_fit(self.instance)):
            self.links, began = candidates(self.instance, deadline), clock()
            self._grow(Rule.GREEDY, "grmaw", deadline)
            self._growth_seconds = clock() - began
        if self.links is not None and self._growth_seconds < deadline.remaining / 12:
            shares = partial(self.share_weights, self.links, search.best.plan, steps)
            seconds = max(0.15 * deadline.remaining, 8 * self._growth_seconds)
            self.parallel.run([shares, self._other_algorithms], deadline.part(at_most=seconds))
        if search.best.plan is None:
            self._keep(Growth(self.instance), "first members", deadline)
        search.bound_quickly()
        if not len(self._promising) and not deadline.expired:
            self.parallel.run([self._shortlist, self._nearest], deadline.part(0.3))

    def begin_greedily(self) -> None:
        """One plan and the quick bounds, whatever the time. Only for a tiny instance."""
        self.links = candidates(self.instance, Deadline())
        self._grow(Rule.GREEDY, "grmaw", Deadline())
        self.search.bound_quickly()

    @property
    def affords_stars(self) -> bool:
        return self.shares is not None and len(self.shares.links) <= _MOST_FOR_STARS

    def tighten(self, steps: int, deadline: Deadline) -> None:
        """Go on with the bound, now with stars where they can be afforded."""
        if self.shares is None:
            return
        if self.affords_stars and not self.shares.with_stars:
            self.shares.add_stars()
        sizes = (0.6, 0.02) if self.shares.with_stars else (0.3, 0.02)
        source = "shared weights" + (", with stars" if self.shares.with_stars else "")
        for bound in self.shares.ascend(*sizes, steps, deadline):
            self.parallel.prove(bound, source)

    def anneal(self, effort: float, hot: float, chains: int, deadline: Deadline) -> None:
        """Cool the best plan, over `effort` moves for each of its links or until the deadline.

        The `chains` cool a copy each, or on a large plan a region each. Only a cooling that cannot
        finish in time is cut into as many regions as there are threads.
        """
        plan = self.search.best.plan
        overhead = _ROUND_SECONDS * (self.instance.workload.pairs + 20 * len(self._promising))
        if deadline.remaining <= 4 * overhead:
            return
        deadline = deadline.part(at_most=deadline.remaining - overhead)
        threads = self.parallel.size
        affordable = deadline.remaining * threads * _MOVES_A_SECOND / max(len(plan), 1)
        hot = COLD + (hot - COLD) * min(1.0, affordable / _EFFORT_TO_RECOVER) ** 0.25
        keys = np.union1d(self._promising, plan[plan & 0xFFFFFFFF < self.instance.nodes])
        links, chosen = self.instance.network.links(keys), np.isin(keys, plan)
        if affordable < effort and len(plan) >= 2 * _REGION_LINKS[0]:
            chains = threads
            self.search.log.cut_short()
        regions = min(chains, len(plan) // _REGION_LINKS[0])
        regions = max(regions, min(len(plan) // _REGION_LINKS[1], _MOST_REGIONS))
        if regions > 1:
            self._anneal_regions(links, chosen, regions + -regions % chains, effort, hot, deadline)
            return
        layers = layers_of(self.instance.workload, links)

        def alone(rng: np.random.Generator, deadline: Deadline) -> Flags:
            return anneal(layers, chosen, hot, COLD, effort, rng, deadline)[0]

        found = self.parallel.run([partial(alone, rng) for rng in self.rng.spawn(chains)], deadline)
        self.parallel.offer(
            keys[min(found, key=lambda taken: links.weight[taken].sum())], "annealing"
        )

    def _anneal_regions(
        self, links: Links, chosen: Flags, count: int, effort: float, hot: float, deadline: Deadline
    ) -> None:
        """In rounds, each a little colder and with new regions."""
        layers = layers_of(self.instance.workload, links)
        pace, seconds, progress = Pace(deadline), deadline.remaining + 1e-9, 0.0
        share = max(1 / _ROUNDS, min(1.0, 2e-6 * len(layers.tail) / seconds))

        def within(free: Flags, rng: np.random.Generator, deadline: Deadline) -> Flags:
            if deadline.expired:
                return chosen[free]
            part = contracted(layers, chosen, free)
            first, last = (hot + (COLD - hot) * min(at, 1) for at in (progress, progress + share))
            return anneal(part, chosen[free], first, last, effort * share, rng, deadline)[1]

        while progress < 1 - 1e-9 and not deadline.expired:
            regions = split_links(links, chosen, self.instance.nodes, count, self.rng)
            tasks = [
                partial(within, *task) for task in zip(regions, self.rng.spawn(count), strict=True)
            ]
            found = self.parallel.run(tasks, deadline.part(at_most=share * seconds))
            for free, taken in zip(regions, found, strict=True):
                chosen[free] = taken
            chosen = mended(self.instance, links, chosen)
            if self.search.best.improves(links.weight[chosen].sum()):
                self.parallel.offer(links.keys[chosen], "annealing")
            progress = pace.progress(progress + share)

    def _divide(self, deadline: Deadline) -> None:
        rng = np.random.default_rng(self.search.settings.seed)
        self._keep(divide_and_conquer(self.instance, None, rng, deadline), "dcmaw", deadline)

    def _grow(self, rule: Rule, name: str, deadline: Deadline) -> Growth:
        growth = Growth(self.instance)
        if self.links is not None:
            growth.grow(self.links, rule, deadline)
        if not growth.missing:
            self._keep(growth, name, deadline)
        return growth

    def _keep(self, growth: Growth, name: str, deadline: Deadline) -> None:
        growth.finish()
        overlay = growth.overlay
        if not deadline.expired:
            overlay = reverse_delete(self.instance.workload, growth.in_order, deadline)
        self.parallel.offer(overlay, f"{name} with reverse delete")

    def _other_algorithms(self, deadline: Deadline) -> None:
        dual = self._grow(Rule.PRIMAL_DUAL, "pdmaw", deadline)
        if not dual.missing:
            self.parallel.prove_quickly(dual=dual.dual_value())
        self._divide(deadline)
        self._grow(Rule.TREES, "trmaw", deadline)
        self._grow(Rule.UNWEIGHTED, "gm", deadline)

    def share_weights(
        self, links: Links, plan: Ints | None, steps: int, deadline: Deadline
    ) -> None:
        workload = self.instance.workload
        listed = shortlist(workload, [links], 16, deadline)
        if deadline.expired or plan is None or not len(listed):
            return
        plan = plan[plan & 0xFFFFFFFF < self.instance.nodes]
        core = np.union1d(listed, plan[shared_topics(workload, plan) > 0])
        self.shares = shares = Shares(workload, links, np.searchsorted(links.keys, core))
        highest = 0.0
        for bound in shares.ascend(1.5, 0.05, steps, deadline):
            self.parallel.prove(bound, "shared weights")
            if self.search.settings.certificate and bound > highest:
                highest, found = bound, shares.multipliers()
                self.search.best.multipliers["shares"] = found.copy
            best = most(shares.appeal, _SEARCHED_PER_NODE * self.instance.nodes)
            self._promising = shares.links.keys[best]

    def _shortlist(self, deadline: Deadline) -> None:
        groups = [self.links] if self.links else neighbourhoods(self.instance, self.rng, deadline)
        self._promising = shortlist(self.instance.workload, groups, _SEARCHED_PER_NODE, deadline)

    def _nearest(self, deadline: Deadline) -> None:
        affordable = min(deadline.remaining * 200_000, 5e6) / max(self.instance.nodes, 1)
        if affordable >= 8:
            bound = nearest_bound(self.instance, int(min(affordable, 256)), deadline)
            self.parallel.prove(bound, "nearest neighbours")
