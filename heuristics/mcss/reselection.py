"""Improve a selection: each subscriber in turn takes its cheapest cover, given all the others.

At true prices only a copy's last user gains by leaving it, so a copy that a few share stays.
Annealing therefore prices a copy with u of its p places in use at (u / p) ** softness of its cost.
That draws subscribers from nearly empty copies to nearly full ones, and is the true price at
softness 0. Softness and a noise on the prices fall to 0 together.
"""

import numpy as np
from numba import njit

from ...bounds.mcss.lagrangian import Needs
from ...core.arrays import Flags, Floats, Ints
from ...core.cover import QUICK_CELLS, TABLE_CELLS, cheapest_cover, cover_space
from ...core.deadline import Deadline
from ...core.random import uniform_for
from ...core.slices import slices
from ...formulations.mcss.choices import Choices

_FIRST_SOFTNESS = 0.4
_HOST, _PAIR, _PER_COPY, _PAID, _COUNT = range(5)


class Reselection:
    """A pair costs `pair`, plus `host` where it needs one more copy of its topic.

    Subscribers beyond the `choices` may have taken pairs of each topic `elsewhere`.
    """

    def __init__(
        self, choices: Choices, host: Floats, pair: Floats, elsewhere: Ints | int = 0
    ) -> None:
        self._choices, self._needs, self._elsewhere = choices, Needs.of(choices), elsewhere
        paid_places = choices.copies(choices.forced) * choices.per_copy
        columns = [host, pair, choices.per_copy, paid_places, paid_places]
        self._topics = np.column_stack(columns).astype(np.float64)

    def descend(self, taken: Flags, passes: int, deadline: Deadline, exact: bool = False) -> Flags:
        """A subscriber whom `taken` leaves short gets a cover too. Ends when nothing changes."""
        taken = self._begin(taken)
        for _ in range(passes):
            if self._pass(taken, 0.0, 0, TABLE_CELLS if exact else QUICK_CELLS, deadline) == 0:
                break
        return taken

    def anneal(self, taken: Flags, passes: int, seed: int, deadline: Deadline) -> Flags:
        taken = self._begin(taken)
        for step, heat in enumerate(np.linspace(1, 0, passes, endpoint=False)):
            self._pass(taken, heat, seed + step, QUICK_CELLS, deadline)
        return taken

    def _begin(self, taken: Flags) -> Flags:
        self._topics[:, _COUNT] = self._choices.counts(taken) + self._elsewhere
        return taken.copy()

    def _pass(self, taken: Flags, heat: float, seed: int, cells: int, deadline: Deadline) -> int:
        return sum(
            _choose_again(self._needs, self._topics, taken, heat, seed, cells, first, last)
            for first, last in slices(self._needs.start, deadline)
        )


@njit(cache=True)
def _choose_again(
    needs: Needs,
    topics: Floats,
    taken: Flags,
    heat: float,
    seed: int,
    cells: int,
    first: int,
    last: int,
) -> int:
    """Returns how many subscribers changed their cover."""
    space, changes = cover_space(needs.longest, cells), 0
    start = needs.start
    for subscriber in range(first, last):
        base, items = start[subscriber], start[subscriber + 1] - start[subscriber]
        current, covered = 0.0, 0.0
        for i in range(items):
            t, mine = int(needs.topic[base + i]), taken[base + i]
            share = _share_of_copy(topics, t, topics[t, _COUNT] - mine, heat * _FIRST_SOFTNESS)
            if heat > 0 and share > 0:
                share *= np.exp(heat * (2 * uniform_for(seed, subscriber, t) - 1))
            space.cost[i] = topics[t, _PAIR] + topics[t, _HOST] * share
            space.weight[i] = needs.weight[base + i]
            current, covered = current + mine * space.cost[i], covered + mine * space.weight[i]
        best = cheapest_cover(space, items, needs.need[subscriber], needs.whole)[1]
        if best < (current * (1 - 1e-12) if covered >= needs.need[subscriber] else np.inf):
            changes += 1
            for i in range(items):
                topics[needs.topic[base + i], _COUNT] += int(space.taken[i]) - int(taken[base + i])
                taken[base + i] = space.taken[i]
    return changes


@njit(cache=True, inline="always")
def _share_of_copy(topics: Floats, topic: int, others: float, softness: float) -> float:
    """What one more pair adds to the copies' cost. Those that forced pairs need are paid for."""
    if others < topics[topic, _PAID]:
        return 0.0
    places = topics[topic, _PER_COPY]
    used = others - places * np.floor(others / places)
    if softness == 0:
        return 1.0 if used == 0 else 0.0
    return ((used + 1) / places) ** softness - (used / places) ** softness
