"""Improve a selection: each subscriber in turn takes its cheapest cover, given all the others."""

import numpy as np
from numba import njit

from ...bounds.mcss.sharing import Needs
from ...core.arrays import Flags, Floats
from ...core.cover import cheapest_cover, cover_space
from ...core.deadline import Deadline
from ...core.slices import slices
from ...formulations.mcss.choices import Choices


def reselect(
    choices: Choices, host: Floats, pair: Floats, taken: Flags, passes: int, deadline: Deadline
) -> Flags:
    """A pair costs `pair`, plus `host` where it needs one more copy of its topic.

    A subscriber whom `taken` leaves short gets a cover too. A pass without a change is the last.
    """
    taken, needs = taken.copy(), Needs.of(choices)
    topics = np.column_stack([host, pair, choices.per_copy, choices.counts(taken)]).astype(float)
    for _ in range(passes):
        changes = sum(
            _pass(needs, topics, taken, *part) for part in slices(choices.start, deadline)
        )
        if changes == 0:
            break
    return taken


@njit(cache=True)
def _pass(needs: Needs, topics: Floats, taken: Flags, first: int, last: int) -> int:
    """A row of `topics` has the host and pair costs, the pairs a copy serves, and the pairs."""
    space, changes = cover_space(needs.longest), 0
    start = needs.start
    for subscriber in range(first, last):
        base, items = start[subscriber], start[subscriber + 1] - start[subscriber]
        current, covered = 0.0, 0.0
        for i in range(items):
            t, mine = needs.topic[base + i], taken[base + i]
            copies = (topics[t, 3] - mine) / topics[t, 2]
            space.cost[i] = topics[t, 1] + topics[t, 0] * (copies == np.floor(copies))
            space.weight[i] = needs.weight[base + i]
            current, covered = current + mine * space.cost[i], covered + mine * space.weight[i]
        best = cheapest_cover(space, items, needs.need[subscriber], needs.whole)[1]
        if best < (current * (1 - 1e-12) if covered >= needs.need[subscriber] else np.inf):
            changes += 1
            for i in range(items):
                topics[needs.topic[base + i], 3] += int(space.taken[i]) - int(taken[base + i])
                taken[base + i] = space.taken[i]
    return changes
