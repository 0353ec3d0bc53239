"""What the problems with topics share: rounds of cores, the draw of open topics, and the solve."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ....core.arrays import Flags, Floats
from ....core.model import Model, require_room
from ....core.random import by_priority
from ...search import Search
from .merging import Core

_DECIDED = 0.01
_FASTEST_GROWTH = 8.0
_CORE_GAP = 1e-4
_CORE_SECONDS = 5.0


class Cores:
    """Keeps the metrics: `cores` solved, `cores_improving`, and the largest `coreset_size`."""

    def __init__(self, search: Search[Any], size: int, rounds: int) -> None:
        self.search, self.size, self._rounds = search, size, rounds
        self._reach = float(size)
        self.rng = np.random.default_rng(search.settings.seed)
        search.log.measure(cores=0, cores_improving=0, coreset_size=0)

    def rounds(self) -> Iterator[int]:
        """The rounds that there is time for."""
        deadline = self.search.deadline
        for number in range(self._rounds):
            if deadline.expired:
                self.search.log.cut_short(not deadline.stopped)
                return
            yield number

    def seed(self) -> int:
        return int(self.rng.integers(2**62))

    def open_topics(self, doubt: Floats, followers: Floats) -> tuple[Flags, bool]:
        """The topics of a core, and whether they are all that the prices leave in `doubt`.

        They are drawn by that doubt until they have enough followers, of whom a popular topic
        counts only some, as most will merge. Where all topics fit, none is taken as decided.
        """
        share = np.minimum(followers, self.size / 10) + 1
        if share.sum() <= self.size:
            return np.ones(len(doubt), np.bool_), True
        order = by_priority(doubt * (doubt > _DECIDED), self.rng)
        drawn = order[: int(np.searchsorted(np.cumsum(share[order]), self._reach)) + 1]
        is_open = np.zeros(len(doubt), np.bool_)
        is_open[drawn] = True
        return is_open, len(drawn) == len(order)

    def adapt(self, core: Core) -> None:
        """Aim the next draw at a core of half the size, which is then seldom sampled."""
        aim = self.size / 2 / max(len(core.groups.need), 1)
        self._reach *= 0.5 if core.sampled else min(aim, _FASTEST_GROWTH)

    def solve(self, model: Model, size: int, start: Floats | None = None) -> Floats | None:
        """The best solution found. The model's bound holds for this core alone, and is dropped."""
        search = self.search
        require_room("core", len(model.value), "coreset with a smaller --option size")
        search.log.say(f"core of {size:,} on {search.settings.backend}: {model.describe()}")
        search.log.metrics["cores"] += 1
        search.log.measure(coreset_size=max(search.log.metrics["coreset_size"], size))
        deadline = search.deadline.part(at_most=_CORE_SECONDS)
        return search.backend.solve(model, deadline, start=start, gap=_CORE_GAP).values

    def improved(self) -> None:
        self.search.log.metrics["cores_improving"] += 1
