"""Cores of MCSS. They decide which topics are hosted, and each subscriber's cover follows."""

from functools import partial

import numpy as np

from ...bounds.mcss.lagrangian import Needs, Picks, choose
from ...core.arrays import Flags, Floats, Ints, entries_of
from ...core.cover import TABLE_CELLS
from ...core.random import by_priority
from ...formulations.b3m.coverage import transposed
from ...formulations.mcss.hosting import Hosting, hosting_model
from ..cores import Core, Graph, followers_of_any, grow_cores


class HostingCores:
    """Changes ``hosting.hosted``. The `needs` include all who could gain by an open topic."""

    def __init__(self, needs: Needs, hosting: Hosting, is_open: Flags) -> None:
        self._needs, self._hosting, self._is_open = needs, hosting, is_open
        self._followers = transposed(needs.start, needs.topic, len(is_open))

    def draw(self, size: int, count: int, rng: np.random.Generator) -> list[Core]:
        """A subscriber binds its topics together if it has no hosted one to spare."""
        needs, hosted = self._needs, self._hosting.hosted
        offered = np.bincount(needs.owner(), needs.weight * hosted[needs.topic], len(needs.need))
        graph = Graph(needs.start, needs.topic, self._followers, offered < 2 * needs.need)
        seeds = by_priority(np.where(hosted, 101.0, 1.0) * self._is_open, rng)
        return [self._core(topics) for topics in grow_cores(graph, seeds, size, count)]

    def _core(self, topics: Ints) -> Core:
        followers = followers_of_any(self._followers, topics)
        needs = self._needs.only(*entries_of(self._needs.start, followers))
        local, topic = np.unique(np.r_[topics, needs.topic], return_inverse=True)
        opened, hosting = topic[: len(topics)], self._hosting.among(local)
        needs = needs._replace(topic=topic[len(topics) :].astype(np.int32))
        needs, taken = undecided(needs, hosting, np.isin(local, topics))
        model = hosting_model(*needs[:4], hosting, opened)
        start = np.r_[hosting.hosted[opened], taken].astype(np.float64)
        adopt = partial(self._adopt, topics, model.cost, model.objective(start))
        return Core(model, start, len(needs.need), adopt)

    def _adopt(self, topics: Ints, cost: Floats, before: float, values: Floats) -> bool:
        if gains := bool(cost @ values < before * (1 - 1e-9)):
            self._hosting.hosted[topics] = values[: len(topics)] > 0.5
        return gains


def undecided(needs: Needs, hosting: Hosting, is_open: Flags) -> tuple[Needs, Flags]:
    """Those who would gain by some of the open topics, and the pairs that they take at present.

    Of the other topics, each keeps those of its covers: with all open ones, with none, and now.
    """
    hosted, topic, owner = hosting.hosted, needs.topic, needs.owner()
    prices = [hosting.price(given) for given in (hosted | is_open, hosted & ~is_open, hosted)]
    covers = [cheapest_pairs(needs, price) for price in prices]
    with_all, with_none = (
        np.bincount(owner, prices[case][topic] * covers[case], len(needs.need)) for case in (0, 1)
    )
    wanted = is_open[topic] | hosted[topic] & np.any(covers, axis=0)
    pairs = np.flatnonzero(wanted & (with_all < with_none * (1 - 1e-9))[owner])
    return needs.only(pairs, owner[pairs]), covers[2][pairs]


def cheapest_pairs(needs: Needs, price: Floats) -> Flags:
    """Each subscriber's cheapest cover, at this `price` for a pair of each topic."""
    picks, tariff = Picks.none(needs), np.column_stack([price, np.zeros(len(price))])
    choose(needs, tariff, np.zeros(len(needs.topic)), picks, TABLE_CELLS, 0, len(needs.need))
    return picks.taken
