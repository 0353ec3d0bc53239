"""Cores of B3M and F-B3M. Each may spend what it spends now, and a part of the budget's rest."""

from functools import partial

import numpy as np

from ...core.arrays import Flags, Floats, Ints, entries_of, offsets
from ...core.random import by_priority
from ...formulations.b3m.coverage import Coverage, followers_of, restrict
from ...formulations.b3m.models import SelectionModel
from ..cores import Core, Graph, followers_of_any, grow_cores

_SUBSCRIBERS_PER_TOPIC = 20
"""A model's LP is weak where subscribers need many topics, so a core must have few of those."""


class SelectionCores:
    """Changes `selected`. A topic is likelier to start a core the more it is in `doubt`."""

    def __init__(
        self, coverage: Coverage, selected: Flags, doubt: Floats, integers_only: bool
    ) -> None:
        self._coverage, self._selected, self._doubt = coverage, selected, doubt
        self._followers, self._integers_only = followers_of(coverage), integers_only

    def draw(self, size: int, count: int, rng: np.random.Generator) -> list[Core]:
        """Cores grow through the subscribers whom one topic more or less would change."""
        coverage, selected = self._coverage, self._selected
        largest = np.zeros(coverage.subscribers)
        np.maximum.at(largest, coverage.owner(), coverage.rate[coverage.topic])
        spare = coverage.received(selected) - coverage.need
        near = _of_subscribers(coverage, np.flatnonzero((-largest <= spare) & (spare < largest)))
        graph = Graph(near.start, near.topic, followers_of(near), near.need >= 0)
        cores = grow_cores(
            graph, by_priority(self._doubt, rng), size, count, _SUBSCRIBERS_PER_TOPIC
        )
        left = max(coverage.budget - float(coverage.cost[selected].sum()), 0.0)
        return [self._core(topics, left * (at == 0)) for at, topics in enumerate(cores)]

    def _core(self, topics: Ints, extra: float) -> Core:
        whole, selected = self._coverage, self._selected
        concerned = _of_subscribers(
            whole, followers_of_any(self._followers, topics).astype(np.int64)
        )
        concerned = concerned._replace(origin=np.arange(whole.topics), taken=selected & False)
        is_open = np.zeros(whole.topics, np.bool_)
        is_open[topics] = True
        core = restrict(concerned, selected & ~is_open, is_open)
        budget = float(whole.cost[topics] @ selected[topics]) + extra
        built = SelectionModel(core._replace(budget=budget, offset=0.0), self._integers_only)
        adopt = partial(self._adopt, concerned, topics, built)
        return Core(built.model, built.write(selected[core.origin]), core.subscribers, adopt)

    def _adopt(
        self, concerned: Coverage, topics: Ints, built: SelectionModel, values: Floats
    ) -> bool:
        """A subscriber who is far from its need can be in several cores, so the gain is checked."""
        changed = self._selected.copy()
        changed[topics] = False
        changed[built.coverage.origin] = built.read(values)
        gain = concerned.value(changed) - concerned.value(self._selected)
        if gain < 0 or concerned.cost[changed].sum() > concerned.budget:
            return False
        self._selected[:] = changed
        return gain > 1e-9


def _of_subscribers(coverage: Coverage, subscribers: Ints) -> Coverage:
    return coverage._replace(
        start=offsets(np.diff(coverage.start)[subscribers]),
        topic=coverage.topic[entries_of(coverage.start, subscribers)[0]],
        need=coverage.need[subscribers],
        worth=coverage.worth[subscribers],
    )
