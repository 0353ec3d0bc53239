"""Filters that were made for other subscribers, brokers or limits."""

import numpy as np

from ...core.deadline import Deadline
from ...heuristics.sa.filters import enlarge, new_filters, useful_slots
from ...heuristics.sa.fitting import measurable
from ...problems.sa.instance import Sa
from ...problems.sa.plan import Assignment
from .stages import completed


def mend(instance: Sa, plan: Assignment, seed: int, deadline: Deadline) -> Assignment | None:
    """Put the rectangles back from the top down, within α, and enlarge them until all can join."""
    filters = new_filters(instance, useful_slots(instance))
    for row in np.argsort(instance.tree.depth[plan.owner], kind="stable").tolist():
        if deadline.expired:
            return None
        enlarge(filters, int(plan.owner[row]), plan.faces, row, np.inf, True)
    mended = completed(instance, filters, np.random.default_rng(seed), deadline)
    return mended and measurable(instance, mended)
