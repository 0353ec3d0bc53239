"""Changes to an MCSS plan: some pairs are released, and whoever then falls short is served anew."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from numba import njit

from ...bounds.mcss.measures import measures_of, topic_costs
from ...core.arrays import Flags, Floats, Indices, Ints
from ...core.numbers import PLAN_SHARE
from ...problems.mcss.instance import Mcss
from ...problems.placement import UNSERVED
from ...problems.replan.instance import ReplanInstance
from ...problems.replan.needs import Needs
from ..mcss.selection import count_selected, greedy_selection
from .assigning import assign_pairs
from .changes import Change, Current
from .placing import WHOLE, place


class McssChanges:
    """The `guide` is a selection that satisfies everyone, from which missing pairs are taken."""

    def __init__(self, instance: Mcss, replan: ReplanInstance, needs: Needs) -> None:
        self.instance, self.replan, self.needs = instance, replan, needs
        self.guide = greedy_selection(instance)
        self._room = np.maximum(instance.limits.room, 1e-300)
        self._host_cost, self._pair_cost = topic_costs(instance, measures_of(instance))

    def mended(self, staying: Indices) -> Iterator[Indices]:
        """Valid plans in which these pairs keep these machines."""
        served = self.replan.baseline.machine != UNSERVED
        return (self._completed(staying, served, piece) for piece in (1, WHOLE))

    def kinds(self) -> list[Change]:
        emptying = [partial(self._empty_machines, lightest=flag) for flag in (False, True)]
        return [self._follow_guide, *emptying, self._merge_copies]

    def learn_from(self, machine: Indices) -> None:
        """Take hints from a good plan that ignores the start."""
        self.guide = machine != UNSERVED

    def _empty_machines(self, current: Current, share: float, lightest: bool) -> Indices | None:
        """Those with the fewest pairs at home or the least load, if the others could take that."""
        chunks = current.chunks
        used = np.bincount(chunks.machine) > 0
        price = np.bincount(chunks.machine, current.price).astype(np.int64)
        served = self.replan.served(chunks)
        load = served @ self.replan.pair_load + (served > 0) @ self.replan.host_load
        surplus = used.sum() - np.ceil(np.max(load / self._room))
        gain = np.where(used, self.instance.prices.machine, 0.0)
        if lightest:
            fill = np.max(self.replan.loads(chunks, len(used)) / self._room, axis=1)
            gain *= (price + 1e-9) / (fill + 1e-9)
        chosen = current.best_buys(gain, price, share, surplus)
        if not chosen.any():
            return None
        return self._completed(current.without(chosen[current.machine]), current.chunk >= 0, 1)

    def _follow_guide(self, current: Current, share: float) -> Indices | None:
        """Give the guide's topics to the subscribers for whom that saves most."""
        workload, served = self.instance.workload, current.chunk >= 0
        if np.array_equal(served, self.guide):
            return None
        owner, count = workload.subscriber_of_pairs(), workload.subscribers
        gain = self._costs(served, owner) - self._costs(self.guide, owner)
        price = np.bincount(owner[current.at_home & ~self.guide], minlength=count)
        differs = np.bincount(owner[served != self.guide], minlength=count) > 0
        chosen = current.best_buys(gain * differs, price, share)[owner]
        if not chosen.any():
            return None
        wanted = np.where(chosen, self.guide, served)
        return self._completed(current.without(~wanted), wanted, 1)

    def _merge_copies(self, current: Current, share: float) -> Indices | None:
        merged = current.merged(self.replan, self.instance.prices.host, share)
        return None if merged is None else assign_pairs(self.replan, merged, current.chunk >= 0)

    def _costs(self, selected: Flags, owner: Indices) -> Floats:
        """For each subscriber, where a topic's pairs share the cost of one copy."""
        workload = self.instance.workload
        count = count_selected(workload.topic, selected, workload.topics)
        cost = self._pair_cost + self._host_cost / np.maximum(count, 1)
        sums = np.bincount(owner[selected], cost[workload.topic[selected]], workload.subscribers)
        return sums.astype(np.float64, copy=False)

    def _completed(self, staying: Indices, wanted: Flags, piece: int) -> Indices:
        """Beside the pairs that stay, serve the `wanted` ones as far as they are needed."""
        instance, replan, workload = self.instance, self.replan, self.instance.workload
        fixed = (staying != UNSERVED) | self.needs.essential
        selected = fixed | (wanted & instance.servable[workload.topic])
        need = self.needs.need * (1 - PLAN_SHARE * instance.need_tolerance)
        _fit_needs(workload.start, workload.topic, workload.rate, need, fixed, self.guide, selected)
        chunks = replan.chunks(staying)
        more = count_selected(workload.topic, selected, workload.topics) - replan.served(chunks)
        topics = np.flatnonzero(more)
        load = replan.host_load[topics] + more[topics, None] * replan.pair_load[topics]
        order = topics[np.argsort(-np.max(load / self._room, axis=1), kind="stable")]
        return assign_pairs(replan, place(replan, chunks, more, order, piece), selected)


@njit(cache=True)
def _fit_needs(
    start: Ints,
    topic: Indices,
    rate: Floats,
    need: Floats,
    fixed: Flags,
    guide: Flags,
    selected: Flags,
) -> None:
    """Add the guide's pairs until a need is met, then drop any loose pair that it can spare."""
    for v in range(len(need)):
        gets = 0.0
        for pair in range(start[v], start[v + 1]):
            gets += min(rate[topic[pair]], need[v]) if selected[pair] else 0.0
        for pair in range(start[v], start[v + 1]):
            if gets < need[v] and guide[pair] and not selected[pair]:
                selected[pair] = True
                gets += min(rate[topic[pair]], need[v])
        for pair in range(start[v], start[v + 1]):
            if selected[pair] and not fixed[pair]:
                without = gets - min(rate[topic[pair]], need[v])
                if without >= need[v]:
                    selected[pair], gets = False, without
